/*
 * A thread that follows processes from outside, and so changes nothing in them. The kernel wakes it
 * at each fork, exec and exit. Where it may not, the thread looks for them in /proc.
 */
#pragma once

#include "base/buffer.h"
#include "base/pair_map.h"
#include "record/perf/procfs.h"
#include "sources/processes/probe/facts.h"
#include "sources/processes/probe/task_rings.h"

#include <poll.h>
#include <pthread.h>

/* It must stay at one address. A zeroed one may be given to follower_deinit. */
struct follower {
    struct task_rings tasks;
    pthread_t thread;
    bool is_running;
    bool had_thread;
    ARRAY(struct pollfd) descriptors; /* the first says that it should end */

    /* The thread's own, while it runs. */
    ARRAY(struct followed) all;
    struct pair_map positions; /* by pid: 1 more than its index, while it is there */
    fact_list found;
    struct buffer text;
    thread_list threads;

    pthread_mutex_t lock; /* for the rest */
    fact_list ready;
    int64_t settled;
    pk_error *error;
};

/* A child that waits to call exec. Its `tasks` should have been initialized. */
pk_error *follower_add_command(struct follower *follower, pid_t pid);
/* A process that is running. With `with_children`, also its descendants, present and future. */
pk_error *follower_add_running(struct follower *follower, uint32_t pid, bool with_children);
/* Where no thread can be had, follower_take does its work, since nobody asked for this source. */
pk_error *follower_start(struct follower *follower);
/* Takes a last look at each process. */
void follower_stop(struct follower *follower);
void follower_deinit(struct follower *follower);

/* Appends the new facts. All from before *settled, on CLOCK_BOOTTIME, have then been given. */
pk_error *follower_take(struct follower *follower, fact_list *out, int64_t *settled);
