/*
 * The one pass from a reader's events to tables' rows. Reports, SQL, the exports and the viewer's
 * store all take their rows from it. Each table runs once, however many of them want it.
 */
#pragma once

#include "query/table/pipeline.h"
#include "query/table/text_pool.h"
#include "trace/reader.h"

enum {
    SCAN_MAX_TABLES = 64
};

/* Which rows are wanted. */
struct row_selection {
    struct time_range range;
    const char *const *filters; /* as for --where */
    size_t filter_count;
};

struct scanned_table {
    struct row_sink sink;
    const struct table *table;
    void *state;
    bool has_rows; /* before any filter */
    ARRAY(struct pipeline *) pipelines;
    ARRAY(struct pipeline *) region_pipelines; /* those that keep what is inside its rows */
    struct scan *scan;
    void *context; /* for whoever has replaced sink.emit */
};

struct scanned_type {
    const struct event_type *type; /* NULL until an event has it */
    uint64_t tables;               /* a bit for each that wants it */
};

/* Start it zeroed, and do not move it. Rows' texts last as long as it does. */
struct scan {
    /* Only the first table that has rows is wanted: the later ones stop when it gets one. */
    bool wants_first_only;
    bool waits_for_match;    /* with that, a table's rows count only once one passes its filters */
    bool keeps_reader_range; /* as for a live session, whose range says when to stop */
    bool wants_pause;        /* a consumer sets it, to have scan_read return after this event */
    bool has_ended;

    struct reader *reader;
    struct scanned_table tables[SCAN_MAX_TABLES];
    size_t table_count;
    uint64_t stopped;                 /* a bit for each table */
    ARRAY(struct scanned_type) types; /* by index */
    ARRAY(struct own_pipeline *) own_pipelines;
    struct text_pool texts;
    struct thread_names recent_names[RECENT_NAMES];
};

void scan_deinit(struct scan *scan);

/* The pipeline stays the caller's. */
pk_error *scan_add_pipeline(struct scan *scan, struct pipeline *pipeline);
/*
 * Gives it the table's rows one by one, filtered but not grouped. A filter that names what the
 * table lacks is a usage error, and leaves the scan as it was.
 */
pk_error *scan_add_consumer(struct scan *scan, const struct table *table,
                            const struct row_selection *selection, struct row_consumer *consumer);
/* Runs the table. To get its rows just as it sends them, replace the sink's `emit`. */
pk_error *scan_add_table(struct scan *scan, const struct table *table, struct scanned_table **out);

/* The reader must not have given an event yet. Only views need an axis; it may be NULL. */
pk_error *scan_begin(struct scan *scan, struct reader *reader, struct time_range range,
                     const struct time_axis *axis);
/* Reads until a pause or the end. The reader's watch shows the progress, and may interrupt it. */
pk_error *scan_read(struct scan *scan);
/* Both, with no axis. */
pk_error *scan_run(struct scan *scan, struct reader *reader, struct time_range range);

/* NULL if it does not run that table. */
const struct scanned_table *scan_table(const struct scan *scan, const struct table *table);
