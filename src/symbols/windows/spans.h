/* Sorted arrays of things that each cover a range of relative virtual addresses (RVAs). */
#pragma once

#include "base/array.h"
#include "base/macros.h"
#include "base/search.h"

#include <stdint.h>
#include <string.h>

/* The first member of each item. */
struct span {
    uint32_t start;
    uint32_t size;
};

struct named_span {
    struct span span;
    const char *name;
};

typedef ARRAY(struct named_span) named_spans;

static inline bool span_holds(struct span span, uint32_t address)
{
    return address >= span.start && address - span.start < span.size;
}

/* By start; of those with one start, the longest is last and so is the one found. */
static inline int span_compare(const void *a, const void *b)
{
    const struct span *left = a, *right = b;
    return left->start != right->start ? COMPARE(left->start, right->start)
                                       : COMPARE(left->size, right->size);
}

/* Of the names of one span, the first in the alphabet is the one found. */
static inline int named_span_compare(const void *a, const void *b)
{
    const struct named_span *left = a, *right = b;
    int order = span_compare(a, b);
    return order ? order : strcmp(right->name, left->name);
}

static inline void *span_before(void *items, size_t count, size_t item_size, uint32_t address)
{
    size_t low = COUNT_LEADING(
        i, count, ((const struct span *)((char *)items + i * item_size))->start <= address);
    return low ? (char *)items + (low - 1) * item_size : NULL;
}

static inline void *span_if_holding(void *item, uint32_t address)
{
    return item && span_holds(*(const struct span *)item, address) ? item : NULL;
}

/* The last item that starts at or before the address, or NULL. */
#define SPAN_BEFORE(array, address)                                          \
    ((__typeof__((array)->items))span_before((array)->items, (array)->count, \
                                             sizeof *(array)->items, address))
/* The same if it also holds the address. */
#define SPAN_AT(array, address) \
    ((__typeof__((array)->items))span_if_holding(SPAN_BEFORE(array, address), address))
