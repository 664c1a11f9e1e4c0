/* The traces in a dataset that hold events of the same recordings as one that is being added. */
#pragma once

#include "base/file_claim.h"
#include "output/parquet/file.h"
#include "trace/lineage.h"

struct stored_trace {
    const char *host; /* its folder, such as "host=web-1" */
    const char *file; /* its name in each table */
    int64_t start;
    int64_t end;
    int64_t lost;
    uint64_t written;     /* its own events and losses, whichever trace stores them; or 0 */
    uint64_t merged_lost; /* if it has several parts: the losses of those that are shared */
    bool shares_losses;   /* it is a copy of the same part */
    bool was_overwritten; /* so its losses may be another copy's events */
};

/* Start it zeroed. */
struct dataset_copies {
    ARRAY(struct stored_trace) traces;
    bool has_later_state; /* under the new trace's own name */
    lineage parts;        /* of the new trace */
    struct file_claim claim;
    struct arena arena;
};

struct new_trace {
    const struct trace_summary *summary;
    const char *host; /* as in stored_trace */
    const char *file;
};

#define UNKNOWN_HOST "unknown"

/* Until dataset_copies_deinit, other exports of the same recording wait. */
pk_error *dataset_copies_find(struct dataset_copies *copies, const char *dataset,
                              const struct new_trace *trace, const struct warning_sink *warnings);
void dataset_copies_deinit(struct dataset_copies *copies);

/* Puts in the new trace's file of `traces` what a later export needs to know of it. */
pk_error *dataset_copies_label(struct dataset_copies *copies, const struct trace_summary *trace,
                               uint64_t written, struct parquet_file *file);
