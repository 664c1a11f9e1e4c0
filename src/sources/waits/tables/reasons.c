/*
 * A command takes as long as its main thread, so that thread matters, and so does whatever it waits
 * for. A service has no such thread, and there a wait counts only if it is plainly not for work.
 * docs/reference/summary.md states the figures.
 */
#include "sources/waits/tables/reasons.h"

#include "base/cleanup.h"
#include "base/glob.h"
#include "base/text.h"
#include "base/timestamp.h"

enum {
    REPEATED = 3,       /* waits */
    LONGEST_CHAIN = 16, /* of threads that wait for each other */
    MANY_READS = 50,
    READ_OF_DISK_NS = 2 * NS_PER_MS,
};

static const double AWAITED = 0.5, WORKING = 0.05, BUSY = 0.2;
/* The importance of a thread that nothing waits for. */
static const double BESIDE_COMMAND = 0.5, IN_SERVICE = 0.8;
/* What a wait counts for if it may also be one for work, or a pause between rounds of work. */
static const double MAY_BE_IDLE = 0.65, MAY_BE_PACING = 0.5;

enum wait_class {
    FOR_WORK,
    FOR_IO,
    FOR_LOCK,
    FOR_TIME,
    FOR_DATA,
    FOR_ROOM,
    FOR_EVENT,
    FOR_THREAD,
    FOR_CHILD,
};

struct standing {
    bool is_anchor;
    double awaited; /* how long threads that matter waited for it */
    double next_awaited;
    double longest;  /* of those waits */
    double awaiting; /* how long it waited for work or for others */
    double resumed;  /* the part of that in a wait that began unseen, which may be a sleep */
    double busy;     /* the share of its time in which it runs, does I/O or waits for locks */
};

struct weighing {
    struct time_spent *times;
    const struct pair_map *parents;
    const struct blocking *blockings;
    enum wait_class *classes;   /* by activity */
    struct standing *standings; /* by thread */
    bool is_command;
    double busiest[2];
};

struct timed_thread *blocking_waker(const struct time_spent *times, const struct blocking *blocking)
{
    return timed_thread_find(times, (int64_t)(blocking->waker >> 32), (uint32_t)blocking->waker);
}

/* The outermost of the inner frames that has one of these names; or NULL. */
static const struct stack *passes_through(const struct activity *activity,
                                          const char *const *patterns)
{
    enum {
        FRAMES = 10
    };
    const struct stack *at = activity->stack, *found = NULL;
    while (at && at->frame->flags & FRAME_KERNEL)
        at = at->caller;
    for (int i = 0; at && i < FRAMES; i++, at = at->caller)
        found = frame_is_named(at->frame, patterns) ? at : found;
    return found;
}

/* How the program's own kind of lock waits is beside the point, so the place becomes its caller. */
static bool move_out_of_own_lock(struct activity *activity)
{
    static const char *const names[] = {"*Lock*Acquire*", "*acquire_lock*", "*lock_acquire*",
                                        "take_gil", NULL};
    const struct stack *lock = passes_through(activity, names);
    struct place place = place_of(lock ? lock->caller : NULL, true);
    if (place.frame) {
        activity->place = place;
        activity->call = NULL;
        activity->is_in_helper = false;
    }
    return lock;
}

static enum wait_class class_of_call(const char *call)
{
    static const struct {
        enum wait_class class;
        const char *calls[8];
    } classes[] = {
        {FOR_WORK, {"epoll_*wait*", "accept*", "pause", "rt_sigtimedwait", "restart_syscall"}},
        {FOR_WORK, {"io_*getevents", "io_uring_enter", "msgrcv", "mq_timedreceive", "exit*"}},
        {FOR_LOCK, {"flock", "fcntl", "semop", "semtimedop"}},
        {FOR_TIME, {"*nanosleep"}},
        {FOR_DATA, {"read", "readv", "recv*", "splice", "tee"}},
        {FOR_ROOM, {"write", "writev", "send*", "msgsnd", "mq_timedsend"}},
        {FOR_EVENT, {"*poll", "*select*"}},
        {FOR_THREAD, {"futex*"}},
        {FOR_CHILD, {"wait4", "waitid", "rt_sigsuspend", "vfork", "clone*"}},
    };
    for (size_t i = 0; i < COUNT_OF(classes); i++) {
        if (glob_matches_any(classes[i].calls, bytes_of_string(call)))
            return classes[i].class;
    }
    return FOR_IO;
}

