/*
 * Finds the strings that a chunk already has. Most strings in a trace are a few names over and
 * over, and a number for each is far cheaper to compress and to read than its bytes.
 */
#pragma once

#include "base/buffer.h"

enum {
    PIECE_TABLE_BITS = 11,
    LONGEST_SHARED_PIECE = 1024
};

struct known_piece {
    uint64_t first; /* with `last` and `size`, the whole of a piece of up to 16 bytes */
    uint64_t last;
    uint32_t size;
    uint32_t offset;
    uint32_t number; /* for a column */
};

/* A cache: a piece that it has forgotten is only stored again. */
struct piece_table {
    struct known_piece *entries; /* 1 << PIECE_TABLE_BITS of them, zeroed for each chunk */
    uint32_t count;
};

/* Mixes in a word. The table takes the top bits. */
static ALWAYS_INLINE uint64_t piece_mix(uint64_t hash, uint64_t word)
{
    return (hash ^ hash >> 32 ^ word) * 0x9e3779b97f4a7c15;
}

/* piece_enter, without its short cuts. */
uint64_t piece_find_or_add(struct piece_table *table, struct buffer *store, const uint8_t *from,
                           size_t size);

/* Returns the number for the piece's column, and appends its bytes to `store` if they are new. */
static ALWAYS_INLINE uint64_t piece_enter(struct piece_table *table, struct buffer *store,
                                          const uint8_t *from, size_t size)
{
    if (size - 8 <= 8) {
        uint64_t first = load_u64(from), last = load_u64(from + size - 8);
        const struct known_piece *entry =
            &table->entries[piece_mix(piece_mix(0, first), last) >> (64 - PIECE_TABLE_BITS)];
        if (LIKELY(entry->first == first && entry->last == last && entry->size == size))
            return entry->number;
    }
    return size ? piece_find_or_add(table, store, from, size) : 0;
}
