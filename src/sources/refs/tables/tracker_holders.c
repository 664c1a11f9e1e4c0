/* Keeps the holders that have an object now. Those that let go leave nothing behind. */
#include "sources/refs/tables/tracker_parts.h"

struct holder_index {
    struct pair_map by_key; /* (object, holder's address) → FIRST + the latest entry, or GONE */
    ARRAY(uint32_t) unused;
    size_t gone; /* keys that were set to GONE since the map was built */
};

enum {
    GONE = 1,
    FIRST = 2,
    GONE_LEAST = 4096
};

void holders_deinit(struct ref_tracker *tracker)
{
    ARRAY_DEINIT(&tracker->holders);
    pair_map_deinit(&tracker->drops);
    if (!tracker->holder_index)
        return;
    pair_map_deinit(&tracker->holder_index->by_key);
    ARRAY_DEINIT(&tracker->holder_index->unused);
    free(tracker->holder_index);
}

/* The map cannot remove a key, so it is built again once most of them are stale. */
static pk_error *shed_stale_keys(struct holder_index *index)
{
    if (index->gone < MAX(GONE_LEAST, index->by_key.count / 2))
        return NULL;
    CLEANUP(pair_map_deinit) struct pair_map old = index->by_key;
    index->by_key = (struct pair_map){0};
    index->gone = 0;
    for (size_t i = 0; i < old.capacity; i++) {
        const struct pair_entry *entry = &old.entries[i];
        if (entry->value >= FIRST)
            TRY_ALLOC(pair_map_put(&index->by_key, entry->first, entry->second, entry->value));
    }
    return NULL;
}

pk_error *holders_take(struct ref_tracker *tracker, struct ref_object *object,
                       const struct ref_record *record)
{
    if (!tracker->holder_index)
        TRY_ALLOC(tracker->holder_index = calloc(1, sizeof *tracker->holder_index));
    struct holder_index *index = tracker->holder_index;
    size_t at =
        index->unused.count ? index->unused.items[--index->unused.count] : tracker->holders.count;
    if (at == tracker->holders.count)
        TRY_ALLOC(ARRAY_PUSH(&tracker->holders, (struct ref_holder){0}));
    uint64_t known = pair_map_get(&index->by_key, (uintptr_t)object, record->holder);
    tracker->holders.items[at] =
        (struct ref_holder){object,
                            record->holder,
                            record->stack,
                            tracker->record_count,
                            record->value == REFS_PLACE_STATIC,
                            known >= FIRST ? (uint32_t)(known - FIRST + 1) : 0};
    TRY_ALLOC(pair_map_put(&index->by_key, (uintptr_t)object, record->holder, FIRST + at));
    return NULL;
}

pk_error *holders_drop(struct ref_tracker *tracker, struct ref_object *object,
                       const struct ref_record *record)
{
    struct holder_index *index = tracker->holder_index;
    uint64_t known = index ? pair_map_get(&index->by_key, (uintptr_t)object, record->holder) : 0;
    if (known < FIRST)
        return NULL;
    struct ref_holder *holder = &tracker->holders.items[known - FIRST];
    holder->object = NULL;
    index->gone += !holder->earlier;
    TRY_ALLOC(pair_map_put(&index->by_key, (uintptr_t)object, record->holder,
                           holder->earlier ? FIRST + holder->earlier - 1 : GONE));
    TRY_ALLOC(ARRAY_PUSH(&index->unused, (uint32_t)(known - FIRST)));
    if (record->stack)
        TRY_ALLOC(
            pair_map_put(&tracker->drops, (uintptr_t)holder->stack, 0, (uintptr_t)record->stack));
    return shed_stale_keys(index);
}
