/* Matches waits with their wakers. The events come in time order from programs, untrusted. */
#include "sources/waits/probe/matcher.h"

#include "record/preload.h"
#include "trace/samples.h"

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

enum {
    /* A call that began this long before the wait did was busy with something else first. */
    EARLY_CALL_NS = 50 * 1000,
    MOST_SUSPECTS = 64,
    /* For this long after bytes have come from a writer that is not recorded, any may be its. */
    UNRECORDED_WRITER_NS = 250 * 1000 * 1000,
};

struct found_wake {
    struct past_call wait;
    struct past_call waker;
    bool is_unchecked;
};

struct calling_thread {
    struct origin origin;
    struct pk_begun_call call;
    int64_t start; /* of that, or 0 if it has ended */
    /* If not 0, `held` is true only if that call turns out to have moved this many bytes. */
    int64_t must_move;
    struct found_wake held;
};

/* The calls that may have woken a thread. */
struct suspects {
    struct past_call *calls[MOST_SUSPECTS];
    size_t count;
    int64_t woken_by; /* one of them had woken it by then */
    bool is_unknown;
    bool is_unchecked; /* a process that is not recorded may have come first */
    /* A thread whose open call must account for `must_move` bytes, or NULL. */
    struct calling_thread *mover;
    int64_t must_move;
};

static bool overlaps(const struct past_call *a, const struct past_call *b)
{
    return a->start <= b->end && a->end >= b->start;
}

static void add_suspect(struct suspects *suspects, struct past_call *call)
{
    suspects->is_unknown |= suspects->count == MOST_SUSPECTS;
    if (!suspects->is_unknown)
        suspects->calls[suspects->count++] = call;
}

static pk_error *write_found(struct wake_matcher *matcher, const struct found_wake *found)
{
    const struct past_call *wait = &found->wait, *waker = &found->waker;
    struct writer *writer = &matcher->recorder->writer;
    if (!matcher->wake_type) {
        struct type_description description = cpu_event_description(PK_CPU_WAKE);
        TRY(writer_type(writer, &description, &matcher->wake_type));
    }
    /* A process frees its memory before its parent is woken. */
    bool is_untimed = waker->is_many || waker->role == PK_ROLE_PROCESS_EXIT ||
                      wait->start - waker->start > EARLY_CALL_NS;
    int64_t time = MAX(waker->start, wait->start);
    struct pk_cpu_wake wake = {.woken_tid = wait->thread->origin.tid,
                               .within_ns = (uint64_t)MAX(MIN(waker->end, wait->end) - time, 0),
                               .flags = (is_untimed ? PK_WAKE_UNTIMED : 0) |
                                        (found->is_unchecked ? PK_WAKE_UNCHECKED : 0)};
    return writer_event(writer, &(struct outgoing_event){.time = time,
                                                         .type = matcher->wake_type,
                                                         .origin = &waker->thread->origin,
                                                         .payload = bytes_of(&wake, sizeof wake),
                                                         .stack = waker->stack});
}

static pk_error *release_held(struct wake_matcher *matcher, struct calling_thread *thread,
                              uint32_t moved)
{
    bool is_true = thread->must_move && moved >= thread->must_move;
    thread->must_move = 0;
    return is_true ? write_found(matcher, &thread->held) : NULL;
}

static pk_error *write_wake(struct wake_matcher *matcher, const struct past_call *wait,
                            const struct suspects *suspects)
{
    if (!suspects->count || suspects->is_unknown)
        return NULL;
    struct found_wake found = {
        .wait = *wait, .waker = *suspects->calls[0], .is_unchecked = suspects->is_unchecked};
    struct past_call *waker = &found.waker;
    for (size_t i = 1; i < suspects->count; i++) {
        const struct past_call *other = suspects->calls[i];
        if (other->thread != waker->thread)
            return NULL;
        waker->start = MIN(waker->start, other->start);
        waker->end = MAX(waker->end, other->end);
        waker->stack = other->stack == waker->stack ? waker->stack : 0;
        waker->is_many = true;
    }
    struct calling_thread *mover = suspects->mover;
    if (mover != waker->thread)
        return write_found(matcher, &found);
    /* One call that ends several waits is checked only by the last. */
    TRY(release_held(matcher, mover, PK_UNCOUNTED));
    mover->held = found;
    mover->must_move = suspects->must_move;
    return NULL;
}

