/* What the hooks of locks tell the graph of their order. */
#pragma once

#include "sources/verifier/agent/sync/sync.h"

#pragma GCC visibility push(hidden)

enum {
    USUALLY_HELD = 48,
    /* An allocator such as jemalloc takes hundreds of locks around a fork. */
    MOST_HELD = 4096,
};

/* A lock that a thread holds or wants. Its memory may be gone, so it is never read through this. */
struct lock_use {
    uintptr_t address;
    uint64_t
        stamp; /* tells apart the locks that have had the address; 0 if it has no room for one */
    bool is_shared;
};

struct held_locks {
    uint32_t count, room;
    uint32_t untracked; /* for which there was no room */
    struct lock_use *locks;
};

static inline bool lock_uses_conflict(const struct lock_use *a, const struct lock_use *b)
{
    return a->address == b->address && a->stamp == b->stamp && !(a->is_shared && b->is_shared);
}

void order_start(void);
/* Whether this thread has lately wanted this lock with these held. It remembers that it now has. */
bool order_is_known(const struct held_locks *held, const struct lock_use *wanted);
/* Adds an edge from each held lock, and reports the cycles that they close. */
void order_add(const struct held_locks *held, const struct lock_use *wanted, bool is_after_wait,
               pk_stack stack);
/* Whether there is still room for the edges of threads that hold more locks than usual. */
bool order_has_room_for_many(void);
/* The locks in a range of addresses have ceased to be. */
void order_forget(uintptr_t address, size_t size);

void deadlock_start(void);
/* The thread is about to wait. True if it is for itself, through any number of others. */
bool deadlock_begin_wait(const struct held_locks *held, const struct lock_use *wanted);
void deadlock_end_wait(void);
/* A lock was released by another thread than its holder, so what threads hold is not certain. */
void deadlock_doubt(void);
/* A cycle has been reported. */
void deadlock_expect(void);
/* Ends the program, unless there is doubt or nothing has been reported. */
void deadlock_stop(void);

#pragma GCC visibility pop
