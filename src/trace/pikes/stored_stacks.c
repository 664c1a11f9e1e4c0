/* The mirror of dictionary.c. The content may be hostile, and whole chunks may be missing. */
#include "trace/pikes/stored_stacks.h"

#include "trace/pikes/chunk.h"
#include "trace/pikes/dictionary.h"

enum {
    /* Several chunks' worth. It bounds the memory that a forged count can claim. */
    MOST_MISSING = 1 << 20
};

struct stored_location {
    const struct code_module *module;
    uint64_t address;
    uint32_t flags;
    bool is_known;
    struct bytes names; /* its entry, after the location's number */
    const struct location *resolved;
};

void stored_stacks_deinit(struct stored_stacks *stored)
{
    for (size_t i = 0; i < stored->dictionaries.count; i++) {
        ARRAY_DEINIT(&stored->dictionaries.items[i]->modules);
        ARRAY_DEINIT(&stored->dictionaries.items[i]->locations);
        ARRAY_DEINIT(&stored->dictionaries.items[i]->stacks);
    }
    ARRAY_DEINIT(&stored->dictionaries);
    ARRAY_DEINIT(&stored->path);
    pair_map_deinit(&stored->by_id);
    arena_deinit(&stored->arena);
}

pk_error *stored_stacks_dictionary(struct stored_stacks *stored, uint64_t id,
                                   struct stored_dictionary **out)
{
    if ((*out = (void *)pair_map_get(&stored->by_id, id, 0)))
        return NULL;
    TRY_ALLOC(*out = ARENA_NEW(&stored->arena, struct stored_dictionary, 1));
    TRY_ALLOC(ARRAY_PUSH(&stored->dictionaries, *out));
    TRY_ALLOC(pair_map_put(&stored->by_id, id, 0, (uintptr_t)*out));
    return NULL;
}

static pk_error *read_module(struct stored_stacks *stored, struct stored_dictionary *dictionary,
                             struct cursor *in)
{
    struct code_module module = {0};
    uint32_t kind;
    TRY(cursor_bounded(in, UINT32_MAX, "a module's kind", &kind));
    module.kind = MIN(kind, MODULE_KINDS);
    TRY(cursor_varint(in, &module.base));
    TRY(cursor_varint(in, &module.size));
    TRY(cursor_varint(in, &module.bias));
    TRY(cursor_varint(in, &module.stamp));
    TRY(cursor_bounded(in, UINT32_MAX, "a process id", &module.pid));
    TRY(cursor_string(in, &module.name));
    TRY(cursor_string(in, &module.path));
    TRY(cursor_string(in, &module.debug_name));
    TRY(cursor_sized(in, &module.build_id));
    module.name = *module.name ? module.name : NULL;
    const struct code_module *kept;
    TRY(stack_table_module(stored->table, &module, &kept));
    TRY_ALLOC(ARRAY_PUSH(&dictionary->modules, kept));
    return NULL;
}

static pk_error *read_location(struct stored_dictionary *dictionary, struct cursor *in)
{
    struct stored_location location = {0};
    uint32_t module;
    TRY(cursor_bounded(in, (uint32_t)dictionary->modules.count, "a module's number", &module));
    TRY(cursor_bounded(in, UINT32_MAX, "a location's flags", &location.flags));
    TRY(cursor_varint(in, &location.address));
    location.module = module ? dictionary->modules.items[module - 1] : NULL;
    location.address += location.module ? location.module->base : 0;
    location.is_known = true;
    TRY_ALLOC(ARRAY_PUSH(&dictionary->locations, location));
    return NULL;
}

static pk_error *read_stack(struct stored_dictionary *dictionary, struct cursor *in)
{
    uint32_t before = (uint32_t)dictionary->stacks.count, distance, location;
    TRY(cursor_bounded(in, before, "the distance to a caller", &distance));
    TRY(cursor_bounded(in, (uint32_t)dictionary->locations.count, "a location's number",
                       &location));
    TRY_ALLOC(ARRAY_PUSH(&dictionary->stacks, (struct stored_stack){before - distance, location}));
    return NULL;
}

static pk_error *parse_names(struct cursor *in, struct code_place places[CODE_MAX_PLACES],
                             struct code_names *out)
{
    uint32_t count;
    TRY(cursor_string(in, &out->section));
    TRY(cursor_bounded(in, CODE_MAX_PLACES, "the number of inlined functions", &count));
    for (uint32_t i = 0; i < count; i++) {
        TRY(cursor_string(in, &places[i].function));
        TRY(cursor_string(in, &places[i].file));
        TRY(cursor_bounded(in, UINT32_MAX, "a line", &places[i].line));
    }
    out->places = places;
    out->count = count;
    return cursor_left(in) ? cursor_bounded(in, UINT32_MAX, "an offset", &out->into) : NULL;
}

