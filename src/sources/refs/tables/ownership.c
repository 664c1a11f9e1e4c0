/* Gives each holder to the live object that its address lies in. */
#include "sources/refs/tables/ownership.h"

#include "base/search.h"

enum {
    GUESSED_SIZE = 256
};

void ownership_deinit(struct ownership *ownership)
{
    ARRAY_DEINIT(&ownership->live_objects);
    pair_map_deinit(&ownership->by_object);
    arena_deinit(&ownership->arena);
}

struct live_object *ownership_find(const struct ownership *ownership,
                                   const struct ref_object *object)
{
    return (void *)pair_map_get(&ownership->by_object, (uintptr_t)object, 0);
}

int64_t ref_profile_count(const struct ref_profile *profile, enum refs_operation operation)
{
    uint64_t count = 0;
    for (size_t i = 0; i < profile->count; i++)
        count += profile->tallies[i].operation == operation ? profile->tallies[i].count : 0;
    return (int64_t)count;
}

static int compare_orders(const void *a, const void *b)
{
    return COMPARE((*(const struct ref_holder *const *)a)->order,
                   (*(const struct ref_holder *const *)b)->order);
}

pk_error *ref_tracker_open_holders(const struct ref_tracker *tracker, struct arena *arena,
                                   const struct ref_holder ***out, size_t *count)
{
    TRY_ALLOC(*out = ARENA_NEW(arena, const struct ref_holder *, tracker->holders.count + 1));
    *count = 0;
    for (size_t i = 0; i < tracker->holders.count; i++) {
        if (tracker->holders.items[i].object)
            (*out)[(*count)++] = &tracker->holders.items[i];
    }
    qsort(*out, *count, sizeof(const struct ref_holder *), compare_orders);
    return NULL;
}

static int compare_place(const struct ref_object *object, uint32_t pid, uint64_t address)
{
    return object->pid != pid ? COMPARE(object->pid, pid) : COMPARE(object->address, address);
}

/* Of a base class and its derived one at one address, the larger comes last. */
static int compare_live_objects(const void *left, const void *right)
{
    const struct ref_object *a = ((const struct live_object *)left)->object;
    const struct ref_object *b = ((const struct live_object *)right)->object;
    int order = compare_place(a, b->pid, b->address);
    return order ? order : COMPARE(ref_object_size(a), ref_object_size(b));
}

static pk_error *list_live_objects(struct ownership *ownership, const struct ref_tracker *tracker)
{
    for (size_t i = 0; i < tracker->objects.count; i++) {
        const struct ref_object *object = tracker->objects.items[i];
        bool is_only_held = !object->has_calls && !object->is_destroyed &&
                            ref_profile_count(object->profile, REFS_TAKE) >
                                ref_profile_count(object->profile, REFS_DROP);
        if (ref_object_is_alive(object) || is_only_held)
            TRY_ALLOC(ARRAY_PUSH(&ownership->live_objects, (struct live_object){object}));
    }
    ARRAY_SORT(&ownership->live_objects, compare_live_objects);
    for (size_t i = 0; i < ownership->live_objects.count; i++) {
        struct live_object *live = &ownership->live_objects.items[i];
        TRY_ALLOC(pair_map_put(&ownership->by_object, (uintptr_t)live->object, 0, (uintptr_t)live));
    }
    return NULL;
}

static struct hold locate(const struct ownership *ownership, const struct ref_holder *holder)
{
    size_t low = COUNT_LEADING(i, ownership->live_objects.count,
                               compare_place(ownership->live_objects.items[i].object,
                                             holder->object->pid, holder->address) <= 0);
    struct live_object *owner = low ? &ownership->live_objects.items[low - 1] : NULL;
    if (!owner || holder->is_static || owner->object->pid != holder->object->pid)
        return (struct hold){holder};
    uint64_t size = ref_object_size(owner->object);
    bool is_inside = holder->address - owner->object->address < (size ? size : GUESSED_SIZE);
    return (struct hold){holder, is_inside ? owner : NULL, is_inside && !size};
}

/* A holder that was moved as plain memory lets go at another address, and one may forget unseen. */
static pk_error *make_room_for_holds(struct ownership *ownership, struct live_object *live)
{
    const struct ref_object *object = live->object;
    int64_t open = (int64_t)live->hold_count;
    live->by_holder =
        !object->has_calls || (open <= ref_object_count(object) &&
                               open == ref_profile_count(object->profile, REFS_TAKE) -
                                           ref_profile_count(object->profile, REFS_DROP));
    live->is_kept = ref_profile_count(object->profile, REFS_KEEP) > 0;
    TRY_ALLOC(live->holds = ARENA_NEW(&ownership->arena, struct hold, live->hold_count));
    live->hold_count = 0;
    return NULL;
}

static pk_error *list_holds(struct ownership *ownership, const struct ref_tracker *tracker)
{
    const struct ref_holder **holders;
    size_t count;
    TRY(ref_tracker_open_holders(tracker, &ownership->arena, &holders, &count));
    for (size_t i = 0; i < count; i++) {
        struct live_object *held = ownership_find(ownership, holders[i]->object);
        if (held)
            held->hold_count++;
    }
    for (size_t i = 0; i < ownership->live_objects.count; i++)
        TRY(make_room_for_holds(ownership, &ownership->live_objects.items[i]));
    while (count--) {
        struct live_object *held = ownership_find(ownership, holders[count]->object);
        if (held && held->by_holder) {
            held->holds[held->hold_count++] = locate(ownership, holders[count]);
            held->is_kept |= holders[count]->is_static;
        }
    }
    return NULL;
}

pk_error *ownership_init(struct ownership *ownership, const struct ref_tracker *tracker)
{
    TRY(list_live_objects(ownership, tracker));
    TRY(list_holds(ownership, tracker));
    return cycles_mark(ownership->live_objects.items, ownership->live_objects.count);
}
