/* Writes the recorder's own heap events: a process's live blocks, and what could not be observed.
 */
#pragma once

#include "record/recorder.h"
#include "sources/heap/probe/peak.h"

/* Start it zeroed, with a recorder. */
struct scan_writer {
    struct recorder *recorder;
    struct encoder_type *types[PK_HEAP_EVENTS];
    struct buffer payload;
    range_set spans; /* of time, that hold its events */
    int64_t last_time;
    struct origin last_origin;
    uint32_t window; /* the SIZE of --heap=SIZE, or 0 */
    struct pk_heap_resident largest;
};

void scan_writer_deinit(struct scan_writer *writer);

/* Later than every event so far. */
int64_t scan_writer_now(const struct scan_writer *writer);
/* Likewise, but before the events that are still to be read, so a replay has the same order. */
int64_t scan_writer_drained(const struct scan_writer *writer);
/* `unsorted_because` is NULL if the blocks have verdicts. All the events have one time. */
pk_error *scan_writer_put(struct scan_writer *writer, const struct heap_process *process,
                          int64_t time, enum pk_scan_moment moment, const char *unsorted_because);
/* After the last: writes the peak, unless that is NULL, and tells readers where they all are. */
pk_error *scan_writer_finish(struct scan_writer *writer, const struct heap_peak *peak);
