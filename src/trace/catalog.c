/* Interns event types by the bytes of their description. */
#include "trace/catalog.h"

#include "sources/processes/events.h"
#include <pikes/provider.h>

#include "schema/compiled.h"
#include "schema/manifest_set.h"
#include "schema/tracelogging.h"

/* Where the stored flags hold the form. */
enum {
    FORM_SHIFT = 1,
    FORM_MASK = 3
};

void type_description_write(const struct type_description *description, struct buffer *out)
{
    buffer_append(out, &description->provider_guid, sizeof description->provider_guid);
    buffer_append(out, &description->descriptor, sizeof description->descriptor);
    buffer_append(out, &description->schema_id, sizeof description->schema_id);
    buffer_append_byte(out, description->pointer_size);
    buffer_append_byte(out, description->wchar_size);
    unsigned form = description->metadata.size ? EVENT_FORM_MANIFEST : description->form;
    buffer_append_byte(out, (uint8_t)(description->flags | form << FORM_SHIFT));
    buffer_append(out, description->provider_name, strlen(description->provider_name) + 1);
    buffer_append_sized(out, description->metadata);
}

pk_error *type_description_read(struct cursor *in, struct type_description *out)
{
    *out = (struct type_description){0};
    TRY(CURSOR_READ(in, &out->provider_guid));
    TRY(CURSOR_READ(in, &out->descriptor));
    TRY(CURSOR_READ(in, &out->schema_id));
    TRY(CURSOR_READ(in, &out->pointer_size));
    TRY(CURSOR_READ(in, &out->wchar_size));
    if ((out->pointer_size != 4 && out->pointer_size != 8) ||
        (out->wchar_size != 2 && out->wchar_size != 4))
        return cursor_error(in, "pointers of %u bytes and characters of %u are not possible",
                            out->pointer_size, out->wchar_size);
    TRY(CURSOR_READ(in, &out->flags));
    out->form = out->flags >> FORM_SHIFT & FORM_MASK;
    out->flags &= ~(FORM_MASK << FORM_SHIFT);
    TRY(cursor_string(in, &out->provider_name));
    return cursor_sized(in, &out->metadata);
}

void catalog_deinit(struct catalog *catalog)
{
    map_deinit(&catalog->schemas);
    map_deinit(&catalog->types);
    map_deinit(&catalog->texts);
    buffer_deinit(&catalog->key);
    arena_deinit(&catalog->arena);
}

pk_error *catalog_add_schema(struct catalog *catalog, struct cursor *in)
{
    uint64_t id;
    struct cursor start = *in;
    TRY(CURSOR_READ(&start, &id));
    if (map_get(&catalog->schemas, MAP_KEY(id)))
        return NULL;
    const struct schema_provider *provider;
    TRY(compiled_schema_read(in, &catalog->arena, &provider));
    TRY_ALLOC(map_put(&catalog->schemas, MAP_KEY(id), provider));
    return NULL;
}

pk_error *catalog_find_manifest(struct catalog *catalog, const struct pikes_guid *guid,
                                const struct schema_provider **out)
{
    *out = NULL;
    return catalog->manifests ? manifest_set_find(catalog->manifests, guid, out) : NULL;
}

static pk_error *read_metadata(struct catalog *catalog, struct bytes metadata,
                               struct event_type *type)
{
    type->metadata =
        bytes_of(arena_copy(&catalog->arena, metadata.data, metadata.size), metadata.size);
    TRY_ALLOC(type->metadata.data);
    struct cursor in = cursor_over(metadata, "event metadata", 0);
    pk_error *error = tracelogging_read(&in, &type->descriptor, &catalog->arena, &type->schema);
    if (!error || error->kind == ERROR_KIND_NO_MEMORY)
        return error;
    error_destroy(error);
    type->schema = NULL;
    return NULL;
}

