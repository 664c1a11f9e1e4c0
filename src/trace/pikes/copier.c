/* The reverse of what the catalog and the stack table do. */
#include "trace/pikes/copier.h"

#include "schema/compiled.h"
#include "trace/samples.h"

#include <pikes/provider.h>
#include <stdio.h>

void copier_deinit(struct copier *copier)
{
    ARRAY_DEINIT(&copier->types);
    ARRAY_DEINIT(&copier->stacks);
    ARRAY_DEINIT(&copier->path);
    pair_map_deinit(&copier->schema_ids);
    buffer_deinit(&copier->log_record);
}

static pk_error *store_provider(struct copier *copier, const struct schema_provider *provider,
                                uint64_t *id)
{
    AUTO_BUFFER struct buffer compiled = {0};
    TRY(compiled_schema_write(provider, &compiled));
    return writer_schema(copier->writer, buffer_bytes(&compiled), id);
}

enum {
    MOST_MAPS = 64
};

/* A compiled field can refer only to a map in its provider's list, so the maps are copied there. */
static pk_error *gather_maps(struct schema_fields *fields, struct schema_map *maps, size_t *count,
                             struct arena *arena)
{
    if (!fields->count)
        return NULL;
    struct schema_field *copies = arena_copy(arena, fields->items, fields->count * sizeof *copies);
    TRY_ALLOC(fields->items = copies);
    for (struct schema_field *field = copies; field < copies + fields->count; field++) {
        if (field->map && *count < MOST_MAPS) {
            maps[*count] = *field->map;
            field->map = &maps[(*count)++];
        }
        TRY(gather_maps(&field->members, maps, count, arena));
    }
    return NULL;
}

/* An event that its provider does not list, as those of Windows' kernel, gets one of its own. */
static pk_error *store_alone(struct copier *copier, const struct event_type *type, uint64_t *id)
{
    AUTO_ARENA struct arena arena = {0};
    struct schema_provider own =
        type->provider ? *type->provider
                       : (struct schema_provider){type->provider_name, .guid = type->provider_guid};
    struct schema_event event = *type->schema;
    struct schema_template template =
        event.template ? *event.template : (struct schema_template){""};
    struct schema_map maps[MOST_MAPS];
    event.descriptor = type->descriptor;
    event.template = event.template ? &template : NULL;
    own.events = &event;
    own.templates = &template;
    own.event_count = own.template_count = 1;
    own.maps = maps;
    own.map_count = 0;
    TRY(gather_maps(&template.fields, maps, &own.map_count, &arena));
    return store_provider(copier, &own, id);
}

/* A compiled event finds its fields in its provider's list, which a merge's providers lack. */
static bool is_listed(const struct schema_provider *provider, const struct event_type *type)
{
    const struct schema_event *event = type->schema;
    return provider &&
           schema_find_event(provider, type->descriptor.id, type->descriptor.version) == event &&
           (!event->template || (uintptr_t)event->template - (uintptr_t)provider->templates <
                                    provider->template_count * sizeof *event->template);
}

static pk_error *store_schema(struct copier *copier, const struct event_type *type, uint64_t *id)
{
    const struct schema_provider *provider = type->provider;
    if (type->schema && !type->metadata.size && !is_listed(provider, type))
        return store_alone(copier, type, id);
    if (!provider || (*id = pair_map_get(&copier->schema_ids, (uintptr_t)provider, 0)))
        return NULL;
    TRY(store_provider(copier, provider, id));
    TRY_ALLOC(!*id || pair_map_put(&copier->schema_ids, (uintptr_t)provider, 0, *id));
    return NULL;
}

static pk_error *find_type(struct copier *copier, const struct event_type *type,
                           struct encoder_type **out)
{
    TRY_ALLOC(ARRAY_RESERVE(&copier->types, (size_t)type->index + 1));
    if ((*out = copier->types.items[type->index]))
        return NULL;
    struct type_description description = {
        type->provider_guid,
        type->provider_name,
        type->descriptor,
        .metadata = type->metadata,
        .pointer_size = type->pointer_size,
        .wchar_size = type->wchar_size,
        .flags = (type->string_only ? TYPE_STRING_ONLY : 0) |
                 (type->is_derived ? TYPE_DERIVED : 0) |
                 (type->is_from_windows ? TYPE_FROM_WINDOWS : 0),
        .form = type->form,
    };
    TRY(store_schema(copier, type, &description.schema_id));
    TRY(writer_type(copier->writer, &description, out));
    copier->types.items[type->index] = *out;
    return NULL;
}

/* `stack` ends in the frames of one address. Returns the stack of their caller. */
static const struct stack *gather_names(const struct stack *stack, struct code_place *places,
                                        struct code_names *out)
{
    *out = (struct code_names){stack->frame->section, places, .into = stack->frame->into};
    for (bool is_last = false; stack && !is_last; stack = stack->caller) {
        const struct stack_frame *frame = stack->frame;
        if ((frame->function || frame->file) && out->count < CODE_MAX_PLACES)
            places[out->count++] = (struct code_place){frame->function, frame->file, frame->line};
        is_last = !(frame->flags & FRAME_INLINED);
    }
    return stack;
}

