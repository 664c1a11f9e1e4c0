/* One column of one row group: its values, until they are encoded. */
#pragma once

#include "base/array.h"
#include "base/buffer.h"
#include "base/map.h"
#include "output/datum.h"

/* Rows that have one value, up to the next run's first. */
struct parquet_run {
    int64_t number; /* the value if the column ascends, and else its index in the dictionary */
    uint32_t first_row;
    bool is_null;
};

/* Start it zeroed but for `spec`. */
struct parquet_column {
    struct datum_column spec;
    ARRAY(struct parquet_run) runs;
    struct map indexes;   /* from 1 */
    struct buffer values; /* the dictionary; or if `is_plain`, each text that is not null */
    bool is_plain;        /* its texts hardly repeat. It must then be set for every row. */
    struct datum least, greatest;
    struct buffer least_text, greatest_text;
};

void parquet_column_deinit(struct parquet_column *column);
/* Makes it ready for the next row group. */
void parquet_column_clear(struct parquet_column *column);

/* From this row on, starting with row 0. A value of another type than the column's is null. */
pk_error *parquet_column_set(struct parquet_column *column, size_t row, const struct datum *value);

static inline size_t parquet_run_length(const struct parquet_column *column, size_t index,
                                        size_t row_count)
{
    const struct parquet_run *run = &column->runs.items[index];
    return (index + 1 < column->runs.count ? run[1].first_row : row_count) - run->first_row;
}

/* As the format stores it, without a text's size. */
static inline struct bytes parquet_bytes_of(const struct datum *value)
{
    return value->type == DATUM_TEXT ? value->text : bytes_of(&value->number, sizeof value->number);
}
