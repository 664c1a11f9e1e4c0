/* Stops threads of a running process with ptrace, so that they notice nothing but the delay. */
#pragma once

#include "record/join/filters.h"
#include "record/join/holder.h"
#include "record/join/stub.h"

#include <errno.h>
#include <signal.h>
#include <sys/user.h>

enum held_state {
    HELD_NOT,
    HELD_ASKED,
    HELD_STOPPED,
    HELD_GONE,
};

struct held {
    pid_t tid;
    enum held_state state;
    int signal;        /* that it was about to get, or 0 */
    bool is_suspended; /* by job control */
    /* With which it goes on. */
    struct user_regs_struct registers;

    /* Of a wait that would start over with its whole timeout, or zeros. */
    int64_t asleep_since; /* CLOCK_MONOTONIC */
    uint64_t switches;
};

/* Only one holder may use it. */
struct hold {
    pid_t pid;
    const struct process_image *image;
    struct stub stub;
    struct filters filters;
    ARRAY(struct held *) threads;
};

/* For paths in /proc, which has nothing under the id of a first thread that has ended. */
pid_t hold_any_thread(pid_t pid);

/* Stops no thread yet, and fails if stopping one might harm it. Deinit it regardless. */
pk_error *hold_init(struct hold *hold, pid_t pid, const struct process_image *image);
/* Lets all threads go. */
void hold_deinit(struct hold *hold);

/* These two give an error whose errnum is EAGAIN if that takes more than `patience` ns. */
pk_error *hold_stop(struct hold *hold, struct held *thread, int64_t patience);
/* Also the threads that start meanwhile. */
pk_error *hold_stop_all(struct hold *hold, int64_t patience);

void hold_release(struct held *thread);
/* `kept` may be NULL. Returns whether any that was asked to stop has yet to do so. */
bool hold_release_all(struct hold *hold, const struct held *kept);

/* Waits for the next stop of a thread that is traced. False at the deadline, or if it has gone. */
bool hold_await(struct held *thread, int64_t deadline, siginfo_t *out);

/* Marks an error as one that may pass. */
static inline pk_error *not_now(const char *reason)
{
    return error_with_errnum(error_new("%s", reason), EAGAIN);
}
