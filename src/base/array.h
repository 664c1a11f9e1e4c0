/* Growing arrays of any element type, on the heap. */
#pragma once

#include <stdbool.h>
#include <stdlib.h>

#define ARRAY(type)                                           \
    struct {                                                  \
        type *items; /* NOLINT(bugprone-macro-parentheses) */ \
        size_t count;                                         \
        size_t capacity;                                      \
    }

bool array_grow(void *address_of_items, size_t *capacity, size_t needed, size_t item_size);

/* Makes room for `needed` items in all; false if memory ran out. New room is zeroed. */
#define ARRAY_RESERVE(array, needed)  \
    ((needed) <= (array)->capacity || \
     array_grow(&(array)->items, &(array)->capacity, (needed), sizeof *(array)->items))

/* Appends a value; false if memory ran out. */
#define ARRAY_PUSH(array, ...)                   \
    (ARRAY_RESERVE(array, (array)->count + 1) && \
     ((array)->items[(array)->count] = (__VA_ARGS__), (array)->count++, true))

#define ARRAY_SORT(array, compare)                                                           \
    ((array)->count ? qsort((array)->items, (array)->count, sizeof *(array)->items, compare) \
                    : (void)0)

#define ARRAY_DEINIT(array) \
    (free((array)->items), (array)->items = NULL, (array)->count = (array)->capacity = 0)

static inline void array_free(void *array)
{
    free(*(void **)array);
}

/* Frees an array when it leaves its scope. */
#define AUTO_ARRAY __attribute__((cleanup(array_free)))
