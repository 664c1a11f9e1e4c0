/* Writing to a ring, inline for the allocator's sake. */
#pragma once

#include "sources/verifier/agent/core.h"

/* An entry that has no room in its ring is written here. */
extern struct pk_log_entry verifier_unread_entry __attribute__((visibility("hidden")));

/* The tool copies an entry between two loads of its sequence, and keeps it if both are right. */
static ALWAYS_INLINE void log_begin_at(struct pk_log_entry *to)
{
    STORE_RELAXED(&to->sequence, 0);
    __atomic_thread_fence(__ATOMIC_RELEASE);
}

static ALWAYS_INLINE struct pk_log_entry *log_begin(enum pk_log log, uint64_t position)
{
    struct pk_log_entry *to =
        verifier_reach(PK_TABLE_LOGS + log, (uint32_t)position & (verifier.settings.log_size - 1));
    to = LIKELY(to) ? to : &verifier_unread_entry;
    log_begin_at(to);
    return to;
}

static ALWAYS_INLINE void log_end(struct pk_log_entry *to, uint64_t position)
{
    to->time = pk_clock_read(verifier.settings.clock);
    to->tid = verifier_thread.tid;
    STORE_RELEASE(&to->sequence, position + 1);
}
