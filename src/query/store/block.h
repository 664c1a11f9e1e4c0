/* A few thousand rows, kept as columns that are no wider than their values need. */
#pragma once

#include "base/arena.h"
#include "base/spill.h"
#include "query/table/column.h"

enum {
    BLOCK_ROWS = 2048
};

/* Row i has base + (its stored number << shift). */
struct packed_column {
    int64_t base;
    uint32_t place; /* of its numbers, from the block's offset */
    uint8_t width;  /* in bytes: 0, 1, 2, 4 or 8 */
    uint8_t shift;
};

struct block {
    int64_t first; /* the earliest time in it */
    int64_t last;  /* the latest time, or end of a duration */
    size_t count;
    const struct spill *spill;
    uint64_t offset; /* in the spill */
    struct packed_column columns[];
};

/* `values` has a column after another. Their numbers go to the spill, and the rest to the arena. */
pk_error *block_pack(struct arena *arena, struct spill *spill, int64_t (*values)[BLOCK_ROWS],
                     size_t column_count, size_t row_count, struct block **out);
/* `out` has room for BLOCK_ROWS. Any number of threads may call it once the spill is complete. */
pk_error *block_unpack(const struct block *block, size_t column, int64_t *out);
