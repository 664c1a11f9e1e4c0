/* Sorts activities, so that each cause is a run of them, and each of its threads a run in that. */
#include "query/summary/causes.h"

#include "base/timestamp.h"

/* docs/reference/summary.md states these. */
static const double LEAST_SHARE = 0.2, LEAST_WEIGHT = 0.15, LEAST_TIME = 30 * NS_PER_MS;

void causes_deinit(struct causes *causes)
{
    ARRAY_DEINIT(&causes->list);
    ARRAY_DEINIT(&causes->activities);
}

static int compare_texts(const char *a, const char *b)
{
    return a == b ? 0 : strcmp(a ?: "", b ?: "");
}

static int compare_causes_of(const struct activity *a, const struct activity *b)
{
    return compare_texts(a->kind, b->kind)
               ?: compare_texts(place_function(&a->place), place_function(&b->place))
               ?: compare_texts(a->place.module, b->place.module)
               ?: compare_texts(a->call, b->call)
               ?: compare_texts(a->thread->process, b->thread->process);
}

static int compare_activities(const void *left, const void *right)
{
    const struct activity *a = *(struct activity *const *)left,
                          *b = *(struct activity *const *)right;
    return compare_causes_of(a, b)
               ?: COMPARE(a->thread->pid, b->thread->pid)
               ?: COMPARE(a->thread->tid, b->thread->tid)
               ?: COMPARE(a->stack ? a->stack->id : 0, b->stack ? b->stack->id : 0);
}

static int compare_times(const void *left, const void *right)
{
    const struct cause *a = left, *b = right;
    return COMPARE(b->time, a->time) ?: COMPARE(a->activities, b->activities);
}

/* The end of the thread's run that starts at `at`. */
static size_t sum_thread(const struct cause *cause, size_t at, double *time)
{
    const struct timed_thread *thread = cause->activities[at]->thread;
    for (*time = 0; at < cause->count && cause->activities[at]->thread == thread; at++)
        *time += cause->activities[at]->time;
    return at;
}

/* Leaves out the threads whose share is below half of what is usual for the cause's time. */
static void drop_bystanders(struct cause *cause, const struct time_spent *times)
{
    double all = 0, weighed = 0, time;
    for (size_t at = 0, end; at < cause->count; at = end) {
        end = sum_thread(cause, at, &time);
        all += time;
        weighed += time * time / thread_lifetime(times, cause->activities[at]->thread);
    }
    size_t kept = 0;
    for (size_t at = 0, end; at < cause->count; at = end) {
        end = sum_thread(cause, at, &time);
        if (2 * time / thread_lifetime(times, cause->activities[at]->thread) * all < weighed)
            continue;
        memmove(cause->activities + kept, cause->activities + at,
                (end - at) * sizeof(struct activity *));
        kept += end - at;
    }
    cause->count = kept;
}

static void add_up(struct cause *cause, const struct time_spent *times)
{
    const struct timed_thread *before = NULL;
    double stretched = 0, weighed = 0;
    cause->are_all_main = true;
    for (size_t i = 0; i < cause->count; i++) {
        const struct activity *activity = cause->activities[i];
        const struct timed_thread *thread = activity->thread;
        double lifetime = thread_lifetime(times, thread), own = thread_own_time(times, thread);
        double time = activity->time * (activity->state == THREAD_READY ? 1 : lifetime / own);
        stretched += time;
        weighed += time * activity->factor * thread->importance;
        cause->time += activity->time;
        cause->kernel_time += activity->state == THREAD_IN_KERNEL ? activity->time : 0;
        if (thread == before)
            continue;
        cause->threads++;
        cause->processes += !before || before->pid != thread->pid;
        cause->are_all_main &= thread_is_main(thread);
        cause->lifetime += lifetime;
        cause->own_time += own;
        cause->unseen += activity->state == THREAD_BLOCKED ? thread->unseen : 0;
        cause->running_time += thread_running_time(thread);
        before = thread;
    }
    cause->coverage = MIN(stretched / time_spent_duration(times), stretched / cause->lifetime);
    cause->weight = stretched > 0 ? cause->coverage * weighed / stretched : 0;
}

pk_error *causes_group(struct causes *causes, const struct time_spent *times, bool keeps_all)
{
    ARRAY_SORT(&causes->activities, compare_activities);
    struct activity **all = causes->activities.items;
    for (size_t at = 0, end = 0; at < causes->activities.count; at = end) {
        while (end < causes->activities.count && !compare_causes_of(all[at], all[end]))
            end++;
        struct cause cause = {.kind = all[at]->kind, .activities = all + at, .count = end - at};
        if (!keeps_all)
            drop_bystanders(&cause, times);
        add_up(&cause, times);
        TRY_ALLOC(!(cause.time > 0) || ARRAY_PUSH(&causes->list, cause));
    }
    ARRAY_SORT(&causes->list, compare_times);
    return NULL;
}

pk_error *causes_of_kind(struct causes *causes, const struct time_spent *times, const char *kind)
{
    for (size_t i = 0; i < times->activities.count; i++) {
        struct activity *activity = times->activities.items[i];
        TRY_ALLOC(compare_texts(activity->kind, kind) || ARRAY_PUSH(&causes->activities, activity));
    }
    return causes_group(causes, times, false);
}

pk_error *causes_of_thread(struct causes *causes, const struct time_spent *times,
                           const struct timed_thread *thread)
{
    for (struct activity *activity = thread->activities; activity; activity = activity->next)
        TRY_ALLOC(!activity->kind || activity->state == THREAD_READY ||
                  ARRAY_PUSH(&causes->activities, activity));
    return causes_group(causes, times, true);
}

pk_error *cause_heaviest(const struct cause *cause, uint64_t (*key)(const struct activity *),
                         const struct activity **out, double *time)
{
    CLEANUP(pair_map_deinit) struct pair_map sums = {0};
    *out = NULL;
    *time = 0;
    for (size_t i = 0; i < cause->count; i++) {
        const struct activity *activity = cause->activities[i];
        uint64_t own = key(activity);
        union cell sum = {.bits = pair_map_get(&sums, own, 0)};
        if (!own || !((sum.real += activity->time) > 0))
            continue;
        TRY_ALLOC(pair_map_put(&sums, own, 0, sum.bits));
        if (sum.real > *time) {
            *time = sum.real;
            *out = activity;
        }
    }
    return NULL;
}

bool cause_is_large(const struct cause *cause)
{
    return cause->time >= LEAST_TIME && cause->time >= LEAST_SHARE * cause->own_time &&
           cause->weight >= LEAST_WEIGHT;
}
