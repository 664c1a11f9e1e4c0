/* Writing an event: the short path, and the walk over sessions that covers every other case. */
#include "runtime/write.h"

#include "base/macros.h"
#include "runtime/attach.h"
#include "runtime/define.h"
#include "runtime/log_entry.h"
#include "wire/owner.h"
#include "wire/rules.h"

#include <errno.h>

/* What pikes_write.internal holds. The sessions still to be written to are in `pending`. */
struct session_walk {
    const struct pikes_provider *provider;
    struct pikes_registration *registration;
    struct pikes_event *event;
    size_t size;
    uint64_t stamp; /* of the slot, if the event has one session and so can keep a route; else 0 */
    size_t activity_count;
    struct pikes_guid activities[2];
    struct pk_draft *draft; /* a log entry that is being filled, or NULL */
    uint64_t after_draft;   /* `pending`, for when that is done */
    const void *origin;     /* the return address that a stack starts at */
    uint64_t with_stack;    /* the sessions that get `stack` */
    pk_stack stack;
};

_Static_assert(sizeof(struct session_walk) <= sizeof((struct pikes_write *)0)->internal,
               "it must fit");

_Static_assert(offsetof(struct pk_slot, stamp) == sizeof(uint64_t[PIKES_GATE_LEVELS]),
               "the stamp follows the gate");

static struct session_walk *walk_of(struct pikes_write *write)
{
    return (struct session_walk *)write->internal;
}

static bool route_is_current(uint64_t route, uint64_t stamp)
{
    return (route ^ stamp) < PK_STAMP_UNIT;
}

static bool recorder_is_alive(const struct pk_session *session, bool thorough)
{
    /* Where the kernel has no robust futexes, or after a reboot, only the process id tells. */
    return pk_session_has_recorder(session) &&
           !(thorough && pk_owner_is_dead(LOAD(&session->owner), pk_thread.process));
}

static bool is_running(const struct pk_pool *pool, unsigned index, bool thorough)
{
    const struct pk_session *session = &pk_runtime.registry->session[index];
    return LOAD(&session->serial) == pool->shape.serial && recorder_is_alive(session, thorough);
}

/* A killed recorder could not close the gates, so each program closes its own. */
static NOINLINE void leave_session(const struct session_walk *walk, unsigned index)
{
    int saved_errno = errno;
    struct pk_session *session = &pk_runtime.registry->session[index];
    uint32_t recorder = LOAD(&session->recorder);
    if (recorder && !recorder_is_alive(session, true))
        SWAP_IF(&session->recorder, recorder, FUTEX_OWNER_DIED);
    ADD(&pk_runtime.registry->generation, 1);
    struct pk_slot *slot = LOAD_RELAXED(&walk->registration->slot);
    if (slot) {
        pk_slot_apply(pk_runtime.registry, slot);
        pk_detach_ended(slot);
    }
    if (walk->registration->callback)
        pk_futex_ring(&pk_runtime.registry->notice);
    errno = saved_errno;
}

static NOINLINE int lose_without_pool(const struct session_walk *walk, unsigned index)
{
    struct pk_session *session = &pk_runtime.registry->session[index];
    int saved_errno = errno;
    bool alive =
        LOAD(&pk_runtime.registry->sessions) & BIT(index) && recorder_is_alive(session, true);
    errno = saved_errno;
    if (!alive) {
        leave_session(walk, index);
        return 0;
    }
    ADD(&session->unmapped, 1);
    return ENOBUFS;
}