/* ---- Pipes, sockets, signals and exits ---- */

/* A small write is made at once, so it wakes a reader only once, however late it returns. */
static bool is_spent(const struct past_call *call, const struct past_call *wait)
{
    return call->woken && call->start < wait->start && call->role == PK_ROLE_WRITE &&
           call->amount <= PIPE_BUF && !call->is_many;
}

/*
 * A lone reader is woken by the first write. With other readers, or for room to write in, any call
 * during the wait may be the one.
 */
static void add_suspects_at(struct object_history *object, const struct past_call *wait,
                            const struct pk_ready_object *ready, struct suspects *suspects)
{
    bool reads = ready->role == PK_ROLE_READ;
    size_t earlier = suspects->count;
    bool first_wakes = reads && !(object->object & PK_OBJECT_IS_MANY);
    int64_t first_end = STILL_OPEN;
    for (struct past_call *call = object->calls.items;
         call < object->calls.items + object->calls.count; call++) {
        if (call->thread == wait->thread || !overlaps(call, wait) || is_spent(call, wait) ||
            (ready->sender && ready->sender != call->thread->origin.pid))
            continue;
        if ((call->role == PK_ROLE_READ) == reads) {
            first_wakes = false;
            continue;
        }
        add_suspect(suspects, call);
        if (call->start >= wait->start)
            first_end = MIN(first_end, call->end);
    }
    if (first_wakes)
        suspects->woken_by = MIN(suspects->woken_by, first_end);
    /* With no call, something that is not recorded has made it ready. */
    suspects->is_unknown |= suspects->count == earlier || object->unknown_until >= wait->start;
}

/* The most bytes that open calls of a role may have moved. `last` gets the thread of one of those.
 */
static int64_t open_bytes(const struct object_history *object, enum pk_wake_role role,
                          struct calling_thread **last)
{
    int64_t bytes = 0;
    for (const struct past_call *call = object->calls.items;
         call < object->calls.items + object->calls.count; call++) {
        if (call->role != role || call->end != STILL_OPEN)
            continue;
        bytes += call->amount;
        *last = call->thread;
    }
    return bytes;
}

static int64_t written_since(const struct object_history *object, int64_t time)
{
    int64_t bytes = 0;
    for (const struct past_call *call = object->calls.items;
         call < object->calls.items + object->calls.count; call++)
        bytes += call->role == PK_ROLE_WRITE && call->end >= time ? call->amount : 0;
    return bytes;
}

/*
 * Whatever the object holds beyond what recorded calls have put in may have woken a reader, and
 * whatever it lacks may have made the room for a writer.
 */
static void check_contents(const struct object_history *object, const struct past_call *wait,
                           const struct pk_ready_object *ready, struct suspects *suspects)
{
    if (!(object->object & (PK_OBJECT_IS_MANY | PK_OBJECT_HAS_BYTES)))
        return;
    suspects->is_unchecked |= ready->left == PK_UNCOUNTED;
    if (ready->left == PK_UNCOUNTED || !(object->object & PK_OBJECT_HAS_BYTES))
        return;
    bool reads = ready->role == PK_ROLE_READ;
    /* A reader that is not recorded leaves the count too high, but this wait began with nothing. */
    int64_t got = wait->role == PK_ROLE_READ ? wait->amount : 0;
    suspects->is_unchecked |=
        reads && !ready->is_edge && got + ready->left > written_since(object, wait->start);
    int64_t unexplained = reads ? ready->left - object->unread : object->unread - ready->left;
    struct calling_thread *mover = NULL;
    if (unexplained > 0) {
        int64_t most = open_bytes(object, reads ? PK_ROLE_WRITE : PK_ROLE_READ, &mover);
        suspects->is_unknown |= most < unexplained;
        suspects->mover = most == PK_UNCOUNTED ? mover : NULL;
        suspects->must_move = unexplained;
    } else if (!reads) {
        /* Bytes that were not counted can hide a read that was not. */
        suspects->is_unchecked |= -unexplained > open_bytes(object, PK_ROLE_WRITE, &mover);
    }
}

