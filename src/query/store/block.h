/* A few thousand rows, kept as columns that are no wider than their values need. */
#pragma once

#include "base/arena.h"
#include "query/table/column.h"

enum {
    BLOCK_ROWS = 2048
};

/* Row i has base + (data[i] << shift). */
struct packed_column {
    const void *data;
    int64_t base;
    uint8_t width; /* in bytes: 0, 1, 2, 4 or 8 */
    uint8_t shift;
};

struct block {
    int64_t first; /* the earliest time in it */
    int64_t last;  /* the latest time, or end of a duration */
    size_t count;
    struct packed_column columns[];
};

/* `values` has a column after another. NULL if memory ran out. */
struct block *block_pack(struct arena *arena, int64_t (*values)[BLOCK_ROWS], size_t column_count,
                         size_t row_count);
/* `out` has room for BLOCK_ROWS. */
void block_unpack(const struct block *block, size_t column, int64_t *out);
