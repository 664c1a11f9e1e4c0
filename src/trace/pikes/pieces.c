/* A piece has two places in the table, so that two frequent ones cannot push each other out. */
#include "trace/pikes/pieces.h"

/* `size` is from 1 to LONGEST_SHARED_PIECE. Sets the key's `first`, `last` and `size`. */
static uint64_t hash_piece(const uint8_t *from, size_t size, struct known_piece *key)
{
    key->size = (uint32_t)size;
    if (size >= 8) {
        key->first = load_u64(from);
        key->last = load_u64(from + size - 8);
    } else if (size >= 4) {
        key->first = load_u32(from);
        key->last = load_u32(from + size - 4);
    } else {
        key->first = (uint64_t)from[0] << 8 | from[size / 2];
        key->last = from[size - 1];
    }
    uint64_t hash = piece_mix(0, key->first);
    for (size_t at = 8; at + 8 < size; at += 8)
        hash = piece_mix(hash, load_u64(from + at));
    return piece_mix(hash, key->last);
}

static ALWAYS_INLINE bool is_same(const struct known_piece *entry, const struct known_piece *key,
                                  const struct buffer *store, const uint8_t *from)
{
    return entry->first == key->first && entry->last == key->last && entry->size == key->size &&
           (key->size <= 16 ||
            (!store->failed && memcmp(store->data + entry->offset, from, key->size) == 0));
}

uint64_t piece_find_or_add(struct piece_table *table, struct buffer *store, const uint8_t *from,
                           size_t size)
{
    if (LIKELY(size <= LONGEST_SHARED_PIECE)) {
        struct known_piece key = {.offset = (uint32_t)store->size, .number = 2 * table->count + 1};
        size_t slot = hash_piece(from, size, &key) >> (64 - PIECE_TABLE_BITS);
        struct known_piece *entry = &table->entries[slot], *older = &table->entries[slot ^ 1];
        if (is_same(entry, &key, store, from))
            return entry->number;
        if (is_same(older, &key, store, from))
            return older->number;
        if (entry->size)
            *older = *entry;
        *entry = key;
    }
    table->count++;
    buffer_append(store, from, size);
    return 2 * size;
}
