/* Turns a recording's perf records into events with whole stacks, on a thread of its own. */
#pragma once

#include "record/perf/ordered_reader.h"
#include "record/pool.h"
#include "sources/cpu/probe/call_reader.h"
#include "sources/cpu/probe/contexts.h"
#include "sources/cpu/probe/exits.h"
#include "sources/cpu/probe/peek.h"
#include "sources/cpu/probe/thread_times.h"
#include "sources/cpu/probe/wakings.h"

/* A zeroed one may be given to profiler_deinit. It must stay at one address. */
struct profiler {
    struct counters counters;
    struct ordered_reader reader;
    struct peeker peeker;
    struct call_reader calls;
    int64_t clock_offset;    /* our CLOCK_BOOTTIME, less that of the records */
    const struct pool *pool; /* it is rung when events should not wait for the next pass */

    /* The reader's thread's own, while it runs. */
    struct perf_tasks tasks;
    struct perf_walker walker;
    struct buffer deep_stack;
    int64_t next_deep_read;
    struct thread_times times;
    struct wakings wakings;
    struct exits exits;
    struct contexts contexts;
    size_t modules_published;
    perf_stack stack;
    struct event_queue made;
    uint64_t lost[FEEDS]; /* as far as records have told */
    int64_t last_doubt;   /* when mappings may last have been lost, or 0 */
    bool was_throttled;
    int64_t end_time; /* set before the ring reader is stopped */

    pthread_mutex_t lock; /* for the rest */
    struct event_queue ready;
};

/* Add the targets to its counters, and then start it. */
pk_error *profiler_init(struct profiler *profiler, const struct counter_options *options);
void profiler_deinit(struct profiler *profiler);

/* Has a command's programs tell the stacks of their calls, for a kernel that may not be seen. */
pk_error *profiler_follow_calls(struct profiler *profiler, const struct probe_target *target);
/* For a thread that was there before it was counted, at `time` on the records' clock. */
pk_error *profiler_adopt(struct profiler *profiler, uint32_t pid, uint32_t tid, int64_t time);
pk_error *profiler_start(struct profiler *profiler);
/* Swaps the events made so far with the empty *out. */
pk_error *profiler_take(struct profiler *profiler, struct event_queue *out);
/* Waits until every record has been made into events. */
void profiler_stop(struct profiler *profiler);

int64_t profiler_now(const struct profiler *profiler);