static void count_bytes(struct object_history *object, const struct past_call *ended)
{
    struct calling_thread *writer;
    object->unread += ended->role == PK_ROLE_WRITE ? ended->amount : -(int64_t)ended->amount;
    int64_t least = object->unread < 0 ? -open_bytes(object, PK_ROLE_WRITE, &writer) : 0;
    if (object->unread >= least)
        return;
    object->unread = least;
    object->unknown_until = ended->end + UNRECORDED_WRITER_NS;
}

/* `ready` has a pk_ready_object for each object that may have ended the wait. */
static pk_error *match_ready(struct wake_matcher *matcher, const struct past_call *wait,
                             struct bytes ready)
{
    struct suspects suspects = {.woken_by = STILL_OPEN};
    struct pk_ready_object one;
    for (size_t at = 0; at + sizeof one <= ready.size; at += sizeof one) {
        memcpy(&one, ready.data + at, sizeof one);
        struct object_history *object = history_find(&matcher->history, one.object);
        if (!object)
            return NULL;
        add_suspects_at(object, wait, &one, &suspects);
        check_contents(object, wait, &one, &suspects);
    }
    size_t kept = 0;
    for (size_t i = 0; i < suspects.count; i++) {
        if (suspects.calls[i]->start <= suspects.woken_by)
            suspects.calls[kept++] = suspects.calls[i];
    }
    suspects.count = kept;
    if (kept == 1 && !suspects.is_unknown)
        suspects.calls[0]->woken++;
    return write_wake(matcher, wait, &suspects);
}

/* ---- Futexes ---- */

static void find_futex_suspects(struct object_history *futex, const struct past_call *wait,
                                struct suspects *out)
{
    out->count = 0;
    out->mover = NULL;
    out->is_unchecked = false;
    out->is_unknown = futex->unknown_until >= wait->start;
    for (struct past_call *call = futex->calls.items;
         call < futex->calls.items + futex->calls.count; call++) {
        if (call->role == PK_ROLE_FUTEX_WAKE && call->woken < call->amount && overlaps(call, wait))
            add_suspect(out, call);
    }
}

static void remove_spent_wakes(struct object_history *futex)
{
    for (size_t i = futex->calls.count; i--;) {
        struct past_call *call = &futex->calls.items[i];
        if (call->role == PK_ROLE_FUTEX_WAKE && call->end != STILL_OPEN &&
            call->woken >= call->amount)
            history_remove(futex, call);
    }
}

/* Waits that have several suspects between them, and as many as those have woken, are all of them.
 */
static pk_error *close_doubts(struct wake_matcher *matcher, struct object_history *futex)
{
    struct past_call *calls = futex->calls.items;
    struct suspects suspects;
    uint64_t suspected = 0, waits = 0, wakes = 0;
    for (size_t i = 0; i < futex->calls.count; i++) {
        if (calls[i].role != PK_ROLE_FUTEX_WAIT)
            continue;
        waits++;
        find_futex_suspects(futex, &calls[i], &suspects);
        for (size_t j = 0; j < suspects.count; j++)
            suspected |= BIT(suspects.calls[j] - calls);
    }
    for (size_t i = 0; i < futex->calls.count; i++)
        wakes += suspected >> i & 1 ? calls[i].amount - calls[i].woken : 0;
    if (!waits || wakes > waits)
        return NULL;
    for (size_t i = 0; i < futex->calls.count; i++) {
        if (calls[i].role != PK_ROLE_FUTEX_WAIT)
            continue;
        find_futex_suspects(futex, &calls[i], &suspects);
        TRY(write_wake(matcher, &calls[i], &suspects));
    }
    for (size_t i = futex->calls.count; i--;) {
        if (suspected >> i & 1)
            calls[i].woken = calls[i].amount;
        else if (calls[i].role == PK_ROLE_FUTEX_WAIT)
            history_remove(futex, &calls[i]);
    }
    return NULL;
}

