/* The writer's side of a pool: finding a chunk with room, and appending one event to it. */
#pragma once

#include "base/bytes.h"
#include "runtime/thread.h"

#define SAME_PLACE(member) \
    (offsetof(struct pk_chunk, member) == offsetof(struct pikes_chunk_, member))
_Static_assert(PK_CHUNK_OPEN == 1 && PK_HEAD_EVENT == 1 << 24 && sizeof(struct pk_record) == 12 &&
                   SAME_PLACE(head) && SAME_PLACE(writer) && SAME_PLACE(last_time),
               "<pikes/detail/room.h> is compiled into programs, and relies on these");
#undef SAME_PLACE

struct pk_request {
    uint16_t type;
    bool has_stack;
    uint32_t cell;
    uint32_t size;
    struct bytes activity; /* none, an id, or an id and a related one */
    /* Asked now and then, and while waiting for room. */
    bool (*is_running)(const struct pk_pool *pool, unsigned session, bool thorough);
    unsigned session;
};

enum pk_outcome {
    PK_RESERVED,
    PK_DROPPED,
    PK_STOPPED
};

/* The thread must be ready. A drop is counted. After PK_RESERVED, fill *payload and call
 * pikes_write_next. */
enum pk_outcome pk_reserve(struct pk_pool *pool, const struct pk_request *request,
                           struct pikes_write *write, uint8_t **payload);

/*
 * Makes the chunk that this processor last used the thread's own, for the usual write. False if the
 * thread was not the last to write there, or has an activity id.
 */
bool pk_choose_chunk(const struct pk_pool *pool, unsigned session);

/* Returns the thread's entry. */
struct pk_loss *pk_count_drop(const struct pk_pool *pool, enum pk_drop cause);

/*
 * Counts a drop, if the thread found the pool full and the recorder has made no room since. The
 * thread must be ready, but need not be a user of the pool.
 */
static inline bool pk_drop_again(const struct pk_pool *pool)
{
    struct pk_pool_memory *memory = pool->memory;
    struct pk_loss *loss = &memory->losses[pk_thread.loss];
    uint64_t count = LOAD_ACQUIRE(&loss->counts[PK_DROP_FULL]);
    if (LOAD_RELAXED(&loss->full_at) != LOAD_RELAXED(&memory->released) + UINT64_C(1) ||
        LOAD_RELAXED(&loss->owner) != pk_thread.owner || !LOAD_RELAXED(&loss->first_time))
        return false;
    STORE_RELAXED(&loss->last_time, PK_UNTIL_ROOM);
    /* Not an addition, which could land in the next session's pool after a long suspension. */
    if (!SWAP_IF(&loss->counts[PK_DROP_FULL], count, count + 1))
        return false;
    if (!LOAD(&memory->dropped))
        STORE(&memory->dropped, 1);
    return true;
}
