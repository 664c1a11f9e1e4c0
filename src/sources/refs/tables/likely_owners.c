/* Guesses, from names and stacks, which references belong to other objects that leaked. */
#include "sources/refs/tables/blame_context.h"

#include <ctype.h>

enum {
    PREFIX_ROOM = 128
};

/* A GObject has no destructor to know by name, but it is disposed of within a Release. */
static pk_error *index_releases(struct blame_context *context, const struct ref_object *object)
{
    const struct ref_class *class = object->class;
    if (map_get(&context->leaked, class_short_name(bytes_of_string(class->name))) != class)
        return NULL;
    for (size_t i = 0; object->is_destroyed && i < object->profile->count; i++) {
        const struct ref_tally *tally = &object->profile->tallies[i];
        if (tally->operation == REFS_RELEASE && tally->stack)
            TRY_ALLOC(
                pair_map_put(&context->releases, (uintptr_t)tally->stack, 0, (uintptr_t) class));
    }
    return NULL;
}

/* A leaked class whose destructor would have made this call. */
static const struct ref_class *leaked_destroyer(const struct blame_context *context,
                                                const struct stack *stack)
{
    for (; stack; stack = stack->caller) {
        struct bytes name = frame_destroyed_class(stack->frame);
        const struct ref_class *class = name.size ? map_get(&context->leaked, name) : NULL;
        const struct code_module *module = stack->frame->module;
        if (!class && module && strncmp(module->name, "libpikes", strlen("libpikes")) == 0)
            class = (const void *)pair_map_get(&context->releases, (uintptr_t)stack->caller, 0);
        if (class)
            return class;
    }
    return NULL;
}

/* A leaked class of which an object was being made, as when g_object_new sets a property. */
static const struct ref_class *leaked_class_being_made(const struct blame_context *context,
                                                       const struct stack *site)
{
    const struct ref_class *class = NULL;
    for (const struct stack *at = site ? site->caller : NULL; at && !class; at = at->caller)
        class = (const void *)pair_map_get(&context->births, (uintptr_t)at, 0);
    return class;
}

/* Without an example of the Release, a method of a leaked class is taken to keep what it takes. */
const struct ref_class *blame_likely_owner(const struct blame_context *context,
                                           const struct ref_object *object,
                                           const struct suspect *suspect)
{
    const struct ref_class *class = blame_container(context, object, suspect);
    if (class)
        return class;
    if (suspect->partner) {
        class = leaked_destroyer(context, suspect->partner);
    } else if (suspect->site && suspect->site->frame->function) {
        struct bytes scope = function_scope(function_plain_name(suspect->site->frame->function));
        class = scope.size ? map_get(&context->leaked, class_short_name(scope)) : NULL;
    }
    if (!class && !suspect->partner)
        class = leaked_class_being_made(context, suspect->site);
    return class == object->class && !suspect->owner ? NULL : class;
}

/* "GListStore" and "g_list_store" both give "gliststore". */
static struct bytes squash(struct bytes name, uint8_t room[PREFIX_ROOM])
{
    size_t size = 0;
    for (size_t i = 0; i < name.size && size < PREFIX_ROOM; i++) {
        if (name.data[i] != '_')
            room[size++] = (uint8_t)tolower(name.data[i]);
    }
    return bytes_of(room, size);
}

const struct ref_class *blame_container(const struct blame_context *context,
                                        const struct ref_object *object,
                                        const struct suspect *suspect)
{
    for (const struct stack *at = suspect->stack; at && at != suspect->site; at = at->caller) {
        const char *name = at->frame->function ? at->frame->function : "";
        /* A plain GObject keeps nothing, and a getter's reference is its caller's. */
        if (strstr(name, "g_object_") == name || strstr(name, "_get_") || strstr(name, "_dup_"))
            continue;
        for (const char *end = name; *end && (end = strchr(end + 1, '_'));) {
            uint8_t room[PREFIX_ROOM];
            const struct ref_class *class =
                map_get(&context->prefixes, squash(bytes_of(name, (size_t)(end - name)), room));
            if (class && class != object->class && !strstr(end, "_new"))
                return class;
        }
    }
    return NULL;
}

pk_error *blame_index_owners(struct blame_context *context)
{
    for (size_t i = 0; i < context->ownership.live_objects.count; i++) {
        const struct live_object *live = &context->ownership.live_objects.items[i];
        const struct ref_class *class = live->object->class;
        struct bytes name = class_short_name(bytes_of_string(class->name));
        uint8_t room[PREFIX_ROOM];
        TRY_ALLOC(live->is_kept || (map_put(&context->leaked, name, class) &&
                                    map_put(&context->prefixes, squash(name, room), class)));
        /* Without addresses, all the calls that a function makes look like one. */
        const struct stack *site = stack_site(live->object->created);
        if (site && site->frame->module && !live->is_kept)
            TRY_ALLOC(pair_map_put(&context->births, (uintptr_t)site, 0, (uintptr_t) class));
    }
    for (size_t i = 0; i < context->tracker->objects.count; i++)
        TRY(index_releases(context, context->tracker->objects.items[i]));
    return NULL;
}
