/*
 * Maps sessions' pools into the process, and gives them back. It takes no descriptor, and is safe
 * in a handler.
 *
 * A write may be suspended for any length of time. One that is past the short path counts itself as
 * a user, and one that has a chunk holds its lock; a pool stays mapped while there is either. A
 * short write that has no chunk yet, or is dropped, touches only the attachment and the pool's
 * head. Those addresses stay valid for good, and serve the next session.
 */
#pragma once

#include "runtime/modules.h"
#include "runtime/region.h"
#include "wire/pool.h"
#include "wire/registry.h"

/* The cell in one session's stack table of each module and stack, or 0. */
struct pk_shared_cells {
    PK_PIECES(uint32_t, PK_MODULES, 1 << 10) of_module;
    PK_PIECES(uint32_t, PK_STACK_NODES, 1 << 16) of_stack;
};

/* The private page before a pool. */
struct pk_attachment {
    struct pk_pool pool;
    struct pk_shared_cells cells;
    struct pk_stack_table stacks;
    struct pk_attachment *older;
    uint32_t state;
    size_t data_bytes;   /* that are mapped */
    uint64_t retired_at; /* on CLOCK_MONOTONIC */
    /* Spread by thread, so that they do not share a cache line. */
    struct {
        alignas(64) uint32_t count;
    } users[32];
};

_Static_assert(sizeof(struct pk_attachment) <= PK_PAGE, "it must fit");

static inline struct pk_attachment *pk_attachment_of(const struct pk_pool *pool)
{
    return (struct pk_attachment *)pool;
}

/* By session index. An entry may be of an earlier session with that index. */
extern struct pk_pool *pk_pools[PK_SESSIONS] __attribute__((visibility("hidden")));

struct pk_use {
    struct pk_pool *pool; /* NULL if the session has ended, or its pool cannot be mapped */
    uint32_t *count;
};

/* The running session's pool, for the provider that has this slot. It lasts until pk_use_end. */
struct pk_use pk_attach(struct pk_slot *slot, unsigned index);
void pk_use_end(const struct pk_use *use);

/* Gives back the pools of sessions that have ended, and then lets the slot's gate close. */
void pk_detach_ended(struct pk_slot *slot);
/* For when no provider is left. */
void pk_detach_all(void);

void pk_attachments_init(void);
void pk_attachments_after_fork(void);
