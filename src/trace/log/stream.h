/* Reads a channel's log, or one file of it, as a trace. */
#pragma once

#include "trace/log/places.h"
#include "trace/open.h"

extern const struct trace_format log_format;

struct log_request {
    const char *name;   /* for messages */
    const char *folder; /* the channel's */
    uid_t user;         /* whose entries; LOG_ANY_USER for all that the caller may read */
    bool only_new;
    /* If set, the log is followed, and this is called whenever all of it has been delivered. */
    pk_error *(*wait)(void *context, bool *stop);
    void *context;
};

/* For reader_options.open, with a struct log_request. */
pk_error *log_open(struct stream_sink *sink, const void *request);