static void prefer_provider(struct event_type *type, const struct schema_provider *provider)
{
    const struct schema_event *event =
        schema_find_event(provider, type->descriptor.id, type->descriptor.version);
    if (event && schema_events_lie_alike(event, type->schema)) {
        type->provider = provider;
        type->schema = event;
    }
}

static const struct schema_event *find_event(const struct schema_provider *provider,
                                             const struct event_type *type)
{
    if (!provider)
        return NULL;
    const struct schema_event *event =
        schema_find_event(provider, type->descriptor.id, type->descriptor.version);
    if (!event && type->form == EVENT_FORM_CLASSIC)
        return schema_find_event(provider, type->descriptor.id, SCHEMA_OTHER_VERSIONS);
    return event;
}

static pk_error *find_schema(struct catalog *catalog, const struct type_description *description,
                             struct event_type *type)
{
    const struct schema_provider *candidates[] = {
        map_get(&catalog->schemas, MAP_KEY(description->schema_id)), NULL};
    if (catalog->prefers_providers || (!description->schema && !find_event(candidates[0], type)))
        TRY(catalog_find_manifest(catalog, &description->provider_guid, &candidates[1]));
    type->provider = candidates[0] ? candidates[0] : candidates[1];
    if (description->schema || !type->provider)
        type->provider = description->provider;
    type->schema = description->schema;
    if (description->metadata.size)
        return read_metadata(catalog, description->metadata, type);
    /* Its id means nothing. */
    if (description->form == EVENT_FORM_TRACELOGGING)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(candidates) && !type->schema; i++) {
        type->schema = find_event(candidates[i], type);
        if (type->schema)
            type->provider = candidates[i];
    }
    if (!type->schema)
        type->schema = description->last_resort;
    else if (catalog->prefers_providers && candidates[1])
        prefer_provider(type, candidates[1]);
    return NULL;
}

pk_error *catalog_type(struct catalog *catalog, const struct type_description *description,
                       const struct event_type **out)
{
    buffer_clear(&catalog->key);
    type_description_write(description, &catalog->key);
    const uintptr_t found[] = {description->form, (uintptr_t)description->provider,
                               (uintptr_t)description->schema, (uintptr_t)description->last_resort};
    buffer_append(&catalog->key, found, sizeof found);
    TRY(buffer_check(&catalog->key));
    *out = map_get(&catalog->types, buffer_bytes(&catalog->key));
    if (*out)
        return NULL;

    struct event_type *type = ARENA_NEW(&catalog->arena, struct event_type, 1);
    TRY_ALLOC(type);
    *type = (struct event_type){
        .index = (uint32_t)catalog->types.count,
        .provider_guid = description->provider_guid,
        .provider_name = arena_strdup(&catalog->arena, description->provider_name),
        .descriptor = description->descriptor,
        .pointer_size = description->pointer_size,
        .wchar_size = description->wchar_size,
        .string_only = description->flags & TYPE_STRING_ONLY,
        .form = description->metadata.size ? EVENT_FORM_TRACELOGGING : description->form,
    };
    TRY_ALLOC(type->provider_name);
    TRY(find_schema(catalog, description, type));
    if (!*type->provider_name && type->provider && type->provider->name)
        type->provider_name = type->provider->name;
    type->is_from_windows = description->flags & TYPE_FROM_WINDOWS;
    type->is_derived = description->flags & TYPE_DERIVED;
    type->is_background =
        type->is_derived || strcmp(type->provider_name, PK_PROCESSES_PROVIDER) == 0;
    TRY_ALLOC(map_put(&catalog->types, buffer_bytes(&catalog->key), type));
    *out = type;
    return NULL;
}

struct type_description type_description_of(const char *provider, const struct pikes_event *event)
{
    struct type_description description = {
        .provider_name = provider,
        .descriptor = event->descriptor,
        .metadata = bytes_of(event->metadata, event->metadata_size),
        .pointer_size = sizeof(void *),
        .wchar_size = sizeof(wchar_t),
    };
    pikes_guid_from_name(provider, &description.provider_guid);
    return description;
}
