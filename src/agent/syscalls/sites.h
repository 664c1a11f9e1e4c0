/* Between the observers and the code that patches a processor's system-call instructions. */
#pragma once

#include "agent/patch/batch.h"
#include "agent/syscalls/syscalls.h"
#include "unwind/tables.h"
#include "wire/process_log.h"

#pragma GCC visibility push(hidden)

/* An executable segment of a module. */
struct pk_segment {
    uint8_t *start;
    uint8_t *end;
    uintptr_t bias;
    const struct pk_tables *tables;
    bool is_baseline; /* its code uses no registers beyond those that every processor has */
};

struct pk_site_counts {
    unsigned found;
    unsigned missed;
};

struct pk_site_list {
    struct pk_site *items;
    size_t count;
    struct pk_site_counts counts;
};

/* The first place from `at` on whose bytes are those of the instruction; or `end`. */
uint8_t *pk_sites_next(uint8_t *at, uint8_t *end);
/* Lists those that are wanted and can be patched. `out` has room for each such place. */
void pk_sites_find(const struct pk_segment *segment, struct pk_site_list *out);
/* Adds one patch, or for one site of a segment up to PK_SPARE_PATCHES. False if it cannot. */
bool pk_site_plan(const struct pk_segment *segment, struct pk_site site, struct pk_batch *batch);

enum {
    PK_SPARE_PATCHES = 8
};

/* Whether a site that makes only this call needs a patch. */
bool pk_syscall_is_wanted(long number);
/* Whether the call replaces or shares the stack, so that no function can make it for the site. */
bool pk_syscall_needs_own_stack(long number);

_Static_assert(offsetof(struct pk_system_call, result) == 56 &&
                   offsetof(struct pk_system_call, caller) == 64 &&
                   sizeof(struct pk_system_call) == 96,
               "the entries have these offsets");

/*
 * A patched site calls this. True if the call has been made. Otherwise the site's stub must make
 * it, and then call the second function, unless the result is 0.
 */
bool pk_syscall_enter(struct pk_system_call *call);
bool pk_syscall_return(struct pk_system_call *call);

/* Makes a call that may be cancelled through `bridge`, libc's own function for that. */
typedef long pk_cancel_bridge(void *flags, long number, long a, long b, long c, long d, long e,
                              long f);
long pk_syscall_cancellable(struct pk_system_call *call, pk_cancel_bridge *bridge, void *flags);

#pragma GCC visibility pop
