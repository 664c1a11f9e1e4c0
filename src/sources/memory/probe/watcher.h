/* A thread that finds the recorded processes, and measures each at intervals and when it asks. */
#pragma once

#include "base/pair_map.h"
#include "record/probe.h"
#include "sources/memory/probe/measure.h"
#include "sources/memory/wire/requests.h"

#include <pthread.h>

/* Set the first members, and zero the rest. It must stay at one address. */
struct watcher {
    const struct probe_target *target;
    struct pk_measure_requests *requests;
    uint32_t command; /* its pid, or 0 */
    const char *cgroup;
    bool takes_children;
    bool counts_faults;
    bool is_brief; /* it reads no regions */

    pthread_t thread;
    bool is_running;
    bool should_stop;

    /* The thread's own, while it runs. */
    ARRAY(struct measured_process) processes;
    struct pair_map known; /* by pid: its place in `processes`, or what else it is */
    uint64_t rounds;
    struct event_batch made;

    pthread_mutex_t lock; /* for the rest */
    struct event_batch ready;
    pk_error *error;
};

pk_error *watcher_start(struct watcher *watcher);
/* Waits for a last measurement of each process. */
void watcher_stop(struct watcher *watcher);
void watcher_deinit(struct watcher *watcher);

/* Swaps the events so far with an empty batch. */
pk_error *watcher_take(struct watcher *watcher, struct event_batch *out);