/* Returns 0, the errno for pikes_write.status, or ESHUTDOWN if the session has stopped. */
static int reserve_in_pool(struct pikes_write *write, unsigned index, struct pk_pool *pool,
                           uint8_t **payload)
{
    struct session_walk *walk = walk_of(write);
    if (walk->size > PIKES_MAX_PAYLOAD) {
        pk_count_drop(pool, PK_DROP_TOO_LARGE);
        return EMSGSIZE;
    }
    int type = pk_define_event(pool, walk->registration, walk->event);
    if (type < 0) {
        pk_count_drop(pool, PK_DROP_NO_TYPE);
        return ENOBUFS;
    }
    uint64_t route = walk->stamp | index << 16 | (unsigned)type;
    if (walk->stamp && pool->shape.clock == PK_CLOCK_COUNTER &&
        LOAD_RELAXED(&walk->event->route) != route)
        STORE_RELEASE(&walk->event->route, route);

    struct pk_request request = {
        .type = (uint16_t)type,
        .size = (uint32_t)walk->size,
        .activity = bytes_of(walk->activities, walk->activity_count * sizeof walk->activities[0]),
        .is_running = is_running,
        .session = index,
    };
    request.has_stack = walk->with_stack & BIT(index) && LOAD_RELAXED(&pool->memory->stacks_id);
    if (request.has_stack)
        request.cell = pk_stack_share(pool, walk->stack);
    enum pk_outcome outcome = pk_reserve(pool, &request, write, payload);
    return outcome == PK_STOPPED ? ESHUTDOWN : outcome == PK_DROPPED ? ENOBUFS : 0;
}

/* Returns 0 or the errno for pikes_write.status. *payload stays NULL if there is no room. */
static int reserve_in(struct pikes_write *write, unsigned index, uint8_t **payload)
{
    struct session_walk *walk = walk_of(write);
    struct pk_slot *slot = LOAD_RELAXED(&walk->registration->slot);
    if (UNLIKELY(!slot))
        return 0;
    struct pk_use use = pk_attach(slot, index);
    if (!use.pool)
        return lose_without_pool(walk, index);
    int status = reserve_in_pool(write, index, use.pool, payload);
    pk_use_end(&use);
    if (status != ESHUTDOWN)
        return status;
    leave_session(walk, index);
    return 0;
}

static uint64_t time_of_drop(unsigned index)
{
    const struct pk_pool *pool = LOAD_ACQUIRE(&pk_pools[index]);
    return pk_clock_read(pool ? pool->shape.clock : PK_CLOCK_COUNTER);
}

unsigned char *pikes_write_continue(struct pikes_write *write)
{
    struct session_walk *walk = walk_of(write);
    if (UNLIKELY(walk->draft)) {
        write->status = pk_draft_commit(walk->draft);
        write->pending = walk->after_draft;
        walk->draft = NULL;
    }
    uint8_t *payload = NULL;
    while (write->pending && !payload) {
        unsigned index = pk_take_bit(&write->pending);
        int status = reserve_in(write, index, &payload);
        if (status && !write->stamp)
            write->stamp = time_of_drop(index);
        write->status = status ? status : write->status;
    }
    return payload;
}

static uint64_t sessions_that_want(const struct pk_slot *slot, const struct pikes_event *event,
                                   uint64_t *with_stack)
{
    uint64_t wanting = *with_stack = 0;
    for (uint64_t sessions = LOAD_ACQUIRE(&slot->sessions); sessions;) {
        unsigned index = pk_take_bit(&sessions);
        const struct pk_rule *rule = pk_slot_rule(pk_runtime.registry, slot, index);
        if (pk_rule_wants_event(rule, &event->descriptor)) {
            wanting |= BIT(index);
            *with_stack |= rule->stacks ? BIT(index) : 0;
        }
    }
    return wanting;
}

static void choose_activities(struct session_walk *walk, const struct pikes_guid *activity,
                              const struct pikes_guid *related)
{
    walk->activities[0] = activity ? *activity : pk_thread.activity;
    walk->activity_count = related ? 2 : activity || !pk_thread_is_plain();
    if (related)
        walk->activities[1] = *related;
}

/* The log comes before the sessions, one of which may make the writer wait. */
static NOINLINE unsigned char *begin_in_log(struct pikes_write *write)
{
    struct session_walk *walk = walk_of(write);
    walk->stamp = 0;
    uint8_t *payload = pk_draft_begin(write, walk->registration, walk->event, walk->size,
                                      walk->activities, walk->activity_count, &walk->draft);
    if (!payload)
        return pikes_write_continue(write);
    walk->after_draft = write->pending;
    write->pending = UINT64_MAX;
    return payload;
}

