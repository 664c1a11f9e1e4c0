/* Finds each record's object, and keeps its count. */
#include "sources/refs/tables/tracker.h"

void ref_tracker_deinit(struct ref_tracker *tracker)
{
    for (size_t i = 0; i < tracker->objects.count; i++)
        ref_profile_discard(tracker->objects.items[i]);
    ARRAY_DEINIT(&tracker->holders);
    ARRAY_DEINIT(&tracker->unused_holders);
    pair_map_deinit(&tracker->holder_numbers);
    pair_map_deinit(&tracker->drops);
    ARRAY_DEINIT(&tracker->classes);
    ARRAY_DEINIT(&tracker->objects);
    map_deinit(&tracker->class_by_name);
    pair_map_deinit(&tracker->by_serial);
    pair_map_deinit(&tracker->by_address);
    pair_map_deinit(&tracker->profiles);
    arena_deinit(&tracker->arena);
}

static pk_error *find_class(struct ref_tracker *tracker, struct bytes name, struct ref_class **out)
{
    name = name.size ? name : bytes_of_string("?");
    if ((*out = map_get(&tracker->class_by_name, name)))
        return NULL;
    struct ref_class class = {arena_copy(&tracker->arena, name.data, name.size),
                              (uint32_t)tracker->classes.count};
    *out = arena_copy(&tracker->arena, &class, sizeof class);
    TRY_ALLOC(class.name && *out && ARRAY_PUSH(&tracker->classes, *out) &&
              map_put(&tracker->class_by_name, name, *out));
    return NULL;
}

/* 1 + 2 + ... + count, in the arithmetic of `count_sum`. */
static uint64_t triangle(int64_t count)
{
    return (uint64_t)(count / 2) * (uint64_t)(count + 1) + (uint64_t)(count % 2 * (count + 1) / 2);
}

/*
 * A count that went from a to b rose past each number between once more than it fell past it. That
 * holds in whatever order threads wrote their records.
 */
bool ref_object_adds_up(const struct ref_object *object)
{
    int64_t count = object->first_count + object->balance;
    if (object->has_gap)
        return false;
    /* A Release of a freed object records whatever its memory held. */
    if (object->has_unknown_counts || (object->has_reached_zero && count <= 0))
        return true;
    return object->count_sum == triangle(count) - triangle(object->first_count);
}

int64_t ref_object_count(const struct ref_object *object)
{
    if (ref_object_adds_up(object))
        return object->first_count + object->balance;
    return object->has_reached_zero ? 0 : MAX(object->last_count, 0);
}

bool ref_object_is_alive(const struct ref_object *object)
{
    if (object->is_destroyed)
        return false;
    return object->has_calls ? ref_object_count(object) > 0 : object->has_birth;
}

static bool is_birth(const struct ref_record *record)
{
    return record->operation == REFS_CREATE || record->operation == REFS_CTOR ||
           (record->operation == REFS_ADDREF && record->value == 1);
}

static bool is_nameless(const struct ref_object *object)
{
    return strcmp(object->class->name, "?") == 0;
}

static uint64_t serial_key(uint32_t pid, uint64_t serial)
{
    return (uint64_t)pid << 40 ^ serial;
}

/* Whether a record with no serial is about the latest object at its address. */
static bool continues(const struct ref_object *latest, const struct ref_record *record)
{
    return !is_birth(record) || (!latest->is_destroyed && !latest->has_reached_zero);
}

/*
 * by_serial is keyed by the address and the serial. Holders' records name no class, so they find
 * the latest object there; another class's object of the same serial is under a key of its own.
 */
static struct ref_object *find_object(const struct ref_tracker *tracker,
                                      const struct ref_record *record,
                                      const struct ref_class *class)
{
    uint64_t key = serial_key(record->pid, record->serial);
    struct ref_object *object =
        (void *)(record->serial ? pair_map_get(&tracker->by_serial, record->address, key)
                                : pair_map_get(&tracker->by_address, record->address, record->pid));
    if (object && record->class_name.size && object->class != class && !is_nameless(object))
        object = (void *)pair_map_get(&tracker->by_serial, record->address,
                                      key ^ (uint64_t)(class->index + 1) << 32 ^ 1ULL << 63);
    return object && (record->serial || continues(object, record)) ? object : NULL;
}

static pk_error *index_object(struct ref_tracker *tracker, struct ref_object *object,
                              uint64_t serial)
{
    uint64_t key = serial_key(object->pid, serial);
    struct ref_object *other = (void *)pair_map_get(&tracker->by_serial, object->address, key);
    if (other && other->class != object->class)
        TRY_ALLOC(pair_map_put(&tracker->by_serial, object->address,
                               key ^ (uint64_t)(other->class->index + 1) << 32 ^ 1ULL << 63,
                               (uintptr_t)other));
    TRY_ALLOC(pair_map_put(&tracker->by_serial, object->address, key, (uintptr_t)object) &&
              pair_map_put(&tracker->by_address, object->address, object->pid, (uintptr_t)object));
    return NULL;
}

