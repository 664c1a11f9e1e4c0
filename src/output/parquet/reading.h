/* Reads back the integer columns of a file that output/parquet/file.h wrote. */
#pragma once

#include "base/array.h"
#include "base/buffer.h"
#include "base/cursor.h"

/* It holds the footer and no descriptor. Start it zeroed. */
struct parquet_reading {
    const char *path;
    struct buffer footer;
    uint64_t row_count;
    ARRAY(struct cursor) groups; /* at each RowGroup */
};

/* The path must outlive it. */
pk_error *parquet_reading_init(struct parquet_reading *file, const char *path);
void parquet_reading_deinit(struct parquet_reading *file);

/* The value from parquet_label, or no bytes. */
pk_error *parquet_read_label(const struct parquet_reading *file, const char *key,
                             struct bytes *out);
pk_error *parquet_read_bounds(const struct parquet_reading *file, size_t group, const char *column,
                              int64_t *least, int64_t *greatest);

typedef ARRAY(int64_t) parquet_numbers;

/* Replaces `out` with a number for each row of the group. A null is 0. */
pk_error *parquet_read_column(const struct parquet_reading *file, size_t group, const char *column,
                              parquet_numbers *out);
