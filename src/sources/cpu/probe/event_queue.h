/* Events of Pikes-Cpu, on their way from the thread that makes them to the trace's writer. */
#pragma once

#include "record/perf/stacks.h"
#include "sources/cpu/events.h"
#include "trace/pikes/writer.h"

struct cpu_event {
    enum pk_cpu_event id;
    int64_t time; /* on the kernel's CLOCK_BOOTTIME */
    uint32_t cpu;
    uint64_t nanoseconds; /* a weight, a duration, or the time within which a wake-up came */
    uint8_t detail;       /* a context, a reason, or a wake-up's flags */
    uint32_t woken_tid;
    const char *call;  /* of a wait: a name that lasts, or NULL */
    uint64_t argument; /* that call's first */
};

struct posted_event {
    struct cpu_event event;
    uint32_t pid;
    uint32_t tid;
    char thread_name[TASK_NAME_SIZE];
    char process_name[TASK_NAME_SIZE];
    size_t first_frame;
    size_t frame_count;
};

/* A zeroed one is ready to use. */
struct event_queue {
    ARRAY(struct posted_event) events;
    perf_stack frames;
    ARRAY(struct trace_loss) losses;
};

void event_queue_deinit(struct event_queue *queue);

/* `stack` may be NULL. */
pk_error *event_queue_post(struct event_queue *queue, const struct perf_thread *thread,
                           struct cpu_event event, const perf_stack *stack);
/* Empties `from` into `to`. */
pk_error *event_queue_move(struct event_queue *to, struct event_queue *from);

/* Zeroed and given its first three members, it is ready to use. */
struct event_queue_writer {
    struct writer *writer;
    int64_t time_offset; /* trace time, less the events' */
    struct encoder_type *types[PK_CPU_WAKE + 1];
    struct stored_marks marks;
};

/* Empties the queue. */
pk_error *event_queue_write(struct event_queue *queue, struct event_queue_writer *to);
