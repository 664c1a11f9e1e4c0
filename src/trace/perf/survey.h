/* A first pass over a perf.data file, for what must be known before its first event. */
#pragma once

#include "trace/perf/deferred.h"
#include "trace/perf/header.h"

struct perf_trace {
    struct perf_file file;
    struct perf_header header;
    struct read_context *context;
    struct trace_summary *summary;
    struct trace_loss loss;
    struct perf_deferred deferred;
    uint64_t records; /* that can be read, perf's own included */
};

/* Fills in the header and the summary, and gives a weight to the events that are of time. */
pk_error *perf_survey(struct perf_trace *trace);
/* Reads one of the kernel's records, with the layout of its event. */
pk_error *perf_trace_read(const struct perf_trace *trace, struct cursor *in,
                          struct perf_record *record, struct perf_file_event **event);
