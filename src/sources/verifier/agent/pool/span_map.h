/* Finds the span at any address, without a lock: a tree of three levels with a slot for each 4 KB.
 */
#pragma once

#include "sources/verifier/agent/core.h"

#pragma GCC visibility push(hidden)

enum {
    ADDRESS_BITS = 48,
    MAP_UNIT_BITS = 12,
    MAP_LEVEL_BITS = 12,
    MAP_LEVEL_SIZE = 1 << MAP_LEVEL_BITS,
    SPAN_HINTS = 1 << 16,
    HUGE_PAGE = 2 << 20,
    MAP_WHOLE = 1, /* in the middle level: in place of a leaf, the span that would fill it */
};

extern uintptr_t *span_map[MAP_LEVEL_SIZE];
/* Every span lies between these, which only move apart. */
extern uintptr_t span_map_lowest, span_map_highest;

/* By the low bits of a page's number: the last span that was entered there, or NULL. */
extern struct span *span_hints[SPAN_HINTS];

/* False for most addresses on the main stack and in modules. */
static ALWAYS_INLINE bool span_may_hold(const void *address)
{
    return (uintptr_t)address < span_map_highest && (uintptr_t)address >= span_map_lowest;
}

/* Also finds a span by the guard page before its first slot. */
static ALWAYS_INLINE struct span *span_near(uintptr_t address)
{
    uintptr_t unit = address >> MAP_UNIT_BITS;
    uintptr_t *middle = address >> ADDRESS_BITS ? NULL : span_map[unit >> 2 * MAP_LEVEL_BITS];
    uintptr_t leaf = middle ? middle[(unit >> MAP_LEVEL_BITS) % MAP_LEVEL_SIZE] : 0;
    if (UNLIKELY(leaf & MAP_WHOLE))
        return (struct span *)(leaf - MAP_WHOLE);
    return leaf ? ((struct span **)leaf)[unit % MAP_LEVEL_SIZE] : NULL;
}

/* What the arenas share has a lock of its own, which is taken after theirs. The rest needs it. */
void spans_lock(void);
void spans_unlock(void);

/* So many bytes at a multiple of HUGE_PAGE, where the kernel is asked for such pages; or NULL. */
void *map_huge(size_t size);

/* Makes sure that so many bytes can be entered, wherever they lie. */
bool span_map_reserve(size_t size);
/* After span_map_reserve; or with NULL, of a range that was entered. */
void span_map_enter(uintptr_t start, size_t size, struct span *span);

/* Zeroed memory for what the allocator knows, away from the blocks. NULL if there is none. */
void *records_take(size_t size);
/* The same from huge pages, for a size of at most one of those. */
void *records_take_huge(size_t size);
void records_give_back(void *memory, size_t size);
/* Forgets what is unused, since the lists of it may be halfway through a change. */
void records_recover(void);

#pragma GCC visibility pop
