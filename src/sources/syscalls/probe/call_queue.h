/* What the tracer's threads have seen, on its way to the recorder's thread. Any thread may post. */
#pragma once

#include "record/perf/stacks.h"
#include "record/recorder.h"
#include "sources/syscalls/wire/describe.h"
#include "wire/sandbox.h"

#include <pthread.h>

struct caller {
    uint32_t pid;
    uint32_t tid;
    char process_name[TASK_NAME_SIZE];
    char thread_name[TASK_NAME_SIZE];
};

/* Zeroed and given its lock, it is ready to use. */
struct call_queue {
    pthread_mutex_t lock;
    struct perf_tasks tasks;
    struct perf_walker walker;
    struct buffer stack_copy;
    ARRAY(struct queued_call *) calls;
    ARRAY(struct queued_note) notes;
    pk_error *error; /* the first of any thread */

    struct encoder_type *types[PK_SYSTEM_CALLS];
    struct stored_marks marks;
};

void call_queue_deinit(struct call_queue *queue);

/* The process is new, or runs a new program. */
void call_queue_forget_code(struct call_queue *queue, uint32_t pid);
/* Replaces *out with a stopped thread's stack. *has_new_code says that it has mapped some since. */
void call_queue_unwind(struct call_queue *queue, const struct caller *caller,
                       const struct pk_registers *registers, bool *has_new_code, perf_stack *out);

/* `end` is on CLOCK_BOOTTIME. */
void call_queue_post(struct call_queue *queue, const struct caller *caller, long number,
                     int64_t end, const struct pk_described_call *call, const perf_stack *stack);
/* Says that a program's calls are not followed. `reason` must last. */
void call_queue_note(struct call_queue *queue, uint32_t pid, const char *program,
                     const char *reason);
/* Takes over the error, if there is one. call_queue_write then gives it. */
void call_queue_fail(struct call_queue *queue, pk_error *error);

/* On the recorder's thread. */
pk_error *call_queue_write(struct call_queue *queue, struct recorder *recorder);
