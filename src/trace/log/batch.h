/* The entries that a look at some files of a log has found, delivered oldest first. */
#pragma once

#include "base/array.h"
#include "trace/stream.h"
#include "wire/log.h"

/* Its descriptors and path belong to the caller, and outlive the batch's entries. */
struct log_file {
    int fd;
    int folder; /* where its schemas are, or -1 */
    const char *path;
    bool stops_at_seal;
    bool is_sealed;
    uint64_t surveyed; /* bytes */
    uint64_t count;    /* of the entries in those, and of the losses that they report */
};

struct log_batch {
    struct read_context *context;
    struct trace_summary *summary;
    uint64_t gone[PK_LOG_FATES];
    ARRAY(struct log_piece *) pieces;
    struct merge merge; /* gives the entries */
    struct map schemas_sought;
};

void log_batch_deinit(struct log_batch *batch);
/* Forgets the entries that are left. */
void log_batch_clear(struct log_batch *batch);
/* Adds what the file has gained. An unfinished end is damage, unless more may follow. */
pk_error *log_batch_survey(struct log_batch *batch, struct log_file *file, bool may_grow);

/* Opens a regular file of a log's folder. -1 with errno set otherwise. */
int log_open_file(int folder, uint64_t number, const char *extension);
