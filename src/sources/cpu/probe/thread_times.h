/*
 * Accounts for all of each thread's life, from its context switches. Time off the processor
 * becomes waits. Time on it that no sample stands for becomes samples too: the ticks that fell in a
 * kernel that may not be seen, and what is left over when the thread ends.
 */
#pragma once

#include "sources/cpu/probe/event_queue.h"

/* A thread's timer on one processor. */
struct timer_share {
    uint32_t cpu;
    uint64_t event_id; /* of its first sample; those of a second event are repeats */
    int64_t owed;      /* nanoseconds that it has run, less the weight of its samples */
};

struct hidden_tick {
    int64_t time;
    uint32_t cpu;
};

struct account {
    struct perf_thread *thread;
    enum {
        ACCOUNT_UNKNOWN,
        ACCOUNT_RUNNING,
        ACCOUNT_WAITING,
        ACCOUNT_CLOSED
    } state;
    int64_t since; /* when the wait began, or up to when running has been counted */
    uint32_t cpu;
    enum pk_wait_reason reason;
    bool has_started;
    ARRAY(struct timer_share) shares;
    ARRAY(struct hidden_tick) hidden; /* since the last sample */
    perf_stack sampled;               /* the last sample's stack */
    int64_t sampled_at;
    enum pk_cpu_context sampled_context;
    perf_stack leaving; /* the stack of the wait that is open, or is about to be */
    perf_stack reread;  /* more of that stack, from the thread's memory as it was at `reread_at` */
    int64_t reread_at;
};

/* Zeroed and given its first four members, it is ready to use. */
struct thread_times {
    struct event_queue *queue;
    int64_t period; /* 0 if there are no samples, or if they have no thread's own timer */
    bool wants_waits;
    bool sees_kernel;

    int64_t left_over; /* of threads that have ended, until it makes a sample */
    ARRAY(struct account *) accounts;
    ARRAY(int64_t) left_at; /* by processor: when a thread last left it */
    perf_stack scratch;
};

void thread_times_deinit(struct thread_times *times);
pk_error *thread_times_account(struct thread_times *times, struct perf_thread *thread,
                               struct account **out);

/* All of these come in time order. */
pk_error *thread_times_start(struct thread_times *times, struct account *account, int64_t time,
                             uint32_t cpu);
pk_error *thread_times_run(struct thread_times *times, struct account *account, int64_t time,
                           uint32_t cpu);
pk_error *thread_times_wait(struct thread_times *times, struct account *account, int64_t time,
                            uint32_t cpu, enum pk_wait_reason reason);
/* Takes over the content of *stack. A repeat is dropped. */
pk_error *thread_times_sample(struct thread_times *times, struct account *account,
                              uint64_t event_id, struct cpu_event sample, perf_stack *stack);
/* Ends a wait that is open, and settles what is owed. */
pk_error *thread_times_close(struct thread_times *times, struct account *account, int64_t time);
/* `count` records of that processor were lost, so what its threads did meanwhile is unknown. */
void thread_times_forget(struct thread_times *times, uint32_t cpu, uint64_t count);
