/* Sums an object's calls by stack. */
#include "sources/refs/tables/tracker.h"

#include <xxhash.h>

enum {
    SEARCH_LIMIT = 32 /* more tallies than this get an index */
};

struct open_profile {
    ARRAY(struct ref_tally) tallies;
    struct pair_map index; /* (stack, operation) → 1 + the tally's position */
};

void ref_profile_discard(struct ref_object *object)
{
    if (!object->open)
        return;
    ARRAY_DEINIT(&object->open->tallies);
    pair_map_deinit(&object->open->index);
    free(object->open);
    object->open = NULL;
}

static pk_error *append(struct open_profile *open, struct ref_tally tally)
{
    TRY_ALLOC(ARRAY_PUSH(&open->tallies, tally));
    while (open->tallies.count > SEARCH_LIMIT && open->index.count < open->tallies.count) {
        const struct ref_tally *next = &open->tallies.items[open->index.count];
        TRY_ALLOC(pair_map_put(&open->index, (uintptr_t)next->stack, next->operation,
                               open->index.count + 1));
    }
    return NULL;
}

static pk_error *reopen(struct ref_object *object)
{
    TRY_ALLOC(object->open = calloc(1, sizeof *object->open));
    for (size_t i = 0; object->profile && i < object->profile->count; i++)
        TRY(append(object->open, object->profile->tallies[i]));
    object->profile = NULL;
    return NULL;
}

/* Returns 1 + the tally's position, or 0. */
static size_t find(const struct open_profile *open, const struct ref_record *record)
{
    if (open->index.count)
        return pair_map_get(&open->index, (uintptr_t)record->stack, record->operation);
    size_t end = open->tallies.count;
    while (end && (open->tallies.items[end - 1].stack != record->stack ||
                   open->tallies.items[end - 1].operation != record->operation))
        end--;
    return end;
}

pk_error *ref_profile_add(struct ref_object *object, const struct ref_record *record, bool is_birth)
{
    if (!object->open)
        TRY(reopen(object));
    struct open_profile *open = object->open;
    size_t found = find(open, record);
    if (!found) {
        TRY(append(open, (struct ref_tally){record->stack, 0, record->operation, is_birth}));
        found = open->tallies.count;
    }
    struct ref_tally *tally = &open->tallies.items[found - 1];
    tally->count++;
    tally->horizon = (uint32_t)open->tallies.count;
    return NULL;
}

pk_error *ref_profile_close(struct ref_tracker *tracker, struct ref_object *object)
{
    static const struct ref_profile empty = {0};
    if (!object->open) {
        object->profile = object->profile ? object->profile : &empty;
        return NULL;
    }
    _Static_assert(sizeof(struct ref_tally) == 24, "it is hashed, so it has no padding");
    const struct ref_tally *tallies = object->open->tallies.items;
    size_t count = object->open->tallies.count;
    XXH128_hash_t hash = XXH3_128bits(tallies, count * sizeof *tallies);
    object->profile = (const void *)pair_map_get(&tracker->profiles, hash.low64, hash.high64);
    if (!object->profile) {
        struct ref_profile made = {arena_copy(&tracker->arena, tallies, count * sizeof *tallies),
                                   count};
        object->profile = arena_copy(&tracker->arena, &made, sizeof made);
        TRY_ALLOC(
            made.tallies && object->profile &&
            pair_map_put(&tracker->profiles, hash.low64, hash.high64, (uintptr_t)object->profile));
    }
    ref_profile_discard(object);
    return NULL;
}
