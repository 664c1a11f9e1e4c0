/* Each new thing becomes an entry in the pending chunks, which the writer stores before events. */
#include "trace/pikes/dictionary.h"

#include "base/timestamp.h"

#include <sys/random.h>

enum {
    CHUNK_TARGET = 512 << 10,
    /* With CODE_MAX_PLACES, this keeps one entry well below the largest chunk. */
    LONGEST_TEXT = 32 << 10,
};

void dictionary_deinit(struct dictionary *dictionary)
{
    ARRAY_DEINIT(&dictionary->modules);
    ARRAY_DEINIT(&dictionary->locations);
    ARRAY_DEINIT(&dictionary->chunks);
    buffer_deinit(&dictionary->pending);
    buffer_deinit(&dictionary->entry);
    map_deinit(&dictionary->module_numbers);
    pair_map_deinit(&dictionary->location_numbers);
    pair_map_deinit(&dictionary->stack_numbers);
    arena_deinit(&dictionary->arena);
}

static pk_error *start_chunk(struct dictionary *dictionary)
{
    struct buffer *out = &dictionary->pending;
    if (!dictionary->id && getrandom(&dictionary->id, sizeof dictionary->id, 0) < 0)
        dictionary->id = (uint64_t)clock_now(CLOCK_REALTIME);
    dictionary->id |= 1;
    if (!dictionary->chunks.count)
        buffer_clear(out);
    TRY_ALLOC(ARRAY_PUSH(&dictionary->chunks, (struct pending_chunk){out->size}));
    buffer_append(out, &dictionary->id, sizeof dictionary->id);
    buffer_append_varint(out, dictionary->modules.count);
    buffer_append_varint(out, dictionary->locations.count);
    buffer_append_varint(out, dictionary->stack_count);
    return NULL;
}

static struct buffer *start_entry(struct dictionary *dictionary)
{
    buffer_clear(&dictionary->entry);
    return &dictionary->entry;
}

/* Before the thing is counted, since a chunk starts with the counts. */
static pk_error *add_entry(struct dictionary *dictionary, enum dictionary_entry kind)
{
    struct buffer *out = &dictionary->pending;
    size_t count = dictionary->chunks.count;
    if (!count || dictionary->chunks.items[count - 1].size >= CHUNK_TARGET)
        TRY(start_chunk(dictionary));
    buffer_append_byte(out, kind);
    buffer_append_sized(out, buffer_bytes(&dictionary->entry));
    TRY(buffer_check(&dictionary->entry));
    TRY(buffer_check(out));
    struct pending_chunk *chunk = &dictionary->chunks.items[dictionary->chunks.count - 1];
    chunk->size = out->size - chunk->start;
    chunk->count++;
    return NULL;
}

static void append_text(struct buffer *out, const char *text)
{
    if (text)
        buffer_append(out, text, strnlen(text, LONGEST_TEXT));
    buffer_append_byte(out, 0);
}

static pk_error *keep_module(struct dictionary *dictionary, struct code_module module)
{
    struct arena *arena = &dictionary->arena;
    TRY_ALLOC(module.path = arena_strdup(arena, module.path ? module.path : ""));
    TRY_ALLOC(module.name = module.name ? arena_strdup(arena, module.name) : basename(module.path));
    TRY_ALLOC(!module.debug_name || (module.debug_name = arena_strdup(arena, module.debug_name)));
    TRY_ALLOC(module.build_id.data = arena_copy(arena, module.build_id.data, module.build_id.size));
    const struct code_module *copy = arena_copy(arena, &module, sizeof module);
    TRY_ALLOC(copy && ARRAY_PUSH(&dictionary->modules, copy));
    return NULL;
}

pk_error *dictionary_module(struct dictionary *dictionary, const struct code_module *module,
                            uint32_t *number)
{
    struct buffer *entry = start_entry(dictionary);
    uint32_t pid = module->kind == MODULE_JIT ? module->pid : 0;
    const uint64_t numbers[] = {module->kind, module->base,  module->size,
                                module->bias, module->stamp, pid};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        buffer_append_varint(entry, numbers[i]);
    append_text(entry, module->name);
    append_text(entry, module->path);
    append_text(entry, module->debug_name);
    buffer_append_sized(entry, module->build_id);
    TRY(buffer_check(entry));
    if ((*number = (uint32_t)(uintptr_t)map_get(&dictionary->module_numbers, buffer_bytes(entry))))
        return NULL;
    TRY(add_entry(dictionary, ENTRY_MODULE));
    TRY(keep_module(dictionary, *module));
    *number = (uint32_t)dictionary->modules.count;
    TRY_ALLOC(
        map_put(&dictionary->module_numbers, buffer_bytes(entry), (void *)(uintptr_t)*number));
    return NULL;
}

pk_error *dictionary_location(struct dictionary *dictionary, uint32_t module, uint64_t address,
                              unsigned flags, uint32_t *number)
{
    uint64_t key = (uint64_t)flags << 32 | module;
    if (LIKELY(*number = (uint32_t)pair_map_get(&dictionary->location_numbers, key, address)))
        return NULL;
    struct buffer *entry = start_entry(dictionary);
    buffer_append_varint(entry, module);
    buffer_append_varint(entry, flags);
    buffer_append_varint(entry,
                         address - (module ? dictionary->modules.items[module - 1]->base : 0));
    TRY(add_entry(dictionary, ENTRY_LOCATION));
    TRY_ALLOC(
        ARRAY_PUSH(&dictionary->locations, (struct dictionary_location){address, module, flags}));
    *number = (uint32_t)dictionary->locations.count;
    TRY_ALLOC(pair_map_put(&dictionary->location_numbers, key, address, *number));
    return NULL;
}

pk_error *dictionary_push(struct dictionary *dictionary, uint32_t *stack, uint32_t location)
{
    uint32_t caller = *stack;
    if (LIKELY(*stack = (uint32_t)pair_map_get(&dictionary->stack_numbers, caller, location)))
        return NULL;
    struct buffer *entry = start_entry(dictionary);
    buffer_append_varint(entry, dictionary->stack_count - caller);
    buffer_append_varint(entry, location);
    TRY(add_entry(dictionary, ENTRY_STACK));
    *stack = ++dictionary->stack_count;
    TRY_ALLOC(pair_map_put(&dictionary->stack_numbers, caller, location, *stack));
    return NULL;
}

pk_error *dictionary_name(struct dictionary *dictionary, uint32_t location,
                          const struct code_names *names)
{
    struct buffer *entry = start_entry(dictionary);
    size_t count = MIN(names->count, CODE_MAX_PLACES);
    buffer_append_varint(entry, location);
    append_text(entry, names->section);
    buffer_append_varint(entry, count);
    for (size_t i = names->count - count; i < names->count; i++) {
        append_text(entry, names->places[i].function);
        append_text(entry, names->places[i].file);
        buffer_append_varint(entry, names->places[i].line);
    }
    buffer_append_varint(entry, names->into);
    return add_entry(dictionary, ENTRY_NAMES);
}
