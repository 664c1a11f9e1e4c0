/* A holder belongs to the live object that its address lies in. */
#include "sources/refs/tables/ownership.h"

#include "sources/refs/tables/cycles.h"

enum {
    GUESSED_SIZE = 256
};

void ownership_deinit(struct ownership *ownership)
{
    ARRAY_DEINIT(&ownership->survivors);
    pair_map_deinit(&ownership->by_object);
    arena_deinit(&ownership->arena);
}

struct live_object *ownership_find(const struct ownership *ownership, const struct ref_object *object)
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

pk_error *ref_ledger_open_holders(const struct ref_ledger *ledger, struct arena *arena,
                                  const struct ref_holder ***out, size_t *count)
{
    TRY_ALLOC(*out = ARENA_NEW(arena, const struct ref_holder *, ledger->holders.count + 1));
    *count = 0;
    for (size_t i = 0; i < ledger->holders.count; i++) {
        if (ledger->holders.items[i].object)
            (*out)[(*count)++] = &ledger->holders.items[i];
    }
    qsort(*out, *count, sizeof(const struct ref_holder *), compare_orders);
    return NULL;
}

static int compare_place(const struct ref_object *object, uint32_t pid, uint64_t address)
{
    return object->pid != pid ? COMPARE(object->pid, pid) : COMPARE(object->address, address);
}

/* Of a base class and its derived one at one address, the larger comes last. */
static int compare_survivors(const void *left, const void *right)
{
    const struct ref_object *a = ((const struct live_object *)left)->object;
    const struct ref_object *b = ((const struct live_object *)right)->object;
    int order = compare_place(a, b->pid, b->address);
    return order ? order : COMPARE(ref_object_size(a), ref_object_size(b));
}

static pk_error *list_survivors(struct ownership *ownership, const struct ref_ledger *ledger)
{
    for (size_t i = 0; i < ledger->objects.count; i++) {
        const struct ref_object *object = ledger->objects.items[i];
        bool is_only_held = !object->has_calls && !object->is_destroyed &&
                            ref_profile_count(object->profile, REFS_TAKE) >
                                ref_profile_count(object->profile, REFS_DROP);
        if (ref_object_is_alive(object) || is_only_held)
            TRY_ALLOC(ARRAY_PUSH(&ownership->survivors, (struct live_object){object}));
    }
    ARRAY_SORT(&ownership->survivors, compare_survivors);
    for (size_t i = 0; i < ownership->survivors.count; i++) {
        struct live_object *survivor = &ownership->survivors.items[i];
        TRY_ALLOC(pair_map_put(&ownership->by_object, (uintptr_t)survivor->object, 0,
                               (uintptr_t)survivor));
    }
    return NULL;
}

static struct hold locate(const struct ownership *ownership, const struct ref_holder *holder)
{
    size_t low = 0, high = ownership->survivors.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare_place(ownership->survivors.items[middle].object, holder->object->pid,
                          holder->address) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    struct live_object *owner = low ? &ownership->survivors.items[low - 1] : NULL;
    if (!owner || holder->is_static || owner->object->pid != holder->object->pid)
        return (struct hold){holder};
    uint64_t size = ref_object_size(owner->object);
    bool is_inside = holder->address - owner->object->address < (size ? size : GUESSED_SIZE);
    return (struct hold){holder, is_inside ? owner : NULL, is_inside && !size};
}

/* A holder that was moved as plain memory lets go at another address, and one may forget unseen. */
static pk_error *make_room_for_holds(struct ownership *ownership, struct live_object *survivor)
{
    const struct ref_object *object = survivor->object;
    int64_t open = (int64_t)survivor->hold_count;
    survivor->by_holder =
        !object->has_calls || (open <= ref_object_count(object) &&
                               open == ref_profile_count(object->profile, REFS_TAKE) -
                                           ref_profile_count(object->profile, REFS_DROP));
    survivor->is_kept = ref_profile_count(object->profile, REFS_KEEP) > 0;
    TRY_ALLOC(survivor->holds = ARENA_NEW(&ownership->arena, struct hold, survivor->hold_count));
    survivor->hold_count = 0;
    return NULL;
}

static pk_error *list_holds(struct ownership *ownership, const struct ref_ledger *ledger)
{
    const struct ref_holder **holders;
    size_t count;
    TRY(ref_ledger_open_holders(ledger, &ownership->arena, &holders, &count));
    for (size_t i = 0; i < count; i++) {
        struct live_object *held = ownership_find(ownership, holders[i]->object);
        if (held)
            held->hold_count++;
    }
    for (size_t i = 0; i < ownership->survivors.count; i++)
        TRY(make_room_for_holds(ownership, &ownership->survivors.items[i]));
    while (count--) {
        struct live_object *held = ownership_find(ownership, holders[count]->object);
        if (held && held->by_holder) {
            held->holds[held->hold_count++] = locate(ownership, holders[count]);
            held->is_kept |= holders[count]->is_static;
        }
    }
    return NULL;
}

pk_error *ownership_init(struct ownership *ownership, const struct ref_ledger *ledger)
{
    TRY(list_survivors(ownership, ledger));
    TRY(list_holds(ownership, ledger));
    return cycles_mark(ownership->survivors.items, ownership->survivors.count);
}
