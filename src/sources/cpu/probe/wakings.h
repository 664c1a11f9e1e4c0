/* Makes Wake events of the samples of the kernel's tracepoint sched_waking. */
#pragma once

#include "record/perf/tracefs.h"
#include "sources/cpu/probe/thread_times.h"

/* A zeroed one has no tracepoint. */
struct wakings {
    struct tracepoint_field woken;
    bool is_system_wide;
    struct map outsiders; /* threads that are not recorded, by id */
    struct arena arena;
};

/* Leaves `woken.id` 0 if the tracepoint cannot be used. */
void wakings_init(struct wakings *wakings, bool is_system_wide);
void wakings_deinit(struct wakings *wakings);

/* `stack` is room to work in. */
pk_error *wakings_follow(struct wakings *wakings, struct perf_walker *walker,
                         const struct perf_record *sample, struct event_queue *queue,
                         perf_stack *stack);