/* Leaves out the library's own frames, however many of them the compiler made. */
static NOINLINE pk_stack capture_from(const void *origin)
{
    enum {
        MOST_OWN_FRAMES = 8
    };
    pk_stack whole = pk_stack_capture(PK_CALLER), stack = whole;
    for (int i = 0; stack && i < MOST_OWN_FRAMES; i++) {
        struct pk_stack_node node = pk_stack_read(stack);
        if (node.address == (uintptr_t)origin)
            return stack;
        stack = node.caller;
    }
    return whole;
}

/* For a thread that cannot write at all. */
static NOINLINE unsigned char *lose_everywhere(struct pikes_write *write,
                                               const struct pk_slot *slot)
{
    struct session_walk *walk = walk_of(write);
    const struct pikes_descriptor *descriptor = &walk->event->descriptor;
    struct pk_channels *channels = &walk->registration->channels;
    uint64_t sessions = sessions_that_want(slot, walk->event, &walk->with_stack);
    bool is_logged = pk_channels_want_event(channels, descriptor);
    write->status = sessions || is_logged ? ENOBUFS : 0;
    if (is_logged)
        ADD(&channels->unsaved[descriptor->channel], 1);
    while (sessions)
        ADD(&pk_runtime.registry->session[pk_take_bit(&sessions)].unmapped, 1);
    return NULL;
}

/* The walk has the provider, the event, and a stack or else an origin. */
static NOINLINE unsigned char *begin_walk(struct pikes_write *write, size_t size,
                                          const struct pikes_guid *activity,
                                          const struct pikes_guid *related)
{
    struct session_walk *walk = walk_of(write);
    const struct pikes_descriptor *descriptor = &walk->event->descriptor;
    write->status = 0;
    write->stamp = 0;
    const struct pk_slot *slot = pk_provider_slot(walk->provider);
    walk->registration = LOAD_ACQUIRE(&walk->provider->registration);
    if (!slot || !walk->registration)
        return NULL;
    if (!pk_thread_is_ready() && !pk_thread_prepare())
        return lose_everywhere(write, slot);

    if (UNLIKELY(pk_slot_leftovers(slot, LOAD_RELAXED(&slot->sessions))))
        pk_detach_ended((struct pk_slot *)slot);

    /* Before the rules: if they change after this, so does the stamp. */
    uint64_t stamp = LOAD_ACQUIRE(&slot->stamp);
    write->pending = sessions_that_want(slot, walk->event, &walk->with_stack);
    walk->stamp = write->pending & (write->pending - 1) ? 0 : stamp;
    if (walk->stack) {
        walk->with_stack = write->pending;
    } else if (walk->with_stack) {
        /* With no route, the short path need not ask whether a stack is wanted. */
        walk->stamp = 0;
        walk->stack = capture_from(walk->origin);
    }
    walk->size = size;
    walk->draft = NULL;
    choose_activities(walk, activity, related);
    if (UNLIKELY(pk_slot_has_news(slot) || descriptor->channel) &&
        pk_channels_want_event(pk_channels_of(walk->registration, slot), descriptor))
        return begin_in_log(write);
    return pikes_write_continue(write);
}

/* pk_room_take, for a caller that goes on with pikes_write_next. */
static ALWAYS_INLINE unsigned char *begin_short(struct pikes_write *write,
                                                const struct pikes_provider *provider,
                                                const struct pikes_event *event, size_t size,
                                                pk_stack stack)
{
    struct pikes_room_ room;
    unsigned char *to = pk_room_take(&room, provider, event, size, stack);
    if (UNLIKELY(!to))
        return NULL;
    write->status = 0;
    write->stamp = room.stamp;
    write->lock = room.lock;
    write->published = room.published;
    write->pending = 0;
    return to;
}

/* The session's pool, if the event has a current route and the thread has written before. */
static ALWAYS_INLINE const struct pk_pool *follow_route(const struct pikes_provider *provider,
                                                        const struct pikes_event *event,
                                                        unsigned *session)
{
    const uint64_t *gate = LOAD_ACQUIRE(&provider->gate);
    uint64_t route = LOAD_ACQUIRE(&event->route);
    *session = pk_route_session(route);
    /* The pool is loaded before the stamp, so it is never of a later session than the route. */
    const struct pk_pool *pool = LOAD_ACQUIRE(&pk_pools[*session]);
    bool is_current = route_is_current(route, LOAD_ACQUIRE(&gate[PIKES_GATE_LEVELS]));
    return is_current && pk_thread_is_ready() ? pool : NULL;
}