static enum wait_class class_of(struct activity *activity, const struct blocking *blocking)
{
    static const char *const semaphores[] = {"*sem_*wait*", NULL};
    static const char *const sleeps[] = {"*sleep*", "*Sleep*", NULL};
    /* A wait with no call and no library on its stack is for a page of a file. */
    if (!activity->call)
        return activity->place.frame && activity->place.is_innermost ? FOR_IO : FOR_WORK;
    enum wait_class class = class_of_call(activity->call);
    if (class != FOR_IO && class != FOR_TIME && move_out_of_own_lock(activity))
        return FOR_LOCK;
    if (blocking->is_lock && !passes_through(activity, semaphores))
        return FOR_LOCK;
    if (2 * blocking->woken_time > activity->time)
        return class;
    if (class == FOR_EVENT &&
        (2 * blocking->sleep_time > activity->time || passes_through(activity, sleeps)))
        return FOR_TIME;
    bool is_like_disk =
        activity->count >= MANY_READS && activity->time < (double)activity->count * READ_OF_DISK_NS;
    return class == FOR_ROOM || (class == FOR_DATA && is_like_disk) ? FOR_IO : class;
}

static bool is_awaiting(enum wait_class class)
{
    return class != FOR_IO && class != FOR_LOCK && class != FOR_TIME;
}

static void classify(struct weighing *weighing)
{
    const struct time_spent *times = weighing->times;
    for (size_t i = 0; i < times->threads.count; i++)
        weighing->is_command |= times->threads.items[i]->is_first;
    for (size_t i = 0; i < times->threads.count; i++) {
        const struct timed_thread *thread = times->threads.items[i];
        struct standing *standing = &weighing->standings[i];
        standing->is_anchor = weighing->is_command ? thread->is_first : thread_is_main(thread);
        standing->busy = thread_running_time(thread);
        for (struct activity *one = thread->activities; one; one = one->next) {
            if (one->state != THREAD_BLOCKED)
                continue;
            enum wait_class class = class_of(one, &weighing->blockings[one->index]);
            weighing->classes[one->index] = class;
            standing->awaiting += is_awaiting(class) ? one->time : 0;
            if (class == FOR_WORK && (!one->call || strcmp(one->call, "restart_syscall") == 0))
                standing->resumed += one->time;
            standing->busy +=
                class == FOR_IO || (class == FOR_LOCK && one->count >= REPEATED) ? one->time : 0;
        }
        standing->busy *= thread_lifetime(times, thread) / thread_own_time(times, thread) /
                          time_spent_duration(times);
        double *busiest = weighing->busiest;
        busiest[1] = MAX(busiest[1], MIN(busiest[0], standing->busy));
        busiest[0] = MAX(busiest[0], standing->busy);
    }
}

static bool has_idle_name(const struct activity *activity)
{
    static const char *const names[] = {"*[Ii]dle*", "*for_work*", "*ForWork*", NULL};
    return frame_is_named(activity->place.frame, names) ||
           frame_is_named(activity->place.caller, names);
}

static void await(struct weighing *weighing, const struct activity *wait,
                  struct timed_thread *awaited, double time)
{
    const struct timed_thread *waiting = wait->thread;
    if (!awaited || awaited == waiting || (waiting->waiter && waiting->waiter->thread == awaited))
        return;
    struct standing *standing = &weighing->standings[awaited->index];
    const struct standing *own = &weighing->standings[waiting->index];
    time = own->is_anchor ? time : MIN(time, own->awaited);
    standing->next_awaited += time;
    if (time <= standing->longest || standing->is_anchor)
        return;
    standing->longest = time;
    /* A shell between the two says less than the function that started it. */
    bool is_named = wait->place.frame && wait->place.frame->file;
    awaited->waiter = is_named || !waiting->waiter ? wait : waiting->waiter;
}

/* A wait for children names at best one of them, so it is taken to be for all. */
static pk_error *list_child_waits(const struct weighing *weighing, struct pair_map *by_pid)
{
    for (size_t i = 0; i < weighing->times->activities.count; i++) {
        const struct activity *wait = weighing->times->activities.items[i];
        uint32_t pid = (uint32_t)wait->thread->pid;
        const struct activity *longest = (void *)(uintptr_t)pair_map_get(by_pid, pid, 0);
        bool may_be_for_children =
            weighing->classes[i] == FOR_CHILD ||
            (weighing->classes[i] == FOR_EVENT && thread_is_main(wait->thread) &&
             strcmp(wait->call, "pselect6") == 0);
        if (may_be_for_children && 2 * weighing->blockings[i].woken_time <= wait->time &&
            (!longest || wait->time > longest->time))
            TRY_ALLOC(pair_map_put(by_pid, pid, 0, (uintptr_t)wait));
    }
    return NULL;
}

