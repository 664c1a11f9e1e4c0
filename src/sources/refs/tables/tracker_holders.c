/* Keeps the holders that have an object now. Those that let go leave nothing behind. */
#include "sources/refs/tables/tracker.h"

/* In holder_numbers, an entry is FIRST + its index. */
enum {
    GONE = 1,
    FIRST = 2,
    GONE_LEAST = 4096
};

/* The map cannot remove a key, so it is built again once most of them are stale. */
static pk_error *shed_stale_keys(struct ref_tracker *tracker)
{
    if (tracker->gone_holders < MAX(GONE_LEAST, tracker->holder_numbers.count / 2))
        return NULL;
    CLEANUP(pair_map_deinit) struct pair_map old = tracker->holder_numbers;
    tracker->holder_numbers = (struct pair_map){0};
    tracker->gone_holders = 0;
    for (size_t i = 0; i < old.capacity; i++) {
        const struct pair_entry *entry = &old.entries[i];
        if (entry->value >= FIRST)
            TRY_ALLOC(
                pair_map_put(&tracker->holder_numbers, entry->first, entry->second, entry->value));
    }
    return NULL;
}

pk_error *holders_take(struct ref_tracker *tracker, struct ref_object *object,
                       const struct ref_record *record)
{
    size_t at = tracker->unused_holders.count
                    ? tracker->unused_holders.items[--tracker->unused_holders.count]
                    : tracker->holders.count;
    if (at == tracker->holders.count)
        TRY_ALLOC(ARRAY_PUSH(&tracker->holders, (struct ref_holder){0}));
    uint64_t known = pair_map_get(&tracker->holder_numbers, (uintptr_t)object, record->holder);
    tracker->holders.items[at] =
        (struct ref_holder){object,
                            record->holder,
                            record->stack,
                            tracker->record_count,
                            record->value == REFS_PLACE_STATIC,
                            known >= FIRST ? (uint32_t)(known - FIRST + 1) : 0};
    TRY_ALLOC(
        pair_map_put(&tracker->holder_numbers, (uintptr_t)object, record->holder, FIRST + at));
    return NULL;
}

pk_error *holders_drop(struct ref_tracker *tracker, struct ref_object *object,
                       const struct ref_record *record)
{
    uint64_t known = pair_map_get(&tracker->holder_numbers, (uintptr_t)object, record->holder);
    if (known < FIRST)
        return NULL;
    struct ref_holder *holder = &tracker->holders.items[known - FIRST];
    holder->object = NULL;
    tracker->gone_holders += !holder->earlier;
    TRY_ALLOC(pair_map_put(&tracker->holder_numbers, (uintptr_t)object, record->holder,
                           holder->earlier ? FIRST + holder->earlier - 1 : GONE));
    TRY_ALLOC(ARRAY_PUSH(&tracker->unused_holders, (uint32_t)(known - FIRST)));
    if (record->stack)
        TRY_ALLOC(
            pair_map_put(&tracker->drops, (uintptr_t)holder->stack, 0, (uintptr_t)record->stack));
    return shed_stale_keys(tracker);
}
