/* Writes what a reader holds in another tool's format. */
#pragma once

#include "query/table/scan.h"

struct export_job {
    struct reader *reader;
    struct row_selection selection;
    const struct table *table; /* NULL for all that the format can hold */
    const char *measure;       /* the aggregate that a profile weighs stacks by; or NULL */
    const char *path;
    const char *build; /* a label for a dataset's traces, or NULL */
    const struct warning_sink *warnings;
};

enum export_kind {
    EXPORT_EVENTS,
    EXPORT_PROFILE, /* one table's sums by stack, weighed by `measure` */
    EXPORT_TABLES,  /* rows, and the table `traces` with `build` */
};

struct export_format {
    const char *name;
    pk_error *(*write)(const struct export_job *job);
    enum export_kind kind;
    bool is_per_trace; /* it takes a job for each trace, and not one for all of them */
};

extern const struct export_format export_perfetto, export_pprof, export_folded, export_speedscope,
    export_parquet, export_sqlite, export_pikes;

/*
 * Has `add` put the job's table in the scan, or else each table in turn. It passes over those for
 * which `add` gives a usage error, as it does if a filter names a column of another table.
 */
pk_error *export_each_table(const struct export_job *job,
                            pk_error *(*add)(void *context, const struct table *table),
                            void *context);

/* For an output that is valid but has no rows. `table` is the one that was taken, or NULL. */
void export_warn_of_no_rows(const struct export_job *job, const struct table *table);
