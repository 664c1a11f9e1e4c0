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

enum {
    MOST_HELD_WAITS = 64,
    MOST_CREDITS = 12,
};

struct held_wait {
    struct cpu_event event;
    perf_stack stack;
    bool is_own; /* the stack was taken during this wait, and is whole */
};

struct account {
    struct perf_thread *thread;
    enum {
        ACCOUNT_UNKNOWN,
        ACCOUNT_RUNNING,
        ACCOUNT_WAITING,
        ACCOUNT_CLOSED
    } state;
    int64_t since;      /* when the wait began, or up to when running has been counted */
    int64_t resumed_at; /* when the kernel last did work of pikes' for it, with interrupts off */
    int64_t leaving_at; /* the time of the sample that `leaving` is from */
    uint32_t cpu;
    enum pk_wait_reason reason;
    bool has_started;
    ARRAY(struct timer_share) shares;
    ARRAY(struct hidden_tick) hidden; /* that have no stack yet */
    size_t in_hooks;                  /* how many of them stand for samples in hooks */
    perf_stack sampled;               /* the last sample's stack */
    int64_t sampled_at;
    enum pk_cpu_context sampled_context;
    perf_stack leaving; /* the stack of the wait that is open, or is about to be */
    perf_stack reread;  /* more of that stack, from the thread's memory as it was at `reread_at` */
    int64_t reread_at;
    const char *call; /* that this wait is in, or NULL */
    uint64_t arguments[3];
    int64_t woken_at;
    bool is_sleeper; /* exits.h lists it */
    /* The threads that this wait is for and that have ended during it, and the last of them. */
    struct {
        size_t count;
        const struct perf_thread *thread;
        int64_t time;
    } awaited;

    ARRAY(struct held_wait) held; /* that have ended, and whose call may yet be told */
    int64_t calls_until;          /* the end of the last call that was told */
    perf_stack called;            /* its stack */
    int64_t ran_since_call;       /* up to the start of the last wait */
    int64_t in_calls;             /* running time in calls, until it makes a credit */
    /* A ring of the stacks of calls that have each earned a hidden tick. */
    perf_stack credits[MOST_CREDITS];
    size_t credits_made, credits_used;
    perf_stack faulting; /* the last sample of page faults */
    int64_t in_faults;   /* how much of the hidden time it may still be given */
};

/* Zeroed and given its first four members, it is ready to use. */
struct thread_times {
    struct event_queue *queue;
    int64_t period; /* 0 if there are no samples, or if they have no thread's own timer */
    bool wants_waits;
    bool sees_kernel;
    bool expects_calls;

    int64_t copy_ns;   /* how long the kernel has lately taken to sample a stack */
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
/* The kernel has sampled the running thread's stack, in time that is not the program's. */
pk_error *thread_times_copied(struct thread_times *times, struct account *account, int64_t time);
/*
 * A sample in the hooks around a call. It is given to the calls if they need it, since one that
 * was due in the kernel may come just after it, and is left out otherwise.
 */
pk_error *thread_times_hook(struct thread_times *times, struct account *account, int64_t time,
                            uint32_t cpu);
struct timed_call {
    int64_t start;
    int64_t end;
    int64_t brief_ns; /* if not 0, it stands for that much running in other calls too */
    long number;
    uint64_t argument; /* its first */
};

/* The thread's waits during the call get its stack, and so does its share of the hidden ticks. */
pk_error *thread_times_call(struct thread_times *times, struct account *account,
                            struct timed_call call, const perf_stack *stack);
/*
 * A sample of page faults that took at most `longest`. It gets hidden ticks that no call has
 * earned. They are left out if `stack` is NULL.
 */
pk_error *thread_times_fault(struct thread_times *times, struct account *account, int64_t time,
                             int64_t longest, const perf_stack *stack);
/* Ends a wait that is open, and settles what is owed. */
pk_error *thread_times_close(struct thread_times *times, struct account *account, int64_t time);
/* `count` records of that processor were lost, so what its threads did meanwhile is unknown. */
void thread_times_forget(struct thread_times *times, uint32_t cpu, uint64_t count);
