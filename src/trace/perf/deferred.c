/* Keeps each distinct chain once, and finds it by its thread and cookie. */
#include "trace/perf/deferred.h"

/* Past this, the samples that wait for a chain are marked as incomplete. */
#define MOST_HELD ((size_t)512 << 20)

enum {
    ENTRY_SIZE = 64 /* about what a map takes for a key */
};

void perf_deferred_deinit(struct perf_deferred *deferred)
{
    map_deinit(&deferred->by_cookie);
    map_deinit(&deferred->by_content);
    arena_deinit(&deferred->arena);
}

pk_error *perf_deferred_add(struct perf_deferred *deferred, const struct perf_record *record)
{
    struct bytes chain = record->deferred.chain;
    if (!chain.size || deferred->size > MOST_HELD)
        return NULL;
    const struct bytes *kept = map_get(&deferred->by_content, chain);
    if (!kept) {
        TRY_ALLOC((chain.data = arena_copy(&deferred->arena, chain.data, chain.size)) &&
                  (kept = arena_copy(&deferred->arena, &chain, sizeof chain)) &&
                  map_put(&deferred->by_content, chain, kept));
        deferred->size += ENTRY_SIZE + 2 * chain.size;
    }
    const uint64_t key[] = {record->tid, record->deferred.cookie};
    deferred->size += ENTRY_SIZE;
    TRY_ALLOC(map_put(&deferred->by_cookie, MAP_KEY(key), kept));
    return NULL;
}

struct bytes perf_deferred_find(const struct perf_deferred *deferred, uint32_t tid, uint64_t cookie)
{
    const uint64_t key[] = {tid == PERF_OUTSIDE_ID ? 0 : tid, cookie};
    const struct bytes *found = deferred ? map_get(&deferred->by_cookie, MAP_KEY(key)) : NULL;
    return found ? *found : (struct bytes){0};
}