static pk_error *read_names(struct stored_stacks *stored, struct stored_dictionary *dictionary,
                            struct cursor *in)
{
    uint32_t number;
    struct code_place places[CODE_MAX_PLACES];
    TRY(cursor_bounded(in, (uint32_t)dictionary->locations.count, "a location's number", &number));
    struct bytes names = bytes_of(in->at, cursor_left(in));
    TRY(parse_names(in, places, &(struct code_names){0}));
    TRY_ALLOC(names.data = arena_copy(&stored->arena, names.data, names.size));
    if (number)
        dictionary->locations.items[number - 1].names = names;
    return NULL;
}

/* Leaves zeroed entries for the numbers of chunks that are missing. */
static pk_error *pass_over(struct stored_stacks *stored, struct stored_dictionary *dictionary,
                           const struct cursor *in, const uint32_t counts[3])
{
    size_t missing = counts[0] - dictionary->modules.count + counts[1] -
                     dictionary->locations.count + counts[2] - dictionary->stacks.count;
    if (missing > MOST_MISSING - stored->missing)
        return cursor_error(in, "too many of the stacks before it are missing");
    stored->missing += missing;
    TRY_ALLOC(ARRAY_RESERVE(&dictionary->modules, counts[0]) &&
              ARRAY_RESERVE(&dictionary->locations, counts[1]) &&
              ARRAY_RESERVE(&dictionary->stacks, counts[2]));
    dictionary->modules.count = counts[0];
    dictionary->locations.count = counts[1];
    dictionary->stacks.count = counts[2];
    return NULL;
}

pk_error *stored_stacks_read(struct stored_stacks *stored, struct cursor *in, uint32_t count)
{
    uint64_t id;
    uint32_t counts[3];
    struct stored_dictionary *dictionary;
    TRY(CURSOR_READ(in, &id));
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        TRY(cursor_bounded(in, UINT32_MAX, "a count", &counts[i]));
    TRY(stored_stacks_dictionary(stored, id, &dictionary));
    /* The files of one session each start with all its stacks so far, and may have been joined. */
    if (counts[0] < dictionary->modules.count || counts[1] < dictionary->locations.count ||
        counts[2] < dictionary->stacks.count)
        return NULL;
    TRY(pass_over(stored, dictionary, in, counts));
    for (; count; count--) {
        uint8_t kind;
        struct cursor entry;
        TRY(CURSOR_READ(in, &kind));
        TRY(chunk_take_part(in, &entry));
        if (kind == ENTRY_MODULE)
            TRY(read_module(stored, dictionary, &entry));
        else if (kind == ENTRY_LOCATION)
            TRY(read_location(dictionary, &entry));
        else if (kind == ENTRY_STACK)
            TRY(read_stack(dictionary, &entry));
        else if (kind == ENTRY_NAMES)
            TRY(read_names(stored, dictionary, &entry));
    }
    return NULL;
}

static pk_error *resolve_location(struct stack_table *table, struct stored_location *location)
{
    struct code_place places[CODE_MAX_PLACES];
    struct code_names names = {0};
    struct cursor in = cursor_over(location->names, "names", 0);
    if (location->names.size)
        TRY(parse_names(&in, places, &names));
    return stack_table_locate(table, location->module, location->address, location->flags,
                              location->names.size ? &names : NULL, &location->resolved);
}

static bool is_known(const struct stored_dictionary *dictionary, uint64_t number)
{
    uint32_t location =
        number <= dictionary->stacks.count ? dictionary->stacks.items[number - 1].location : 0;
    return location && dictionary->locations.items[location - 1].is_known;
}

pk_error *stored_stacks_resolve(struct stored_stacks *stored, struct stored_dictionary *dictionary,
                                uint64_t number, const struct stack **out)
{
    *out = NULL;
    stored->path.count = 0;
    for (; number; number = dictionary->stacks.items[number - 1].caller) {
        if (!is_known(dictionary, number))
            TRY(stack_table_cut(stored->table, out));
        if (*out || (*out = dictionary->stacks.items[number - 1].resolved))
            break;
        TRY_ALLOC(ARRAY_PUSH(&stored->path, (uint32_t)number));
    }
    while (stored->path.count) {
        struct stored_stack *stack =
            &dictionary->stacks.items[stored->path.items[--stored->path.count] - 1];
        struct stored_location *location = &dictionary->locations.items[stack->location - 1];
        if (!location->resolved)
            TRY(resolve_location(stored->table, location));
        TRY(stack_table_push(stored->table, out, location->resolved));
        stack->resolved = *out;
    }
    return NULL;
}