/*
 * The kernel says how many threads each call woke. A wait with one suspect uses up one of those,
 * which may leave only one for another wait that has been kept in doubt.
 */
static pk_error *match_futex(struct wake_matcher *matcher, struct object_history *futex)
{
    struct suspects suspects;
    for (size_t i = 0; i < futex->calls.count;) {
        struct past_call *wait = &futex->calls.items[i++];
        if (wait->role != PK_ROLE_FUTEX_WAIT)
            continue;
        find_futex_suspects(futex, wait, &suspects);
        if (suspects.count > 1 && !suspects.is_unknown)
            continue;
        if (suspects.count && !suspects.is_unknown)
            suspects.calls[0]->woken++;
        TRY(write_wake(matcher, wait, &suspects));
        history_remove(futex, wait);
        i = 0;
    }
    TRY(close_doubts(matcher, futex));
    remove_spent_wakes(futex);
    return NULL;
}

/* ---- Events ---- */

static pk_error *find_thread(struct wake_matcher *matcher, const struct origin *origin,
                             struct calling_thread **out)
{
    struct calling_thread *thread =
        (void *)(uintptr_t)pair_map_get(&matcher->threads, origin->pid, origin->tid);
    if (!thread) {
        TRY_ALLOC(thread = ARENA_NEW(&matcher->arena, struct calling_thread, 1));
        TRY_ALLOC(pair_map_put(&matcher->threads, origin->pid, origin->tid, (uintptr_t)thread));
    }
    const struct origin *known = &thread->origin;
    if (known->tid != origin->tid || known->cpu != origin->cpu ||
        strcmp(known->thread_name, origin->thread_name) != 0 ||
        strcmp(known->process_name, origin->process_name) != 0) {
        thread->origin = *origin;
        thread->origin.place = (struct chunk_place){0};
    }
    *out = thread;
    return NULL;
}

static bool can_wake(uint8_t role)
{
    return role != PK_ROLE_POLL && role != PK_ROLE_FUTEX_WAIT;
}

/* Closes the entry of the thread's open call, if it has one. */
static pk_error *close_call(struct wake_matcher *matcher, struct calling_thread *thread,
                            int64_t time, uint32_t amount)
{
    struct object_history *object = thread->start && can_wake(thread->call.role)
                                        ? history_find(&matcher->history, thread->call.object)
                                        : NULL;
    thread->start = 0;
    TRY(release_held(matcher, thread, amount));
    for (size_t i = object ? object->calls.count : 0; i--;) {
        struct past_call *call = &object->calls.items[i];
        if (call->thread != thread || call->end != STILL_OPEN)
            continue;
        object->used_at = call->end = time;
        call->amount = amount;
        if (call->role == PK_ROLE_FUTEX_WAKE)
            return match_futex(matcher, object);
        if (object->object & PK_OBJECT_HAS_BYTES && amount != PK_UNCOUNTED)
            count_bytes(object, call);
        if (amount)
            history_compact(object, call);
        else
            history_remove(object, call);
        break;
    }
    return NULL;
}

