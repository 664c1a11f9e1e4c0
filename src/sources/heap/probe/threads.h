/*
 * Holds a process's threads still with ptrace, and reads their registers. Use it from a thread
 * that ends afterwards: only that lets go of one that was asked to stop and did not.
 */
#pragma once

#include "base/error.h"
#include "base/ranges.h"
#include "sources/heap/events.h"

#include <stdint.h>
#include <sys/types.h>

struct held_thread {
    pid_t tid;
    uint32_t own_tid; /* in its own pid namespace, as its events have it */
    bool is_stopped;
    bool is_waiting;      /* for the scan, of its own accord, and so not traced */
    int signal;           /* that it was about to get */
    uint64_t stack_start; /* its lowest address in use; 0 once it is gone */
    uint64_t thread_pointer;
    size_t word_count;
    uint64_t words[PK_HEAP_REGISTER_WORDS];
};

struct held_threads {
    pid_t pid;
    bool is_in_other_namespace;
    struct range libc;
    bool is_ending;   /* the process, which goes on only to exit */
    bool was_refused; /* ptrace */
    ARRAY(struct held_thread) all;
};

/* Any thread that has not ended, or 0. The first may end before the others. */
pid_t threads_any(pid_t pid);

/* The id by which we know one of the threads, or 0. */
pid_t threads_find(const struct held_threads *threads, uint32_t own_tid);

/* Stops all that are not yet stopped, also those that start meanwhile. */
pk_error *threads_stop(struct held_threads *threads);
/* Lets one, or with 0 all, run until the next threads_stop. */
void threads_continue(struct held_threads *threads, pid_t tid);
/* Lets them go. */
void threads_deinit(struct held_threads *threads);

/* For each processor: fills in a stopped thread's words, stack_start and thread_pointer. */
bool thread_read_registers(struct held_thread *thread, const struct held_threads *threads);