static pk_error *object_of(struct ref_tracker *tracker, const struct ref_record *record,
                           struct ref_object **out)
{
    struct ref_class *class;
    TRY(find_class(tracker, record->class_name, &class));
    struct ref_object *object = *out = find_object(tracker, record, class);
    if (object && object->class != class && is_nameless(object)) {
        object->class->object_count--;
        object->class = class;
        class->object_count++;
    }
    if (object)
        return NULL;
    TRY_ALLOC(object = *out = ARENA_NEW(&tracker->arena, struct ref_object, 1));
    class->object_count++;
    *object = (struct ref_object){class,
                                  record->address,
                                  record->serial ? record->serial : class->object_count,
                                  record->pid,
                                  .last_count = REFS_COUNT_UNKNOWN,
                                  .style = record->style,
                                  .time = record->time};
    TRY_ALLOC(ARRAY_PUSH(&tracker->objects, object));
    return index_object(tracker, object, record->serial);
}

static void count_call(struct ref_object *object, int change, int32_t count)
{
    bool is_first = !object->has_calls;
    object->has_calls = true;
    object->balance += change;
    if (count == REFS_COUNT_UNKNOWN) {
        object->has_unknown_counts = true;
        return;
    }
    if (is_first && !object->has_birth)
        object->first_count = (int32_t)MIN(MAX((int64_t)count - change, 0), INT32_MAX);
    object->count_sum += change > 0 ? (uint64_t)count : change < 0 ? -(uint64_t)count - 1 : 0;
    object->last_count = count;
    int64_t expected = object->first_count + object->balance;
    if (!change && count != expected)
        object->has_gap = true;
    /* The calls came to 0, and the real count did not. */
    if (!change && count > 0 && !object->is_destroyed)
        object->has_reached_zero = false;
    if (change < 0 && !count && !object->has_reached_zero) {
        object->has_reached_zero = true;
        object->has_gap |= expected < 0;
    }
}

static void note_size(struct ref_object *object, int32_t size)
{
    if (size > 0) {
        object->size = MAX(object->size, (uint32_t)size);
        object->class->size = (uint64_t)size;
    }
}

static pk_error *apply(struct ref_tracker *tracker, struct ref_object *object,
                       const struct ref_record *record)
{
    switch (record->operation) {
    case REFS_CREATE:
    case REFS_CTOR:
        object->has_birth = true;
        object->created = object->created ? object->created : record->stack;
        note_size(object, record->value);
        return NULL;
    case REFS_DESTROY:
    case REFS_DTOR:
        object->is_destroyed = true;
        note_size(object, record->value);
        return NULL;
    case REFS_TAKE:
        return holders_take(tracker, object, record);
    case REFS_DROP:
        return holders_drop(tracker, object, record);
    case REFS_KEEP:
        return NULL;
    default:
        count_call(object, ref_record_balance(record), record->value);
        return NULL;
    }
}

pk_error *ref_tracker_add(struct ref_tracker *tracker, const struct ref_record *record,
                          struct ref_object **out)
{
    tracker->record_count++;
    TRY(object_of(tracker, record, out));
    struct ref_object *object = *out;
    bool is_first = record->operation == REFS_ADDREF && !object->has_calls &&
                    (record->value == 1 || object->has_birth);
    bool was_dead = object->is_destroyed || object->has_reached_zero;
    if (is_first && !object->created)
        object->created = record->stack;
    TRY(apply(tracker, object, record));
    if (tracker->without_tallies)
        return NULL;
    if (record->operation >= REFS_ADDREF && record->operation != REFS_COUNT)
        TRY(ref_profile_add(object, record, is_first));
    bool has_died = !was_dead && (object->is_destroyed || object->has_reached_zero);
    return has_died ? ref_profile_close(tracker, object) : NULL;
}

pk_error *ref_tracker_add_bloat(struct ref_tracker *tracker, const struct bloat_row *row)
{
    struct ref_class *class;
    TRY(find_class(tracker, row->class_name, &class));
    class->size = row->size;
    class->listed_created += row->created;
    class->listed_alive += row->alive;
    return NULL;
}

pk_error *ref_tracker_finish(struct ref_tracker *tracker)
{
    for (size_t i = 0; i < tracker->objects.count; i++)
        TRY(ref_profile_close(tracker, tracker->objects.items[i]));
    return NULL;
}
