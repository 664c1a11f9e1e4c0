/* One column of one row group: collects values, and encodes them as pages with their metadata. */
#pragma once

#include "base/array.h"
#include "base/buffer.h"
#include "base/map.h"
#include "output/datum.h"

enum {
    DELTA_BLOCK = 128,
    DELTA_MINIBLOCK = 32,
};

/* Start it zeroed but for `spec`. */
struct parquet_column {
    struct datum_column spec;
    size_t row_count;
    struct buffer presence; /* a bit for each row that is not null */
    ARRAY(int64_t) numbers; /* for each of those: the value if it ascends, else its index */
    struct map indexes;     /* from 1 */
    struct buffer dictionary;
    struct datum least, greatest;
    struct buffer least_text, greatest_text;
};

/* Leaves it ready for the next row group. */
void parquet_column_deinit(struct parquet_column *column);

/* A value of another type than the column's is null. */
pk_error *parquet_column_add(struct parquet_column *column, struct datum value);

/* Appends the pages, which will start at `offset` in the file, and a ColumnChunk about them. */
pk_error *parquet_column_encode(const struct parquet_column *column, uint64_t offset,
                                struct buffer *pages, struct buffer *metadata);
/* Appends its SchemaElement. */
void parquet_column_describe(const struct datum_column *spec, struct buffer *out);
