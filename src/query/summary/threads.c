/* Adds rows up by thread, state and stack. */
#include "query/summary/threads.h"

void time_spent_deinit(struct time_spent *times)
{
    ARRAY_DEINIT(&times->threads);
    ARRAY_DEINIT(&times->activities);
    pair_map_deinit(&times->by_id);
    pair_map_deinit(&times->by_stack);
    arena_deinit(&times->arena);
}

struct timed_thread *timed_thread_find(const struct time_spent *times, int64_t pid, int64_t tid)
{
    return (void *)(uintptr_t)pair_map_get(&times->by_id, (uint32_t)pid, (uint32_t)tid);
}

static pk_error *add_thread(struct time_spent *times, const union cell *row,
                            struct timed_thread **out)
{
    struct timed_thread *thread = *out = ARENA_NEW(&times->arena, struct timed_thread, 1);
    TRY_ALLOC(thread);
    int64_t time = row[ROW_TIME].number;
    *thread = (struct timed_thread){.pid = (int32_t)row[ROW_PID].number,
                                    .tid = (int32_t)row[ROW_TID].number,
                                    .named_at = time,
                                    .first = time,
                                    .last = time,
                                    .index = times->threads.count,
                                    .importance = 1};
    if (times->threads.count)
        times->has_several_processes |= thread->pid != times->threads.items[0]->pid;
    else
        times->first = times->last = time;
    TRY_ALLOC(ARRAY_PUSH(&times->threads, thread) &&
              pair_map_put(&times->by_id, (uint32_t)thread->pid, (uint32_t)thread->tid,
                           (uintptr_t)thread));
    return NULL;
}

static void extend(struct time_spent *times, struct timed_thread *thread, const union cell *row)
{
    int64_t start = row[ROW_TIME].number, end;
    if (__builtin_add_overflow(start, MAX(row[ROW_DURATION].number, 0), &end))
        end = INT64_MAX;
    if (start >= thread->named_at) {
        thread->named_at = start;
        thread->process = row[ROW_PROCESS].text ?: "";
        thread->name = row[ROW_THREAD].text ?: "";
    }
    times->first = MIN(times->first, thread->first = MIN(thread->first, start));
    times->last = MAX(times->last, end);
    thread->last = MAX(thread->last, end);
}

static struct pair_entry key_of(const struct timed_thread *thread, const struct stack *stack,
                                enum thread_state state, const char *call)
{
    return (struct pair_entry){.first = (uint64_t)thread->index << 32 | (stack ? stack->id : 0),
                               .second = (uintptr_t)call * THREAD_STATES + state};
}

void activity_prefetch(const struct time_spent *times, const union cell *row,
                       enum thread_state state)
{
    const struct timed_thread *thread =
        timed_thread_find(times, row[ROW_PID].number, row[ROW_TID].number);
    if (!thread)
        return;
    struct pair_entry key = key_of(thread, row[ROW_STACK].stack, state, NULL);
    uintptr_t activity = pair_map_get(&times->by_stack, key.first, key.second);
    __builtin_prefetch((void *)(activity + offsetof(struct activity, time)));
}

pk_error *activity_add(struct time_spent *times, const union cell *row, enum thread_state state,
                       const char *call, int64_t time, struct activity **out)
{
    struct timed_thread *thread =
        timed_thread_find(times, row[ROW_PID].number, row[ROW_TID].number);
    if (!thread)
        TRY(add_thread(times, row, &thread));
    extend(times, thread, row);
    const struct stack *stack = row[ROW_STACK].stack;
    struct pair_entry key = key_of(thread, stack, state, call);
    struct activity *activity =
        (void *)(uintptr_t)pair_map_get(&times->by_stack, key.first, key.second);
    if (!activity) {
        TRY_ALLOC(activity = ARENA_NEW(&times->arena, struct activity, 1));
        *activity = (struct activity){.thread = thread,
                                      .next = thread->activities,
                                      .state = state,
                                      .stack = stack,
                                      .call = call,
                                      .index = times->activities.count,
                                      .factor = 1};
        thread->activities = activity;
        TRY_ALLOC(ARRAY_PUSH(&times->activities, activity) &&
                  pair_map_put(&times->by_stack, key.first, key.second, (uintptr_t)activity));
    }
    activity->time += (double)MAX(time, 0);
    activity->count++;
    thread->times[state] += (double)MAX(time, 0);
    times->has_waits |= state >= THREAD_READY;
    *out = activity;
    return NULL;
}

pk_error *activities_place(struct time_spent *times)
{
    enum {
        SEVERAL = 1
    };
    CLEANUP(pair_map_deinit) struct pair_map callers = {0};
    for (size_t i = 0; i < times->activities.count; i++) {
        struct activity *activity = times->activities.items[i];
        const struct place *place = &activity->place;
        activity->place = place_of(activity->stack, activity->state == THREAD_BLOCKED);
        activity->thread->unseen += activity_is_unseen(activity) ? activity->time : 0;
        if (!place->caller)
            continue;
        uint64_t function = (uintptr_t)place_function(place);
        uint64_t caller = (uintptr_t)place->caller->function;
        uint64_t known = pair_map_get(&callers, function, 0);
        TRY_ALLOC(pair_map_put(&callers, function, 0, known && known != caller ? SEVERAL : caller));
    }
    for (size_t i = 0; i < times->activities.count; i++) {
        struct activity *activity = times->activities.items[i];
        activity->is_in_helper =
            pair_map_get(&callers, (uintptr_t)place_function(&activity->place), 0) == SEVERAL;
    }
    return NULL;
}

double thread_lifetime(const struct time_spent *times, const struct timed_thread *thread)
{
    double sum =
        thread_running_time(thread) + thread->times[THREAD_READY] + thread->times[THREAD_BLOCKED];
    double span = times->has_waits ? (double)thread->last - (double)thread->first : 0;
    return MAX(MAX(sum, span), 1);
}

double thread_own_time(const struct time_spent *times, const struct timed_thread *thread)
{
    return MAX(thread_lifetime(times, thread) - thread->times[THREAD_READY], 1);
}
