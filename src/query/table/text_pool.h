/* Keeps one copy of each distinct text, so that equal pointers mean equal texts. */
#pragma once

#include "base/map.h"

enum {
    TEXT_POOL_RECENT = 256
};

/* A zeroed pool is ready to use. */
struct text_pool {
    struct map map;
    const char *recent[TEXT_POOL_RECENT];
};

static inline void text_pool_deinit(struct text_pool *pool)
{
    map_deinit(&pool->map);
}

/* These return NULL only when memory runs out. */
static inline const char *text_pool_add(struct text_pool *pool, struct bytes text)
{
    return text.size ? map_intern(&pool->map, text) : "";
}

/* Quicker for a text that tends to come with the same `hint`, as a thread's name with its id. */
static inline const char *text_pool_add_hinted(struct text_pool *pool, const char *text,
                                               uint32_t hint)
{
    const char **recent = &pool->recent[hint % TEXT_POOL_RECENT];
    if (UNLIKELY(!*recent || strcmp(*recent, text) != 0))
        *recent = text_pool_add(pool, bytes_of_string(text));
    return *recent;
}
