/* The perf events of one recording, and their rings. */
#pragma once

#include "base/array.h"
#include "base/pair_map.h"
#include "record/perf/ring.h"

#include <sys/types.h>

/* Each has a ring of its own on each processor, so that a flood in one costs the others nothing. */
enum feed {
    FEED_TASKS,    /* threads, names, mappings and context switches */
    FEED_CLOCK,    /* samples of running threads */
    FEED_SWITCHES, /* the stacks that threads leave the processor with */
    FEED_WAKINGS,  /* the stacks that threads are woken from; its times are on CLOCK_MONOTONIC */
    FEEDS
};

enum {
    FAULTS_PER_SAMPLE = 251
};

struct sampled_event {
    const char *name; /* for errors: "--counter page-faults" */
    struct perf_event_attr attributes;
    bool copies_no_stack;
    const char *filter; /* of a tracepoint, or NULL. It only saves work: a kernel may refuse it. */
};

struct counter_options {
    uint64_t period; /* nanoseconds between samples, or 0 for none */
    bool wants_waits;
    uint64_t waking_id; /* of the tracepoint sched_waking, or 0; it is cleared if that is refused */
    bool is_system_wide;
    bool starts_at_exec;
    /* FEED_CLOCK then samples these instead of the clock, and all times are on CLOCK_MONOTONIC. */
    const struct sampled_event *events;
    size_t event_count;
    bool is_bounded; /* their samples cannot come faster than `period`, so a small ring will do */
};

struct counter {
    int fd;
    enum feed feed;
    const struct sampled_event *sampled; /* or NULL */
};

/* It must stay at one address. A zeroed one may be given to counters_deinit. */
struct counters {
    struct counter_options options;
    bool sees_kernel;
    bool counts_losses; /* the kernel says what was lost even if no record follows */
    struct perf_event_attr attributes[FEEDS];
    struct perf_layout layouts[FEEDS];
    size_t ring_sizes[FEEDS]; /* 0 if the feed is not used, or shares the clock's rings */
    ARRAY(uint32_t) cpus;
    ARRAY(struct ring) rings;
    ARRAY(struct counter) events;
    /*
     * From an id to 1 more than the index in the options' events. Without those, it has the events
     * that sample page faults, into the clock's rings, if the kernel is not seen.
     */
    struct pair_map sampled_ids;
};

/* Finds what the kernel permits, and maps the rings. An error means no perf events at all. */
pk_error *counters_init(struct counters *counters, const struct counter_options *options);
void counters_deinit(struct counters *counters);

/* Also counts the threads and processes that it starts from now on. errnum is ESRCH if it is gone.
 */
pk_error *counters_add_thread(struct counters *counters, pid_t tid);
/* `cgroup` is an open folder, or -1 for every process. */
pk_error *counters_add_system(struct counters *counters, int cgroup);
/* Whether a sample of FEED_CLOCK stands for page faults instead of time. */
bool counters_is_fault(const struct counters *counters, const struct perf_record *sample);
/* Which of the options' events a sample is of. False if none. */
bool counters_find_event(const struct counters *counters, const struct perf_record *sample,
                         size_t *out);
/* How often that one has happened. */
uint64_t counters_read(const struct counters *counters, size_t event);
/* The nanoseconds in which samples can fill a ring. */
int64_t counters_fill_time(const struct counters *counters);
void counters_stop(const struct counters *counters);
/* Records that did not fit, ever; 0 where the kernel does not say. */
uint64_t counters_lost(const struct counters *counters, enum feed feed);
