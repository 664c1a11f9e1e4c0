/* The rows that some files of a dataset already hold, known by their time and their thread. */
#pragma once

#include "output/parquet/reading.h"

struct row_key {
    int64_t time;
    int64_t pid;
    int64_t tid;
};

/* Of one table on one day. Start it zeroed. */
struct stored_rows {
    ARRAY(struct parquet_reading *) files;
    ARRAY(struct stored_group) groups;
    int64_t last_time;
    bool is_out_of_order;
};

void stored_rows_deinit(struct stored_rows *rows);
/* A file that is not there has no rows. The path must outlive `rows`. */
pk_error *stored_rows_add_file(struct stored_rows *rows, const char *path);
/* Each stored row is found once, so that equal rows beyond those are new. */
pk_error *stored_rows_take(struct stored_rows *rows, struct row_key key, bool *found);
