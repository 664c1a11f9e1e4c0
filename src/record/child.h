/* Runs the recorded command, which keeps our terminal and gets the signals that are sent to us. */
#pragma once

#include "record/environment.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/types.h>

/* Signals are per process, so there is one child at a time. */
struct child {
    pid_t pid;
    bool has_ended;
    int status;       /* as a shell gives it: the exit status, or 128 plus the signal */
    int ended_by;     /* the signal, or 0 */
    bool has_orphans; /* descendants that outlived their parents, as of child_poll */
    void (*collected)(void *context, pid_t pid, int status, const struct rusage *usage);
};

struct child_options {
    char *const *command;
    const struct environment *environment;
    /* Called in a signal handler whenever there may be news. */
    void (*wake)(void *context);
    /* Called while the child waits to call exec. After an error it never does. It may be NULL. */
    pk_error *(*attach)(void *context, pid_t pid);
    /* Called in the child just before exec. It sets errno if it fails, and may be NULL. */
    bool (*prepare)(void *context);
    /* Called by child_poll for the command and for each orphan. `status` is as from wait. */
    void (*collected)(void *context, pid_t pid, int status, const struct rusage *usage);
    void *context;
};

/* Only starts the command, with no signal handling. After an error it has been collected. */
pk_error *child_spawn(const struct child_options *options, pid_t *pid);

pk_error *child_start(struct child *child, const struct child_options *options);
/* Puts back the signal handling from before child_start. */
void child_deinit(struct child *child);

/* Collects the children that have ended, without waiting. */
void child_poll(struct child *child);
/* Whether a signal that asks us to end has come since the last call. */
bool child_take_interrupt(void);
/* When the last such signal came, on CLOCK_MONOTONIC, or 0. Any thread may ask. */
int64_t child_last_interrupt(void);

/* Waits at most until `deadline` on CLOCK_MONOTONIC, and says whether the command has ended. */
bool child_wait(struct child *child, int64_t deadline);
