/* A named session's files: one that grows, one that keeps the newest events, or a numbered run. */
#pragma once

#include "record/control.h"
#include "record/tally.h"
#include "trace/pikes/output.h"

/* It must stay at one address. */
struct storage {
    const struct session_settings *settings;
    const struct preamble *preamble;
    struct output output;
    char path[PATH_MAX];
    /* On a name that files follow each other under, or on a numbered run. */
    struct file_claim claim;
    uint32_t number; /* of this file, in a numbered run */
    uint32_t files;
    size_t preamble_written;      /* chunks, in this file */
    bool is_full;                 /* for good */
    struct loss_tally unreported; /* what could not be written, until the file has said so */
    uint64_t unsaved;             /* events, ever */
    uint64_t dropped;             /* events that were taken out of a circular file */
    int64_t last_time;
    pk_error *problem; /* the first */
};

/* The file has no name until storage_place. Call storage_deinit regardless. */
pk_error *storage_init(struct storage *store, const struct session_settings *settings,
                       const struct preamble *preamble);
void storage_deinit(struct storage *store);
pk_error *storage_place(struct storage *store);

/* A session in memory can save what it holds under its file's name, ahead of its end. */
pk_error *storage_place_snapshot(struct storage *store, struct output *snapshot);

/*
 * For chunks that are not in the preamble. One that cannot be written is counted and the next is
 * tried afresh, since a full disk may get room again.
 */
pk_error *storage_put(struct storage *store, const struct chunk *chunk);
/* A failure is left in store->problem. */
void storage_finish(struct storage *store, int64_t end_time);
