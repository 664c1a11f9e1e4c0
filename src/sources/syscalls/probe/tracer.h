/* The recorder's threads that follow programs with ptrace, when their agents ask for that. */
#pragma once

#include "sources/syscalls/probe/tracee.h"
#include "sources/syscalls/wire/shared.h"

enum {
    MOST_TRACER_THREADS = 512
};

/* Zeroed and given its locks and its first three members, it is ready to use. */
struct tracer {
    struct tracing tracing;
    struct pk_syscalls_shared *shared;
    int segment;

    pthread_mutex_t lock; /* of the list of threads */
    pthread_t threads[MOST_TRACER_THREADS];
    size_t thread_count;
    unsigned idle_count;
    bool should_stop;
    uint32_t command, command_state; /* a request that no program can write to */
    int command_failure;
};

/* Follows the command, which has not made its exec yet. *failure is an errno, or 0. */
pk_error *tracer_start(struct tracer *tracer, pid_t command, int *failure);
/* Lets go of all programs. It may be called again. */
void tracer_stop(struct tracer *tracer);
