/* Runs a command once to find the stacks that can fail, and then once with each of them failing. */
#pragma once

#include "sources/verifier/probe/segment.h"

enum {
    EACH_FAILURE_MOST_JOBS = 256
};

struct each_failure {
    char *const *command;
    const struct pk_verifier_settings *settings;
    struct reproduction reproduction;
    size_t jobs;
    int64_t time_limit; /* of each run; 0 derives it from the first */
    struct warning_sink notes;

    /* The results. */
    int status; /* of the run in which nothing failed */
    size_t sites;
    size_t runs; /* fewer than the sites after an interrupt */
    size_t passed;
};

/* Writes a trace of the first run, and of each other that had a finding which the first had not. */
pk_error *each_failure_run(struct each_failure *each, const char *path);