static pk_error *follow_begin(struct wake_matcher *matcher, struct calling_thread *thread,
                              const struct outgoing_event *event)
{
    /* A signal's handler or a cancellation has left the last call, which may have had its effect.
     */
    TRY(close_call(matcher, thread, event->time, thread->call.amount));
    memcpy(&thread->call, event->payload.data, sizeof thread->call);
    uint8_t role = thread->call.role;
    bool is_exit = role == PK_ROLE_THREAD_EXIT || role == PK_ROLE_PROCESS_EXIT;
    if (role >= PK_ROLES)
        return NULL;
    thread->start = is_exit ? 0 : event->time;
    if (!can_wake(role))
        return NULL;
    struct object_history *object;
    TRY(history_of(&matcher->history, thread->call.object, event->time, &object));
    /* What is there is of an earlier thread with the same id. */
    if (is_exit)
        object->calls.count = 0;
    return history_add(object, (struct past_call){.thread = thread,
                                                  .start = event->time,
                                                  .end = STILL_OPEN,
                                                  .stack = event->stack,
                                                  .amount = thread->call.amount,
                                                  .role = role});
}

static pk_error *follow_end(struct wake_matcher *matcher, struct calling_thread *thread,
                            const struct outgoing_event *event)
{
    struct pk_ended_call end;
    memcpy(&end, event->payload.data, sizeof end);
    struct past_call wait = {.thread = thread,
                             .start = thread->start,
                             .end = event->time - end.ago_ns,
                             .amount = end.amount,
                             .role = thread->call.role};
    TRY(close_call(matcher, thread, event->time, end.amount));
    if (!wait.start || !end.has_blocked)
        return NULL;
    struct bytes ready =
        bytes_of(event->payload.data + sizeof end, event->payload.size - sizeof end);
    /* A connection, or a datagram that names its receiver. */
    struct pk_ready_object own = {
        .object = thread->call.object, .left = PK_UNCOUNTED, .role = wait.role};
    if (wait.role == PK_ROLE_WRITE && !ready.size)
        ready = bytes_of(&own, sizeof own);
    struct object_history *futex =
        wait.role == PK_ROLE_FUTEX_WAIT ? history_find(&matcher->history, own.object) : NULL;
    struct suspects suspects;
    if (futex)
        find_futex_suspects(futex, &wait, &suspects);
    if (!futex || !suspects.count)
        return match_ready(matcher, &wait, ready);
    TRY(history_add(futex, wait));
    return match_futex(matcher, futex);
}

static pk_error *take(struct drain_taker *taker, unsigned id, const struct outgoing_event *event)
{
    struct wake_matcher *matcher = CONTAINER_OF(taker, struct wake_matcher, taker);
    matcher->has_stopped |= drain_has_missed(&matcher->recorder->drain);
    size_t least =
        id == PK_CALL_BEGIN ? sizeof(struct pk_begun_call) : sizeof(struct pk_ended_call);
    if (matcher->has_stopped || event->payload.size < least)
        return NULL;
    struct calling_thread *thread;
    TRY(find_thread(matcher, event->origin, &thread));
    return id == PK_CALL_BEGIN ? follow_begin(matcher, thread, event)
                               : follow_end(matcher, thread, event);
}

pk_error *wake_matcher_init(struct wake_matcher *matcher, struct recorder *recorder,
                            struct environment *environment)
{
    matcher->recorder = recorder;
    matcher->taker =
        (struct drain_taker){.provider = PK_CPU_PROVIDER, .first_id = PK_CALL_BEGIN, .take = take};
    recorder->drain.taker = &matcher->taker;
    struct stat space;
    char inode[24];
    snprintf(inode, sizeof inode, "%ju",
             stat("/proc/self/ns/pid", &space) == 0 ? (uintmax_t)space.st_ino : 0);
    static const struct preloaded_agent agent = {.name = "wakes", .can_join = true};
    TRY(preload_add(environment, &agent));
    return environment_set(environment, PK_WAKES_VARIABLE, inode);
}

void wake_matcher_deinit(struct wake_matcher *matcher)
{
    pair_map_deinit(&matcher->threads);
    history_deinit(&matcher->history);
    arena_deinit(&matcher->arena);
}
