/* Zeroed private memory that costs nothing until it is touched. */
#pragma once

#include "wire/atomic.h"

#include <stddef.h>

/* NULL on failure. */
void *pk_region_map(size_t size);
void pk_region_unmap(void *region, size_t size);
void *pk_region_install(void **place, size_t size);

/* The region that `pointer` is the type of, mapped at its first use and kept for good; or NULL. */
#define PK_REGION(pointer)    \
    (LOAD_ACQUIRE(&(pointer)) \
         ?: (__typeof__(pointer))pk_region_install((void **)&(pointer), sizeof *(pointer)))

/*
 * A large array that is mapped piece by piece, so that it takes only the addresses that it needs.
 * PK_PIECES(type, count, each) declares one; `each` is the number of items in a piece.
 */
#define PK_PIECES(type, count, each)  \
    struct {                          \
        struct {                      \
            type items[each];         \
        } * pieces[(count) / (each)]; \
    }

#define PK_PIECE_ITEMS(array) (sizeof(array).pieces[0]->items / sizeof(array).pieces[0]->items[0])
#define PK_PIECE_OF(array, index) (array).pieces[(index) / PK_PIECE_ITEMS(array)]

/* The item, whose piece must have been mapped. */
#define PK_ITEM(array, index) \
    (&LOAD_ACQUIRE(&PK_PIECE_OF(array, index))->items[(index) % PK_PIECE_ITEMS(array)])
/* The item, or NULL if its piece is not mapped yet. */
#define PK_ITEM_IF_MAPPED(array, index) \
    (LOAD_RELAXED(&PK_PIECE_OF(array, index)) ? PK_ITEM(array, index) : NULL)
/* The item, or NULL if its piece cannot be mapped. */
#define PK_ITEM_MAP(array, index) \
    (PK_REGION(PK_PIECE_OF(array, index)) ? PK_ITEM(array, index) : NULL)

/* Takes `count` units from *used, which never passes `limit`. False if there are too few. */
static inline bool pk_region_take(uint32_t *used, uint32_t count, uint32_t limit, uint32_t *first)
{
    do {
        *first = LOAD_RELAXED(used);
        if (*first > limit || count > limit - *first)
            return false;
    } while (!SWAP_IF(used, *first, *first + count));
    return true;
}
