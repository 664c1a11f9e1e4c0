/*
 * The memory that blocks have had since a process was joined. Whatever is there now and is no live
 * block is free, so it holds no roots. Of the rest of a joined process's heap, nothing is known.
 */
#pragma once

#include "base/ranges.h"

/* A zeroed one is empty. */
struct freed_memory {
    range_set ranges; /* in any order, from `sorted` on */
    size_t sorted;
    struct range recent[256]; /* most blocks are at an address that was freed a moment ago */
};

/* These two are false if memory ran out. */
bool freed_add(struct freed_memory *freed, struct range range);
bool freed_remove_from(struct freed_memory *freed, range_set *set);
