/*
 * A block lies in one cache line of the first table that had room there, and each table is four
 * times the one before. So no entry ever moves. Counts by hash turn most frees away at once.
 */
#include "sources/heap/agent/noted.h"

#include "agent/allocator/sampled.h"
#include "runtime/region.h"
#include "wire/hash.h"

#include <string.h>

enum {
    TABLES = 10,
    FIRST_LINES = 256,
    LINE_ENTRIES = 8,
    FLAG_SHIFT = 62,
};

/* They are regions, in which a scan for leaks sees no pointers. */
static uint64_t *tables[TABLES];

static size_t lines_of(unsigned table)
{
    return (size_t)FIRST_LINES << 2 * table;
}

static size_t size_of(unsigned table)
{
    return lines_of(table) * LINE_ENTRIES * sizeof(uint64_t);
}

static uint64_t *line_of(uint64_t *entries, unsigned table, const void *block)
{
    return entries + (pk_hash_word(table, (uintptr_t)block) >> 32) % lines_of(table) * LINE_ENTRIES;
}

static NOINLINE uint64_t *find(const void *block)
{
    uint64_t *entries;
    for (unsigned table = 0; table < TABLES && (entries = LOAD_ACQUIRE(&tables[table])); table++) {
        uint64_t *line = line_of(entries, table, block);
        for (uint64_t *entry = line; entry < line + LINE_ENTRIES; entry++) {
            if (LOAD_RELAXED(entry) % BIT(FLAG_SHIFT) == (uintptr_t)block)
                return entry;
        }
    }
    return NULL;
}

bool pk_noted_add(const void *block, unsigned flags)
{
    for (unsigned table = 0; table < TABLES; table++) {
        uint64_t *entries = LOAD_ACQUIRE(&tables[table])
                                ?: pk_region_install((void **)&tables[table], size_of(table));
        if (!entries)
            break;
        uint64_t *line = line_of(entries, table, block);
        for (uint64_t *entry = line; entry < line + LINE_ENTRIES; entry++) {
            if (!LOAD_RELAXED(entry) &&
                SWAP_IF(entry, 0, (uintptr_t)block | (uint64_t)flags << FLAG_SHIFT)) {
                ADD(pk_sampled_count_of(block), 1);
                return true;
            }
        }
    }
    return false;
}

/* The program orders the calls on one block, as it must for the allocator. */
unsigned pk_noted_remove(const void *block)
{
    uint64_t *entry = LOAD_RELAXED(pk_sampled_count_of(block)) ? find(block) : NULL;
    unsigned flags = entry ? (unsigned)(EXCHANGE(entry, 0) >> FLAG_SHIFT) : 0;
    if (flags)
        ADD(pk_sampled_count_of(block), UINT16_MAX);
    return flags;
}

bool pk_noted_has(const void *block)
{
    return UNLIKELY(LOAD_RELAXED(pk_sampled_count_of(block))) && find(block);
}

void pk_noted_clear(void)
{
    for (unsigned table = 0; table < TABLES && tables[table]; table++)
        memset(tables[table], 0, size_of(table));
    if (*tables)
        memset(pk_sampled.counts, 0, sizeof pk_sampled.counts);
}
