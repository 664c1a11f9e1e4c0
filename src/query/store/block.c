/* Packs and unpacks columns. Loops run over whole blocks, so that the compiler can widen them. */
#include "query/store/block.h"

#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define WIDE __attribute__((target_clones("avx2", "default")))
#else
#define WIDE
#endif

struct extent {
    int64_t least;
    int64_t most;
    uint64_t varying_bits;
};

WIDE static uint64_t varying_bits_of(const int64_t *values)
{
    uint64_t bits = 0;
    for (size_t i = 0; i < BLOCK_ROWS; i++)
        bits |= (uint64_t)(values[i] ^ values[0]);
    return bits;
}

WIDE static struct extent extent_of(const int64_t *values)
{
    struct extent extent = {values[0], values[0], varying_bits_of(values)};
    if (!extent.varying_bits)
        return extent;
    for (size_t i = 0; i < BLOCK_ROWS; i++) {
        extent.least = MIN(extent.least, values[i]);
        extent.most = MAX(extent.most, values[i]);
    }
    return extent;
}

#define DEFINE_WIDTH(bits)                                                                         \
    WIDE static void pack_##bits(void *restrict to, const int64_t *restrict from, uint64_t base,   \
                                 uint64_t shift)                                                   \
    {                                                                                              \
        for (size_t i = 0; i < BLOCK_ROWS; i++)                                                    \
            ((uint##bits##_t *)to)[i] = (uint##bits##_t)(((uint64_t)from[i] - base) >> shift);     \
    }                                                                                              \
    WIDE static void unpack_##bits(int64_t *restrict to, const void *restrict from, uint64_t base, \
                                   uint64_t shift)                                                 \
    {                                                                                              \
        for (size_t i = 0; i < BLOCK_ROWS; i++)                                                    \
            to[i] = (int64_t)(base + ((uint64_t)((const uint##bits##_t *)from)[i] << shift));      \
    }

DEFINE_WIDTH(8)
DEFINE_WIDTH(16)
DEFINE_WIDTH(32)
DEFINE_WIDTH(64)

static const struct {
    void (*pack)(void *restrict, const int64_t *restrict, uint64_t, uint64_t);
    void (*unpack)(int64_t *restrict, const void *restrict, uint64_t, uint64_t);
} by_width[] = {
    [1] = {pack_8, unpack_8},
    [2] = {pack_16, unpack_16},
    [4] = {pack_32, unpack_32},
    [8] = {pack_64, unpack_64},
};

union packed_numbers {
    uint16_t shorts[BLOCK_ROWS];
    uint32_t words[BLOCK_ROWS];
    uint64_t longs[BLOCK_ROWS];
};

static pk_error *pack_column(struct spill *spill, const int64_t *values, struct extent extent,
                             struct packed_column *out)
{
    out->base = extent.least;
    if (!extent.varying_bits)
        return NULL;
    out->shift = (uint8_t)__builtin_ctzll(extent.varying_bits);
    uint64_t most = ((uint64_t)extent.most - (uint64_t)extent.least) >> out->shift;
    out->width = most <= UINT8_MAX ? 1 : most <= UINT16_MAX ? 2 : most <= UINT32_MAX ? 4 : 8;
    union packed_numbers numbers;
    by_width[out->width].pack(&numbers, values, (uint64_t)out->base, out->shift);
    return spill_append(spill, bytes_of(&numbers, (size_t)BLOCK_ROWS * out->width));
}

pk_error *block_pack(struct arena *arena, struct spill *spill, int64_t (*values)[BLOCK_ROWS],
                     size_t column_count, size_t row_count, struct block **out)
{
    struct block *block = *out =
        arena_alloc(arena, 1, sizeof *block + column_count * sizeof *block->columns);
    TRY_ALLOC(block);
    *block = (struct block){.count = row_count, .spill = spill, .offset = spill_size(spill)};
    for (size_t column = 0; column < column_count; column++) {
        for (size_t i = row_count; i < BLOCK_ROWS; i++)
            values[column][i] = values[column][0];
        struct extent extent = extent_of(values[column]);
        block->columns[column].place = (uint32_t)(spill_size(spill) - block->offset);
        TRY(pack_column(spill, values[column], extent, &block->columns[column]));
        if (column == ROW_TIME) {
            block->first = extent.least;
            block->last = extent.most;
        } else if (column == ROW_DURATION &&
                   (extent.least == NO_NUMBER ||
                    __builtin_add_overflow(block->last, MAX(extent.most, 0), &block->last))) {
            block->last = INT64_MAX;
        }
    }
    return NULL;
}

pk_error *block_unpack(const struct block *block, size_t column, int64_t *out)
{
    const struct packed_column *packed = &block->columns[column];
    int64_t base = packed->base;
    if (!packed->width) {
        for (size_t i = 0; i < BLOCK_ROWS; i++)
            out[i] = base;
        return NULL;
    }
    union packed_numbers numbers;
    TRY(spill_read(block->spill, block->offset + packed->place, &numbers,
                   (size_t)BLOCK_ROWS * packed->width));
    by_width[packed->width].unpack(out, &numbers, (uint64_t)base, packed->shift);
    return NULL;
}
