/* Picks objects from those that were tracked, and counts them by class. */
#include "sources/refs/tables/choice.h"

#include "base/text.h"

pk_error *object_choice_parse(const char *text, struct object_choice *out)
{
    *out = (struct object_choice){text};
    struct address_style style;
    const char *colon = strrchr(text, ':');
    if (colon && colon != text && parse_unsigned(colon + 1, &out->serial))
        out->class_name = bytes_of(text, (size_t)(colon - text));
    else if (!ref_address_parse(bytes_of_string(text), &out->address, &style))
        return error_usage("--object takes an address such as 0x7f3a10, or a class and a serial "
                           "such as Widget:3, not \"%s\"",
                           text);
    return NULL;
}

/* `filter` writes underscores for spaces, and such a log still answers to the real name. */
static bool is_same_class(struct bytes typed, const char *name)
{
    size_t i = 0;
    while (i < typed.size &&
           (typed.data[i] == (uint8_t)name[i] || (typed.data[i] == ' ' && name[i] == '_')))
        i++;
    return i == typed.size && !name[i];
}

bool object_choice_takes(const struct object_choice *choice, const struct ref_object *object)
{
    if (!choice->class_name.size)
        return !choice->text || object->address == choice->address;
    return object->serial == choice->serial &&
           is_same_class(choice->class_name, object->class->name);
}

static pk_error *explain_absence(const struct object_choice *choice,
                                 const struct ref_tracker *tracker)
{
    AUTO_ARENA struct arena arena = {0};
    struct suggestion near = {arena_copy(&arena, choice->text, choice->class_name.size)};
    TRY_ALLOC(near.typed);
    for (size_t i = 0; *near.typed && i < tracker->classes.count; i++)
        suggestion_offer(&near, tracker->classes.items[i]->name);
    if (near.best && strcmp(near.best, near.typed) != 0)
        return error_new("there is no object %s (did you mean the class \"%s\"?)", choice->text,
                         near.best);
    return error_new("there is no object %s; \"pikes refs leakers\" lists those left alive",
                     choice->text);
}

pk_error *object_choice_resolve(const struct object_choice *choice,
                                const struct ref_tracker *tracker, const struct ref_object **out,
                                size_t *matches)
{
    bool has_faulty = false;
    *matches = 0;
    for (size_t i = 0; i < tracker->objects.count; i++) {
        const struct ref_object *object = tracker->objects.items[i];
        if (!object_choice_takes(choice, object))
            continue;
        bool is_faulty = ref_object_is_alive(object) || ref_object_count(object) < 0;
        if (is_faulty || !has_faulty)
            *out = object;
        has_faulty |= is_faulty;
        ++*matches;
    }
    return *matches ? NULL : explain_absence(choice, tracker);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct class_totals *)a)->class->name,
                  ((const struct class_totals *)b)->class->name);
}

pk_error *ref_tracker_totals(const struct ref_tracker *tracker, struct arena *arena,
                             struct class_totals **out, size_t *count)
{
    struct class_totals *rows = *out =
        ARENA_NEW(arena, struct class_totals, tracker->classes.count + 1);
    TRY_ALLOC(rows);
    for (size_t i = 0; i < tracker->objects.count; i++) {
        const struct ref_object *object = tracker->objects.items[i];
        struct class_totals *row = &rows[object->class->index];
        bool is_alive = ref_object_is_alive(object);
        row->created++;
        row->alive += is_alive;
        row->bytes += is_alive ? ref_object_size(object) : 0;
    }
    *count = 0;
    for (size_t i = 0; i < tracker->classes.count; i++) {
        const struct ref_class *class = rows[i].class = tracker->classes.items[i];
        /* A bloat log covers every object, where other logs may cover a few. */
        if (class->listed_created)
            rows[i] = (struct class_totals){class, class->listed_created, class->listed_alive,
                                            class->listed_alive * class->size};
        if (rows[i].created)
            rows[(*count)++] = rows[i];
    }
    qsort(rows, *count, sizeof *rows, compare_names);
    return NULL;
}
