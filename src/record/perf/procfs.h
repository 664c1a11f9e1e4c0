/* What /proc says of processes that were there before the recording, as perf records. */
#pragma once

#include "base/buffer.h"
#include "trace/perf/walk.h"

typedef ARRAY(uint32_t) thread_list;

/* Replaces *out. It is empty if the process is gone. */
pk_error *procfs_threads(uint32_t pid, thread_list *out);
/*
 * Visits each thread once, also those that start meanwhile. An error whose errnum is ESRCH is
 * dropped, since that thread has ended.
 */
pk_error *procfs_each_thread(uint32_t pid,
                             pk_error *(*visit)(void *context, uint32_t pid, uint32_t tid),
                             void *context);
/* Whether it is neither running nor ready to run. */
bool procfs_is_blocked(uint32_t pid, uint32_t tid);

/* Tells `tasks` the names and mappings that the process has now. */
pk_error *procfs_describe(struct perf_tasks *tasks, struct perf_process *process);
/* Likewise for the kernel and its modules. */
pk_error *procfs_describe_kernel(struct perf_tasks *tasks);

/* Replaces *out with as much of the range as can be read from its start, which may be nothing. */
pk_error *procfs_read_memory(uint32_t tid, uint64_t address, size_t size, struct buffer *out);
struct stopping_place {
    uint64_t sp;
    uint64_t pc;
    long call;         /* its number, or -1 */
    uint64_t argument; /* its first */
};

/* Where a blocked thread entered the kernel. False if it is not blocked, or that is not told. */
bool procfs_stopping_place(uint32_t tid, struct stopping_place *out);

/* What the recorder's clock, "boottime" or "monotonic", has over the kernel's in a time namespace.
 */
int64_t procfs_clock_offset(const char *clock);
