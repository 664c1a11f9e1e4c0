/* Interns texts. */
#include "query/table/text_pool.h"

void text_pool_deinit(struct text_pool *pool)
{
    map_deinit(&pool->map);
    arena_deinit(&pool->arena);
}

const char *text_pool_add(struct text_pool *pool, struct bytes text)
{
    if (!text.size)
        return "";
    const char *kept = map_get(&pool->map, text);
    if (kept)
        return kept;
    kept = arena_copy(&pool->arena, text.data, text.size);
    return kept && map_put(&pool->map, text, kept) ? kept : NULL;
}