static void pass_on(struct weighing *weighing, const struct pair_map *child_waits,
                    const struct pair_map *wakers_time)
{
    const struct time_spent *times = weighing->times;
    for (size_t i = 0; i < wakers_time->capacity; i++) {
        const struct pair_entry *entry = &wakers_time->entries[i];
        if (!entry->value)
            continue;
        const struct activity *wait = times->activities.items[entry->first];
        enum wait_class class = weighing->classes[entry->first];
        if (class != FOR_WORK && is_awaiting(class) && !has_idle_name(wait))
            await(weighing, wait, blocking_waker(times, &(struct blocking){.waker = entry->second}),
                  (union cell){.bits = entry->value}.real);
    }
    for (size_t i = 0; i < times->threads.count; i++) {
        struct timed_thread *child = times->threads.items[i];
        uint64_t parent = pair_map_get(weighing->parents, (uint32_t)child->pid, 0);
        const struct activity *wait = (void *)(uintptr_t)pair_map_get(child_waits, parent, 0);
        if (wait && thread_is_main(child))
            await(weighing, wait, child, MIN(wait->time, thread_lifetime(times, child)));
    }
    for (size_t i = 0; i < times->threads.count; i++) {
        struct standing *standing = &weighing->standings[i];
        standing->awaited = standing->next_awaited;
        standing->next_awaited = 0;
    }
}

static void set_importance(struct weighing *weighing, struct timed_thread *thread)
{
    const struct standing *standing = &weighing->standings[thread->index];
    double active = MAX(thread_lifetime(weighing->times, thread) - standing->awaiting, 1);
    double awaited = standing->is_anchor ? 1 : MIN(standing->awaited / active, 1);
    thread->importance = MAX(awaited, weighing->is_command ? BESIDE_COMMAND : IN_SERVICE);
    if (awaited < AWAITED || standing->longest < BUSY * thread_lifetime(weighing->times, thread))
        thread->waiter = NULL;
}

/* From 0 to 1. A thread that pauses while another works is most likely waiting for that one. */
static double others_at_rest(const struct weighing *weighing, const struct activity *activity)
{
    double own = weighing->standings[activity->thread->index].busy;
    double other = weighing->busiest[own >= weighing->busiest[0]];
    return activity->count < REPEATED && other >= BUSY ? 0 : MAX(1 - 1.5 * other, 0);
}

static double weigh_sleep(const struct weighing *weighing, const struct activity *activity)
{
    static const char *const timers[] = {"*[Hh]eartbeat*",  "*[Tt]ick*",      "*[Tt]imer*",
                                         "*[Ww]atchdog*",   "*[Mm]onitor*",   "*[Cc]ron*",
                                         "*[Bb]ackground*", "*[Hh]ousekeep*", NULL};
    const struct timed_thread *thread = activity->thread;
    const struct standing *standing = &weighing->standings[thread->index];
    const struct place *place = &activity->place;
    double own_time = thread_own_time(weighing->times, thread);
    bool works = thread_running_time(thread) >= WORKING * own_time;
    bool repeats = activity->count >= REPEATED;
    double rest = others_at_rest(weighing, activity);
    if (standing->is_anchor && !place->is_top)
        return works ? 1 : rest;
    if (standing->is_anchor)
        return works && repeats ? MAY_BE_PACING * rest : 0;
    if (frame_is_named(place->frame, timers) || frame_is_named(place->caller, timers))
        return 0;
    if (thread->waiter)
        return MAY_BE_IDLE * (works ? 1 : rest);
    bool is_top = place->is_top || (activity->is_in_helper && place->is_just_below_top);
    bool takes_work = works || standing->awaiting - standing->resumed >= WORKING * own_time ||
                      standing->awaited > 0;
    return !is_top && repeats && takes_work ? MAY_BE_IDLE * rest : 0;
}

/* make waits in pselect6 for its jobs, of which none need be large. */
static bool is_for_children(const struct weighing *weighing, const struct activity *activity)
{
    const struct time_spent *times = weighing->times;
    if (!thread_is_main(activity->thread) || strcmp(activity->call, "pselect6") != 0)
        return false;
    double lifetimes = 0;
    for (size_t i = 0; i < times->threads.count; i++) {
        const struct timed_thread *child = times->threads.items[i];
        uint64_t parent = pair_map_get(weighing->parents, (uint32_t)child->pid, 0);
        if (thread_is_main(child) && parent == (uint32_t)activity->thread->pid)
            lifetimes += thread_lifetime(times, child);
    }
    return 2 * lifetimes > activity->time;
}

