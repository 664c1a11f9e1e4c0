/* Hands every table, the frames of its stacks and the list of traces to a store of typed rows. */
#pragma once

#include "output/formats/export.h"
#include "output/relation.h"

/* It lasts until rows_export returns. */
struct stored_table {
    const char *name;
    const struct datum_column *columns;
    size_t column_count;
    size_t index; /* below STORED_TABLES */
};

enum {
    STORED_FRAMES = SCAN_MAX_TABLES,
    STORED_TRACES,
    STORED_TABLES
};

struct row_store {
    /* Each part gets the frames of its own stacks. NULL if there is only part 0. */
    pk_error *(*choose_part)(struct row_store *store, int64_t time, size_t *part);
    /*
     * The row has room for one more value. Those without a bit in `changed` are as in the table's
     * row before, which was of the same part.
     */
    pk_error *(*put)(struct row_store *store, size_t part, const struct stored_table *table,
                     struct datum *row, uint64_t changed);
    /* After the last row. */
    pk_error *(*finish)(struct row_store *store);
};

pk_error *rows_export(const struct export_job *job, struct row_store *store);