static pk_error *push_location(struct dictionary *dictionary, const struct stack *stack,
                               uint32_t *number)
{
    const struct stack_frame *frame = stack->frame;
    uint32_t module = 0, location;
    size_t known = dictionary->locations.count;
    if (frame->module)
        TRY(dictionary_module(dictionary, frame->module, &module));
    TRY(dictionary_location(dictionary, module, frame->address, frame->flags & ~FRAME_INLINED,
                            &location));
    struct code_place places[CODE_MAX_PLACES];
    struct code_names names;
    gather_names(stack, places, &names);
    if (location > known && (names.count || names.section))
        TRY(dictionary_name(dictionary, location, &names));
    return dictionary_push(dictionary, number, location);
}

static pk_error *find_stack(struct copier *copier, const struct stack *stack, uint32_t *number)
{
    TRY_ALLOC(ARRAY_RESERVE(&copier->stacks, (size_t)stack->id + 1));
    struct code_place places[CODE_MAX_PLACES];
    for (copier->path.count = 0; stack && !copier->stacks.items[stack->id];
         stack = gather_names(stack, places, &(struct code_names){0}))
        TRY_ALLOC(ARRAY_PUSH(&copier->path, stack));
    *number = stack ? copier->stacks.items[stack->id] : 0;
    while (copier->path.count) {
        stack = copier->path.items[--copier->path.count];
        TRY(push_location(&copier->writer->dictionary, stack, number));
        copier->stacks.items[stack->id] = *number;
    }
    return NULL;
}

static void set_origin(struct origin *origin, const struct event *event)
{
    if (origin->pid == event->pid && origin->tid == event->tid && origin->cpu == event->cpu &&
        strcmp(origin->process_name, event->process_name) == 0 &&
        strcmp(origin->thread_name, event->thread_name) == 0)
        return;
    *origin = (struct origin){event->pid, event->tid, event->cpu};
    snprintf(origin->process_name, sizeof origin->process_name, "%s", event->process_name);
    snprintf(origin->thread_name, sizeof origin->thread_name, "%s", event->thread_name);
}

static pk_error *put_cpu_event(struct copier *copier, enum pk_cpu_event id,
                               struct outgoing_event event, struct bytes payload)
{
    bool is_wait = id == PK_CPU_WAIT;
    if (!copier->cpu_types[is_wait]) {
        struct type_description description = cpu_event_description(id);
        TRY(writer_type(copier->writer, &description, &copier->cpu_types[is_wait]));
    }
    event.type = copier->cpu_types[is_wait];
    event.payload = payload;
    return writer_event(copier->writer, &event);
}

static pk_error *store_log_record(const struct windows_entry *entry, struct buffer *out)
{
    buffer_clear(out);
    buffer_append_varint(out, entry->record_id);
    buffer_append(out, entry->computer, strlen(entry->computer) + 1);
    buffer_append(out, entry->user, strlen(entry->user) + 1);
    return buffer_check(out);
}

pk_error *copier_add(struct copier *copier, const struct event *event)
{
    struct pikes_guid ids[2] = {0};
    size_t id_count = event->related_activity ? 2 : event->activity != NULL;
    if (event->activity)
        ids[0] = *event->activity;
    if (event->related_activity)
        ids[1] = *event->related_activity;
    struct outgoing_event copy = {event->time, NULL, &copier->origin,
                                  bytes_of(ids, id_count * sizeof *ids), event->payload};
    copy.payload.size = MIN(copy.payload.size, PIKES_MAX_PAYLOAD);
    set_origin(&copier->origin, event);
    if (event->stack)
        TRY(find_stack(copier, event->stack, &copy.stack));
    if (event->entry) {
        TRY(store_log_record(event->entry, &copier->log_record));
        copy.log_record = buffer_bytes(&copier->log_record);
    }

    enum cpu_kind input = event->windows ? cpu_kind_of(event->type) : CPU_KIND_NONE;
    struct sample sample;
    if (sample_read(input, event, &sample)) {
        struct pk_cpu_sample stored = {sample.weight_ns, sample.context};
        return put_cpu_event(copier, PK_CPU_SAMPLE, copy, bytes_of(&stored, sizeof stored));
    }
    TRY(find_type(copier, event->type, &copy.type));
    TRY(writer_event(copier->writer, &copy));
    struct wait wait;
    if (!wait_read(input, event, &wait))
        return NULL;
    struct __attribute__((packed)) {
        struct pk_cpu_wait fixed;
        char no_call;
    } stored = {.fixed = {.duration_ns = wait.duration_ns, .reason = wait.reason}};
    copy.time = wait.start;
    return put_cpu_event(copier, PK_CPU_WAIT, copy, bytes_of(&stored, sizeof stored));
}
