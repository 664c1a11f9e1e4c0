/* Ways to begin a write that only pikes' own code uses. */
#pragma once

#include "base/macros.h"
#include "runtime/chunk.h"
#include "runtime/stack_share.h"

/*
 * pikes_write_begin_activity, where a stack is to start at the return address `origin`. With
 * neither id it is as fast as pikes_write_begin.
 */
unsigned char *pk_write_begin_for(struct pikes_write *write, const struct pikes_provider *provider,
                                  struct pikes_event *event, size_t size,
                                  const struct pikes_guid *activity,
                                  const struct pikes_guid *related, const void *origin);

/*
 * An event's route is the slot's stamp, then the index of the one session that wants the event,
 * then its type there. While the stamp is current, the route stands in for all of the rules.
 */
static inline unsigned pk_route_session(uint64_t route)
{
    return (route >> 16) % PK_SESSIONS;
}

/* The usual write, into the thread's chunk, with a stack or PK_STACK_NONE. NULL for any other. */
static ALWAYS_INLINE unsigned char *pk_room_take(struct pikes_room_ *room,
                                                 const struct pikes_provider *provider,
                                                 const struct pikes_event *event, size_t size,
                                                 pk_stack stack)
{
    struct pikes_thread_ *thread = &pikes_thread_;
    uint64_t route = LOAD_ACQUIRE(&event->route);
    if (UNLIKELY(size > PIKES_MAX_PAYLOAD || !pikes_has_chunk_(thread)))
        return NULL;
    /* Early, because what follows can run while it completes. */
    uint64_t now = pk_counter_read();
    if (!stack)
        return pikes_room_take_(room, thread, now, provider, route, size, 0);

    /* The pool is loaded before the stamp, so it is never of a later session than the route. */
    const struct pk_pool *pool = LOAD_ACQUIRE(&pk_pools[pk_route_session(route)]);
    struct pk_stacked stacked = {pool ? pk_stack_known_cell(pool, stack) : 0, (uint16_t)route};
    route += PK_RECORD_WITH_STACK - stacked.type;
    if (UNLIKELY(!stacked.cell))
        return NULL;
    unsigned char *to = pikes_room_take_(room, thread, now, provider, route, size, sizeof stacked);
    if (LIKELY(to))
        memcpy(to - sizeof stacked, &stacked, sizeof stacked);
    return to;
}
