/*
 * Finishes stacks that go beyond the kernel's copy, which ends at 64 KB or at a page that was never
 * touched, and those that lead off a signal's own stack. The rest of the stack is read from the
 * running thread again and again. A sample is finished only if the readings before and after it
 * all unwind to the entry point through the same frames, and the thread has not lately been seen to
 * change those frames about as fast as it is read.
 */
#pragma once

#include "base/buffer.h"
#include "trace/perf/walk.h"

enum {
    DEEP_READINGS = 16
};

struct deep_reading {
    int64_t time;
    uint64_t address;
    struct buffer content;
};

struct deep_thread {
    uint32_t tid;
    uint64_t low; /* what has been missed lies between these */
    uint64_t high;
    int64_t last_need;
    size_t count;       /* of readings, ever */
    size_t last_change; /* the reading at which the outer frames last differed, or 0 */
    unsigned flickers;  /* changes that came soon after another */
    struct deep_reading readings[DEEP_READINGS];
};

/* That this reading's outer frames are not those of the one before. */
void deep_thread_note_change(struct deep_thread *thread, size_t reading);
bool deep_thread_is_doubted(const struct deep_thread *thread, size_t reading);

/* A zeroed one is ready to use. */
struct deep_stacks {
    ARRAY(struct deep_thread) threads;
    perf_stack before, after;
};

void deep_stacks_deinit(struct deep_stacks *deep);

/* As perf_walk_sample. */
pk_error *deep_stacks_walk(struct deep_stacks *deep, struct perf_walker *walker,
                           struct perf_process *process, const struct perf_record *sample,
                           perf_stack *out);
/* Reads the threads that have lately been in need. Call it often while there are any. */
pk_error *deep_stacks_read(struct deep_stacks *deep, int64_t now);
