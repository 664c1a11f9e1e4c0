/* Measures one process from outside, and queues the events that say what has changed. */
#pragma once

#include "base/buffer.h"
#include "sources/memory/probe/regions.h"

enum {
    PROCESS_NAME_SIZE = 16
};

struct queued_event {
    enum pk_memory_event id; /* 0 for the news that the process's mappings cannot be read */
    int64_t time;            /* CLOCK_BOOTTIME */
    uint32_t pid;
    char name[PROCESS_NAME_SIZE];
    size_t payload_size;
};

/* The payloads lie one after another. A zeroed one is empty. */
struct event_batch {
    ARRAY(struct queued_event) events;
    struct buffer payloads;
};

void event_batch_deinit(struct event_batch *batch);

/* Start it zeroed, with a pid. */
struct measured_process {
    uint32_t pid;
    bool counts_faults;
    bool is_brief;    /* its regions are not read */
    bool was_running; /* before the recording, so its earlier faults do not count */

    uint32_t own_pid; /* in its own namespace, as its events have it; 0 until it is first read */
    char name[PROCESS_NAME_SIZE];
    bool has_ended;
    bool is_unreadable;
    int64_t last_time; /* of its events, or 0 */
    uint64_t highest;  /* of its measurements */
    uint64_t sizes[4]; /* which change when its regions do */
    uint64_t faults[2];
    struct measured_regions regions;
};

enum measuring {
    MEASURE_NOW,
    MEASURE_IF_PEAK,
    MEASURE_LAST,
};

void measured_process_deinit(struct measured_process *process);
/* Sets has_ended if the process is gone, and after MEASURE_LAST. */
pk_error *process_measure(struct measured_process *process, enum measuring measuring,
                          struct event_batch *out);

struct process_stat {
    char state;
    uint32_t parent;
    bool is_fork;       /* it has executed no program of its own */
    uint64_t faults[2]; /* minor and major */
};

/* False if the process is gone. */
bool process_read_stat(uint32_t pid, struct process_stat *out);
