/* Sorts each class's objects into those to learn from and those to explain. */
#include "sources/refs/tables/blame_context.h"

typedef ARRAY(struct pairing_case *) case_list;

struct class_cases {
    case_list balanced;
    case_list faulty;
};

static bool trusts_holders(const struct blame_context *context, const struct ref_object *object)
{
    const struct live_object *live = ownership_find(&context->ownership, object);
    if (live)
        return live->by_holder;
    return ref_profile_count(object->profile, REFS_TAKE) ==
           ref_profile_count(object->profile, REFS_DROP);
}

static uint64_t class_key(const struct ref_object *object, bool by_holder)
{
    return (uintptr_t)object->class | by_holder;
}

const struct pairing_case *blame_case(const struct blame_context *context,
                                      const struct ref_object *object)
{
    return (const void *)pair_map_get(&context->cases, (uintptr_t)object->profile,
                                      class_key(object, trusts_holders(context, object)));
}

/* The references that neither a holder nor a Keep answers for. */
static int64_t loose_balance(const struct ref_object *object, bool by_holder)
{
    const struct ref_profile *profile = object->profile;
    int64_t held = ref_profile_count(profile, REFS_TAKE) - ref_profile_count(profile, REFS_DROP);
    return object->balance - ref_profile_count(profile, REFS_KEEP) - (by_holder ? held : 0);
}

static pk_error *file_object(struct blame_context *context, const struct ref_object *object,
                             struct class_cases *lists)
{
    bool by_holder = trusts_holders(context, object);
    int64_t loose = loose_balance(object, by_holder);
    bool is_faulty = ref_object_is_alive(object) ? loose > 0 : ref_object_count(object) < 0;
    bool is_example = !loose && !object->first_count && ref_object_adds_up(object);
    if (!object->has_calls || (!is_faulty && !is_example))
        return NULL;
    struct pairing_case *item = (struct pairing_case *)blame_case(context, object);
    if (!item) {
        case_list *list = is_faulty ? &lists->faulty : &lists->balanced;
        TRY_ALLOC(item = ARENA_NEW(&context->arena, struct pairing_case, 1));
        *item = (struct pairing_case){object->profile, by_holder};
        TRY_ALLOC(ARRAY_PUSH(list, item) &&
                  pair_map_put(&context->cases, (uintptr_t)object->profile,
                               class_key(object, by_holder), (uintptr_t)item));
    }
    item->objects++;
    return NULL;
}

static pk_error *pair_classes(struct blame_context *context, struct class_cases *classes)
{
    const struct ref_tracker *tracker = context->tracker;
    for (size_t i = 0; i < tracker->objects.count; i++) {
        const struct ref_object *object = tracker->objects.items[i];
        TRY(file_object(context, object, &classes[object->class->index]));
    }
    for (size_t i = 0; i < tracker->classes.count; i++) {
        const struct class_cases *lists = &classes[i];
        if (lists->faulty.count)
            TRY(pairing_run(&(struct pairing){&context->calls, &context->blame->arena,
                                              lists->balanced.items, lists->balanced.count,
                                              lists->faulty.items, lists->faulty.count}));
    }
    return NULL;
}

pk_error *blame_pair(struct blame_context *context)
{
    size_t count = context->tracker->classes.count;
    struct class_cases *classes = ARENA_NEW(&context->arena, struct class_cases, count + 1);
    TRY_ALLOC(classes);
    pk_error *error = pair_classes(context, classes);
    for (size_t i = 0; i < count; i++) {
        ARRAY_DEINIT(&classes[i].balanced);
        ARRAY_DEINIT(&classes[i].faulty);
    }
    return error;
}
