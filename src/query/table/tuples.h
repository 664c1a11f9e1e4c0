/*
 * A hash table whose entries are a fixed number of 64-bit words, stored in place: first one that is
 * never 0 in a used entry, then the key, then anything else.
 */
#pragma once

#include "base/macros.h"
#include "query/table/column.h"

/* Zeroed and given `key_words` and `entry_words`, it is ready to use. */
struct tuples {
    size_t key_words;
    size_t entry_words;
    union cell *entries;
    size_t count;
    size_t capacity; /* 0 or a power of two */
};

void tuples_deinit(struct tuples *tuples);
bool tuples_grow(struct tuples *tuples);

/* Makes room for `extra` new entries, which may move them all. False if memory ran out. */
static inline bool tuples_reserve(struct tuples *tuples, size_t extra)
{
    while (UNLIKELY((tuples->count + extra) * 8 > tuples->capacity * 5)) {
        if (!tuples_grow(tuples))
            return false;
    }
    return true;
}

static inline uint64_t tuples_mix(uint64_t hash, uint64_t word)
{
    return ((hash << 23 | hash >> 41) + word) * UINT64_C(0x9e3779b97f4a7c15);
}

static inline uint64_t tuples_hash(const union cell *key, size_t words)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < words; i++)
        hash = tuples_mix(hash, key[i].bits);
    return hash;
}

static inline size_t tuples_home(const struct tuples *tuples, uint64_t hash)
{
    return (size_t)(((unsigned __int128)tuples_mix(hash, 0) * tuples->capacity) >> 64);
}

static inline union cell *tuples_at(const struct tuples *tuples, size_t index)
{
    return tuples->entries + index * tuples->entry_words;
}

/*
 * Searches from `index`, the key's home, after tuples_reserve. A new entry is zeros but for its
 * key, and the caller must set its first word. `words` is key_words, which a caller may know to be
 * constant.
 */
static ALWAYS_INLINE union cell *tuples_probe(struct tuples *tuples, const union cell *key,
                                              size_t words, size_t index)
{
    for (;; index = (index + 1) & (tuples->capacity - 1)) {
        union cell *entry = tuples_at(tuples, index);
        if (UNLIKELY(!entry->bits)) {
            for (size_t i = 0; i < words; i++)
                entry[1 + i] = key[i];
            tuples->count++;
            return entry;
        }
        uint64_t difference = 0;
#pragma GCC unroll 8
        for (size_t i = 0; i < words; i++)
            difference |= entry[1 + i].bits ^ key[i].bits;
        if (LIKELY(!difference))
            return entry;
    }
}

/* All of those steps. NULL if memory ran out. */
static inline union cell *tuples_get(struct tuples *tuples, const union cell *key)
{
    if (!tuples_reserve(tuples, 1))
        return NULL;
    size_t home = tuples_home(tuples, tuples_hash(key, tuples->key_words));
    return tuples_probe(tuples, key, tuples->key_words, home);
}
