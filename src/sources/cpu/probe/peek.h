/*
 * Copies the stacks of blocked threads from outside, where the kernel will not sample them as they
 * block. A copy is a sample with peek_layout. Its time is when the copying ended and its period is
 * how long that took, so it belongs to a wait only if the wait covers all of that.
 */
#pragma once

#include "base/buffer.h"
#include "record/perf/ring_reader.h"
#include "trace/perf/walk.h"

extern const struct perf_layout peek_layout;

struct sleeper {
    uint32_t pid;
    uint32_t tid;
    int64_t last_switch;
    bool is_blocked;
    bool is_listed;
};

struct peeker {
    struct record_maker maker;
    bool follows_switches; /* or else it copies only the threads that are noted before the start */
    bool takes_its_time;   /* it does not ask for short rounds, and so misses more brief waits */
    int64_t clock_offset;
    struct map sleepers;
    ARRAY(struct sleeper *) listed;
    size_t copies; /* in this round */
    struct buffer stack;
    struct arena arena;
};

void peeker_init(struct peeker *peeker, bool follows_switches, int64_t clock_offset);
void peeker_deinit(struct peeker *peeker);

/* Takes context switches, in any order. */
pk_error *peeker_note(struct peeker *peeker, uint32_t pid, uint32_t tid, int64_t time,
                      bool is_blocked);

/* Replaces *out. */
pk_error *peek_walk(struct perf_walker *walker, struct perf_process *process,
                    const struct perf_record *copy, perf_stack *out);
