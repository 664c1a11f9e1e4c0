/*
 * Each thread's processor time in each block of samples. A block that falls in one column of a
 * picture is then not unpacked, so the work follows the picture's width and not the trace's size.
 */
#pragma once

#include "base/error.h"
#include "viewer/store/block.h"

struct cpu_summer;
struct store;

struct owner_sum {
    uint32_t owner;
    uint32_t rows; /* that are not idle */
    double weight;
};

struct block_sums {
    int64_t longest; /* of the weights */
    size_t count;
    const struct owner_sum *owners;
};

/* Room for summing the store's blocks. Free it. NULL if memory ran out. */
struct cpu_summer *cpu_summer_create(const struct store *store);
/* Leaves out the rows for which `skipped` is not 0. */
pk_error *cpu_summer_sum(struct cpu_summer *summer, const struct block *block,
                         const int64_t *skipped, struct arena *arena, struct block_sums *out);

/* Sets store->cpu_sums. */
pk_error *cpu_sums_make(struct store *store);
