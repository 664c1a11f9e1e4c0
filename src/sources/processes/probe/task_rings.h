/* The kernel's records of each fork, exec and exit among a process and its descendants. */
#pragma once

#include "base/array.h"
#include "record/perf/ring.h"

#include <sys/types.h>

struct task_record {
    uint32_t type; /* PERF_RECORD_FORK, EXIT or LOST, or COMM for an exec */
    int64_t time;  /* CLOCK_BOOTTIME */
    uint32_t pid;
    uint32_t parent_pid;
    uint32_t parent_tid;
    char name[16];
};

/* It must stay at one address. A zeroed one has no rings. */
struct task_rings {
    ARRAY(struct ring) rings; /* each is readable as soon as it has a record */
    ARRAY(int) events;
    struct perf_layout layout;
    int64_t clock_offset;
    ARRAY(struct task_record) records;
};

/* These two leave it with no rings if perf events are refused. */
void task_rings_init(struct task_rings *tasks);
void task_rings_follow(struct task_rings *tasks, pid_t pid);
void task_rings_deinit(struct task_rings *tasks);

/* Replaces `records` with the new ones, oldest first. */
pk_error *task_rings_read(struct task_rings *tasks);
