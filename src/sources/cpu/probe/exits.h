/*
 * Finds the threads that wait for one that ends. Current kernels take a thread's perf events away
 * before it wakes them, so its tracepoint is not seen.
 */
#pragma once

#include "sources/cpu/probe/contexts.h"
#include "sources/cpu/probe/thread_times.h"

/* A zeroed one is ready to use. */
struct exits {
    ARRAY(struct account *) sleepers; /* each living thread that has left the processor */
};

void exits_deinit(struct exits *exits);
pk_error *exits_note_sleeper(struct exits *exits, struct account *account);
/* `parent` is the pid of the parent of its process. */
pk_error *exits_follow(struct exits *exits, struct contexts *contexts,
                       const struct perf_thread *ended, uint32_t parent, int64_t time);