/* The walk has the provider, the event, and a stack or else an origin. */
static NOINLINE unsigned char *begin_anew(struct pikes_write *write, size_t size)
{
    struct session_walk *walk = walk_of(write);
    unsigned session;
    const struct pk_pool *pool = follow_route(walk->provider, walk->event, &session);
    unsigned char *to = NULL;
    if (pool && pk_thread_is_plain() && pk_choose_chunk(pool, session))
        to = begin_short(write, walk->provider, walk->event, size, walk->stack);
    return to ?: begin_walk(write, size, NULL, NULL);
}

/* For a write that the thread's chunk did not take. Reading the clock costs more than a drop. */
static ALWAYS_INLINE unsigned char *begin_other(struct pikes_write *write,
                                                const struct pikes_provider *provider,
                                                struct pikes_event *event, size_t size,
                                                pk_stack stack, const void *origin,
                                                bool stamps_drops)
{
    unsigned session;
    const struct pk_pool *pool = follow_route(provider, event, &session);
    if (pool && size <= PIKES_MAX_PAYLOAD &&
        pk_session_has_recorder(&pk_runtime.registry->session[session]) && pk_drop_again(pool)) {
        write->status = ENOBUFS;
        write->stamp = stamps_drops ? pk_counter_read() : 0;
        return NULL;
    }
    struct session_walk *walk = walk_of(write);
    walk->provider = provider;
    walk->event = event;
    walk->stack = stack;
    walk->origin = origin;
    return begin_anew(write, size);
}

unsigned char *pikes_write_begin_other_(struct pikes_write *write,
                                        const struct pikes_provider *provider,
                                        struct pikes_event *event, size_t size)
{
    enum {
        OPCODE_START = 1
    };
    return begin_other(write, provider, event, size, PK_STACK_NONE, __builtin_return_address(0),
                       event->descriptor.opcode == OPCODE_START);
}

/* Apart, so that the usual write saves no registers for it. */
static NOINLINE unsigned char *begin_other_stamped(struct pikes_write *write,
                                                   const struct pikes_provider *provider,
                                                   struct pikes_event *event, size_t size,
                                                   pk_stack stack, const void *origin)
{
    return begin_other(write, provider, event, size, stack, origin, true);
}

unsigned char *pikes_write_begin(struct pikes_write *write, const struct pikes_provider *provider,
                                 struct pikes_event *event, size_t size)
{
    return begin_short(write, provider, event, size, PK_STACK_NONE)
               ?: begin_other_stamped(write, provider, event, size, PK_STACK_NONE,
                                      __builtin_return_address(0));
}

unsigned char *pk_write_begin_stack(struct pikes_write *write,
                                    const struct pikes_provider *provider,
                                    struct pikes_event *event, size_t size, pk_stack stack)
{
    if (UNLIKELY(!stack))
        return pikes_write_begin(write, provider, event, size);
    return begin_short(write, provider, event, size, stack)
               ?: begin_other_stamped(write, provider, event, size, stack, NULL);
}

unsigned char *pk_write_begin_for(struct pikes_write *write, const struct pikes_provider *provider,
                                  struct pikes_event *event, size_t size,
                                  const struct pikes_guid *activity,
                                  const struct pikes_guid *related, const void *origin)
{
    if (!activity && !related) {
        return begin_short(write, provider, event, size, PK_STACK_NONE)
                   ?: begin_other_stamped(write, provider, event, size, PK_STACK_NONE, origin);
    }
    struct session_walk *walk = walk_of(write);
    walk->provider = provider;
    walk->event = event;
    walk->stack = PK_STACK_NONE;
    walk->origin = origin;
    return begin_walk(write, size, activity, related);
}

unsigned char *pikes_write_begin_activity(struct pikes_write *write,
                                          const struct pikes_provider *provider,
                                          struct pikes_event *event, size_t size,
                                          const struct pikes_guid *activity,
                                          const struct pikes_guid *related)
{
    return pk_write_begin_for(write, provider, event, size, activity, related,
                              __builtin_return_address(0));
}
