/* Which samples have the selected function on their stack. What is learned serves the next zoom. */
#pragma once

#include "viewer/store/store.h"

/* Start it zeroed. One caller at a time. */
struct marks {
    const struct store *store;
    const char *function;
    ARRAY(uint8_t) by_stack;
    struct block_sums *sums; /* by block of the table cpu; without `owners` until asked for */
    struct cpu_summer *summer;
    struct arena arena;
};

void marks_deinit(struct marks *marks);
/* Forgets what it knew, unless that was of the same function. */
pk_error *marks_choose(struct marks *marks, const struct store *store, const char *function);

/* Sets skipped[ROW] to 1 for the rows of a block of samples that are idle or lack the function. */
pk_error *marks_find_skipped(struct marks *marks, const struct block *block, int64_t *skipped);
/* The sums of the other rows, for the block of that index. */
pk_error *marks_sums(struct marks *marks, size_t index, const struct block_sums **out);
