/*
 * Arrays that take addresses only as they fill. A table is made of parts, each as long as all those
 * before it, so an item never moves.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    PK_TABLE_PARTS = 24
};

struct pk_table_shape {
    uint32_t item_size;
    uint32_t first; /* how many items the first part holds; a power of two */
};

static inline unsigned pk_table_part_of(struct pk_table_shape shape, uint32_t index)
{
    return (unsigned)(__builtin_clz(shape.first - 1) - __builtin_clz(index | (shape.first - 1)));
}

/* In bytes, from the start of its part. */
static inline size_t pk_table_offset_of(struct pk_table_shape shape, uint32_t index)
{
    uint32_t start = (1u << (31 - __builtin_clz(index | (shape.first - 1)))) & -shape.first;
    return (size_t)(index - start) * shape.item_size;
}

/* The first index of the next part. */
static inline uint32_t pk_table_part_end(struct pk_table_shape shape, uint32_t index)
{
    return shape.first << pk_table_part_of(shape, index);
}

static inline size_t pk_table_part_size(struct pk_table_shape shape, unsigned part)
{
    return (size_t)shape.first * shape.item_size << (part - !!part);
}
