/* A cause is the time that the threads of one program spend on one thing in one function. */
#pragma once

#include "query/summary/threads.h"

struct cause {
    const char *kind;
    struct activity **activities; /* by thread */
    size_t count;
    double time;
    double kernel_time;

    /* Of the threads that spend much of their time on it. The others are left out. */
    size_t threads;
    size_t processes;
    bool are_all_main;
    double lifetime;
    double own_time;
    double running_time;
    double unseen;
    double coverage; /* of the recording, from 0 to 1, had no thread waited for a processor */
    double weight;   /* the same, times how much it holds up the program */
};

/* A zeroed one is ready to use. */
struct causes {
    ARRAY(struct cause) list; /* the longest first */
    activity_list activities; /* the caller adds to it before causes_group */
};

void causes_deinit(struct causes *causes);
/* Groups the activities. With `keeps_all`, no thread is left out for having little of a cause. */
pk_error *causes_group(struct causes *causes, const struct time_spent *times, bool keeps_all);
/* Of all activities of one kind. */
pk_error *causes_of_kind(struct causes *causes, const struct time_spent *times, const char *kind);
/* Of all of one thread's activities that have a kind, but for its waits for a processor. */
pk_error *causes_of_thread(struct causes *causes, const struct time_spent *times,
                           const struct timed_thread *thread);

/* The activity whose key has the most time, which goes in *time. NULL if all keys are 0. */
pk_error *cause_heaviest(const struct cause *cause, uint64_t (*key)(const struct activity *),
                         const struct activity **out, double *time);

/* Whether it takes enough of its threads' time, and of the recording, to be worth a sentence. */
bool cause_is_large(const struct cause *cause);