/* A wait for data, room or an event, which is a cause only within a thread's work. */
static double weigh_peer(const struct weighing *weighing, const struct activity *activity)
{
    static const char *const loops[] = {
        "*[Ll]oop*", "*[Ee]vent*",           "*[Ll]isten*",          "*[Aa]ccept*",
        "*[Nn]ext*", "*[Rr]ead*[Cc]ommand*", "*[Rr]ead*[Rr]equest*", NULL};
    const struct timed_thread *thread = activity->thread;
    const struct standing *standing = &weighing->standings[thread->index];
    enum wait_class class = weighing->classes[activity->index];
    const struct timed_thread *waker =
        blocking_waker(weighing->times, &weighing->blockings[activity->index]);
    if (activity->place.is_top || frame_is_named(activity->place.frame, loops) ||
        (thread->waiter && thread->waiter->thread == waker))
        return 0;
    if (class == FOR_THREAD ? waker != NULL : !waker && is_for_children(weighing, activity))
        return 0;
    bool matters = weighing->is_command && (standing->is_anchor || thread->waiter);
    if (matters && (waker || class == FOR_DATA))
        return MAY_BE_IDLE;
    if (matters && standing->is_anchor)
        return activity->count >= REPEATED ? MAY_BE_IDLE * others_at_rest(weighing, activity) : 0;
    /* Elsewhere a read counts if it comes again and again, and no thread has more to do. */
    bool is_transfer = class == FOR_DATA || class == FOR_ROOM;
    return is_transfer && activity->count >= REPEATED &&
                   (standing->is_anchor || thread->waiter || !waker)
               ? MAY_BE_PACING * others_at_rest(weighing, activity)
               : 0;
}

/* A service has no critical path, so a function that runs one child after another stands for them.
 */
static double weigh_children(const struct weighing *weighing, const struct activity *activity)
{
    static const char *const supervisors[] = {"*[Ll]oop*",    "*[Rr]eap*",   "*[Ss]upervis*",
                                              "*[Mm]onitor*", "*[Mm]aster*", NULL};
    const struct place *place = &activity->place;
    bool is_in_work = place->frame && place->frame->file && !place->is_top &&
                      !frame_is_named(place->frame, supervisors) && !has_idle_name(activity);
    return !weighing->is_command && is_in_work && activity->count >= REPEATED &&
                   starts_with(activity->call, "wait")
               ? MAY_BE_PACING * others_at_rest(weighing, activity)
               : 0;
}

static void set_kind(const struct weighing *weighing, struct activity *activity)
{
    enum wait_class class = weighing->classes[activity->index];
    const struct standing *standing = &weighing->standings[activity->thread->index];
    const char *kind = class == FOR_IO     ? "io"
                       : class == FOR_LOCK ? "lock"
                       : class == FOR_TIME ? "sleep"
                                           : "peer";
    /* A command without symbols is still held up by its main thread's sleep. */
    bool has_place = activity->place.frame ||
                     (activity->place.module && class == FOR_TIME && activity->thread->is_first);
    activity->factor = 0;
    if (class == FOR_IO)
        activity->factor = 1;
    else if (class == FOR_LOCK)
        activity->factor = standing->is_anchor || activity->count >= REPEATED ? 1 : MAY_BE_PACING;
    else if (class == FOR_CHILD)
        activity->factor = weigh_children(weighing, activity);
    else if (class != FOR_WORK && has_place && !has_idle_name(activity))
        activity->factor = (class == FOR_TIME ? weigh_sleep : weigh_peer)(weighing, activity);
    activity->kind = activity->factor > 0 ? kind : NULL;
}

pk_error *waits_weigh(struct summary *summary, const struct blocking *blockings,
                      const struct pair_map *wakers_time)
{
    struct time_spent *times = &summary->times;
    struct weighing weighing = {
        .times = times,
        .parents = &summary->parents,
        .blockings = blockings,
        .classes = ARENA_NEW(&summary->arena, enum wait_class, times->activities.count),
        .standings = ARENA_NEW(&summary->arena, struct standing, times->threads.count)};
    TRY_ALLOC(weighing.classes && weighing.standings);
    classify(&weighing);
    CLEANUP(pair_map_deinit) struct pair_map child_waits = {0};
    TRY(list_child_waits(&weighing, &child_waits));
    for (int round = 0; round < LONGEST_CHAIN; round++)
        pass_on(&weighing, &child_waits, wakers_time);
    for (size_t i = 0; i < times->threads.count; i++)
        set_importance(&weighing, times->threads.items[i]);
    for (size_t i = 0; i < times->activities.count; i++) {
        if (times->activities.items[i]->state == THREAD_BLOCKED)
            set_kind(&weighing, times->activities.items[i]);
    }
    return NULL;
}
