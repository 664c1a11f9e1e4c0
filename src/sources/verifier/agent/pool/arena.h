/*
 * An arena is a whole allocator under one lock. A process uses only the first until threads meet in
 * it. A block goes back to the arena of its span, whichever thread frees it.
 */
#pragma once

#include "sources/verifier/agent/pool/span.h"

#pragma GCC visibility push(hidden)

enum {
    LINEAR_CLASSES = 20,
    PLAIN_CLASSES = LINEAR_CLASSES + 4 * 14 + 1,
    GUARDED_CLASSES = 7, /* of 1, 2, 4 ... pages */
};

struct size_class {
    struct queue free;
    struct span *span; /* the one with slots that were never used */
    size_t bytes;      /* of all its spans */
};

struct arena {
    _Alignas(128) struct verifier_thread *holder; /* of the lock, or NULL */
    const struct verifier_thread *allocator;      /* the last one */
    uint8_t number;

    /* pool.c */
    uint32_t credit_spent;
    uint32_t sampled; /* allocations after the process's first ones */
    uint64_t random;

    /* counters.c */
    struct pk_verifier_arena *counts;
    struct pk_log_entry *next_entry, *entries_end; /* in one part of its ring */
    uint32_t first_free_record;
    uint32_t next_record, records_end; /* that were never used */

    /* aging.c */
    struct queue young;
    size_t older; /* how many of them were there at the last step */

    /* parking.c. `parked` may also have slots that have left. */
    struct queue parked, ready;

    /* slots.c */
    struct queue quarantine, own_spans;
    size_t quarantined_bytes;
    struct span *spans;
    struct size_class plain[PLAIN_CLASSES], guarded[GUARDED_CLASSES];
};

extern struct arena arenas[PK_VERIFIER_ARENAS];
extern uint32_t arena_count;

static inline struct arena *arena_of(struct slot slot)
{
    return &arenas[slot.span->arena];
}

/*
 * The three that follow fail if this thread has a lock already: a signal handler has interrupted
 * the allocator.
 */
bool arena_lock(struct arena *arena);
/* Locks the one that the thread allocates from, or returns NULL. */
struct arena *arena_lock_own(void);
/* Locks them all. */
bool pool_lock(void);

void arena_unlock(struct arena *arena);
void pool_unlock(void);

/* For a thread that has one arena's lock. The first gives that up for a moment. */
void arena_lock_others(struct arena *held);
void arena_unlock_others(const struct arena *held);
bool arena_try_other(struct arena *other);
void arena_unlock_other(struct arena *other);

/* In each new process, while it has one thread. */
void arenas_start(void);
void arena_each_queue(struct arena *arena, void (*visit)(struct queue *queue));

#pragma GCC visibility pop
