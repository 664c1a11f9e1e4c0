/* How each thread spent its time. The tables of time fill it in, and every rule may read it. */
#pragma once

#include "base/arena.h"
#include "base/array.h"
#include "base/error.h"
#include "base/pair_map.h"
#include "query/summary/place.h"
#include "query/table/column.h"

enum thread_state {
    THREAD_RUNNING,
    THREAD_IN_KERNEL,
    THREAD_READY, /* it could run, but has no processor */
    THREAD_BLOCKED,
    THREAD_STATES
};

/* All times here are nanoseconds. */
struct timed_thread {
    int32_t pid;
    int32_t tid;
    const char *process; /* the last names that it had */
    const char *name;
    int64_t named_at;
    int64_t first;
    int64_t last;
    double times[THREAD_STATES];
    double unseen; /* the part of its blocked time that has neither a call nor a stack */
    struct activity *activities;
    size_t index;

    bool is_first; /* the main thread of a command that ran to its end */
    /* From 0 to 1: how much of its time holds up the program. */
    double importance;
    const struct activity *waiter; /* through which it holds up another thread; or NULL */
};

/* All the time that one thread spent in one state, with one stack. */
struct activity {
    struct timed_thread *thread;
    struct activity *next; /* of the same thread */
    enum thread_state state;
    const struct stack *stack;
    const char *call; /* that it was blocked in; or NULL */
    struct place place;
    double time;
    uint64_t count;
    size_t index;

    /* The rule that owns it sets these. Without a kind, it only waits for work or for others. */
    const char *kind;
    double factor;     /* what its time counts for, beside its thread's importance */
    bool is_in_helper; /* its function is called from several others */
};

typedef ARRAY(struct activity *) activity_list;

/* A zeroed one is ready to use. */
struct time_spent {
    ARRAY(struct timed_thread *) threads;
    activity_list activities;
    bool has_waits; /* without them, a thread's time is only its processor time */
    bool has_several_processes;
    int64_t first;
    int64_t last;
    struct pair_map by_id;
    struct pair_map by_stack;
    struct arena arena;
};

void time_spent_deinit(struct time_spent *times);
/* NULL if it has no rows. */
struct timed_thread *timed_thread_find(const struct time_spent *times, int64_t pid, int64_t tid);
/* Adds a row that stands for `time`, and gives the activity that it belongs to. */
pk_error *activity_add(struct time_spent *times, const union cell *row, enum thread_state state,
                       const char *call, int64_t time, struct activity **out);
/* Has the processor fetch what activity_add will need for a row that has no call. */
void activity_prefetch(const struct time_spent *times, const union cell *row,
                       enum thread_state state);
/* After the last row: finds the activities' places. */
pk_error *activities_place(struct time_spent *times);

/* Such a stack is at most a mark, and another that says that it is incomplete. */
static inline bool activity_is_unseen(const struct activity *activity)
{
    return activity->state == THREAD_BLOCKED && !activity->call &&
           stack_depth(activity->stack) <= 2 && !activity->place.frame;
}

static inline bool thread_is_main(const struct timed_thread *thread)
{
    return thread->pid == thread->tid;
}

static inline double thread_running_time(const struct timed_thread *thread)
{
    return thread->times[THREAD_RUNNING] + thread->times[THREAD_IN_KERNEL];
}

/* What its shares are of. It is at least 1. */
double thread_lifetime(const struct time_spent *times, const struct timed_thread *thread);
/* That less its waits for a processor, so that a busy machine does not change what weighs most. */
double thread_own_time(const struct time_spent *times, const struct timed_thread *thread);

static inline double time_spent_duration(const struct time_spent *times)
{
    return MAX((double)times->last - (double)times->first, 1);
}
