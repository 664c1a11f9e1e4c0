/* One of several runs of a command, each in a process group of its own and with no output. */
#pragma once

#include "record/processes.h"
#include "sources/verifier/probe/segment.h"

#include <signal.h>

struct trial {
    struct segment segment;
    struct processes processes;
    pid_t pid;        /* 0 if it is not running */
    int64_t deadline; /* CLOCK_MONOTONIC */
    int64_t patience; /* nanoseconds, for processes that outlive the command */
    int64_t ended_at; /* when the command was seen to have ended, or 0 */
    bool is_overdue;
    bool has_survivors; /* that outlasted the patience */
    int status;         /* once it has ended: its exit status, */
    int ended_by;       /* or the signal */
};

/* Standard input, as the first run reads it and as the others are given it again. */
struct replay {
    int saved;    /* a file, or -1 for no input */
    off_t offset; /* where the input starts in it */
    int first;    /* a pipe for the first run, or -1 if that reads the file too */
    pid_t copier; /* from standard input to both; or 0 */
};

/* Call replay_deinit regardless. */
pk_error *replay_init(struct replay *replay);
/* The first run has ended, so what it did not read is not needed. */
void replay_stop_copying(struct replay *replay);
void replay_deinit(struct replay *replay);

/* The segment is ready. `mask` is the signal mask that the command starts with. */
pk_error *trial_start(struct trial *trial, char *const *command, const struct replay *replay,
                      const sigset_t *mask, struct writer *writer);
/* Whether it has ended. Past its deadline it gets SIGABRT, which shows where it is, and then
 * SIGKILL. */
pk_error *trial_poll(struct trial *trial, bool *has_ended);
/* Ends what is left of it. */
void trial_deinit(struct trial *trial);
