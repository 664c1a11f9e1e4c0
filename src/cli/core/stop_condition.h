/* --stop-when: reads a recording's events as they are stored, and ends it at the first match. */
#pragma once

#include "cli/core/command.h"
#include "query/table/scan.h"
#include "record/recorder.h"

/* Start it zeroed, and do not move it. */
struct stop_condition {
    struct trigger trigger;
    struct row_consumer consumer;
    const char *filter;
    struct scan *scan; /* NULL without the option */
    struct symbolizer_options symbols;
    int ends[2]; /* of a link, from the recorder to the thread */
    pthread_t thread;
    bool has_thread;
    uint64_t batches; /* that the thread has asked for */
    int64_t matched_at;
    pk_error *error; /* the thread's */
};

/* Sets the options' trigger if the option was given. Deinit it regardless, after the recorder. */
pk_error *stop_condition_init(struct stop_condition *stop, const struct arguments *arguments,
                              struct recorder_options *options);
void stop_condition_deinit(struct stop_condition *stop);

/* After the recorder has stopped: says whether anything matched. */
pk_error *stop_condition_finish(struct stop_condition *stop);
