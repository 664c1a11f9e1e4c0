/*
 * In order: the event's own metadata, EventSource, a merge, the user's manifests, a built-in
 * layout.
 */
#include "trace/etl/kinds.h"

enum {
    MOST_KINDS = 250000,
    MOST_SCHEMA_BYTES = 256 << 20,
    MEMORY_PER_METADATA_BYTE = 64, /* a field may take two bytes there */
};

void kinds_deinit(struct kinds *kinds)
{
    layouts_deinit(&kinds->layouts);
    merged_deinit(&kinds->merged);
    event_sources_deinit(&kinds->sources);
    messages_deinit(&kinds->messages);
    map_deinit(&kinds->known);
    buffer_deinit(&kinds->key);
    decoded_deinit(&kinds->decoded);
    arena_deinit(&kinds->arena);
}

static bool has_room(struct kinds *kinds, struct etl_file *file, uint64_t offset)
{
    size_t memory = kinds->merged.memory + kinds->sources.memory + kinds->metadata_memory;
    if (!kinds->is_full && memory > MOST_SCHEMA_BYTES) {
        etl_file_warn(file, offset, "its schemas take over %d MB; further ones are not used",
                      MOST_SCHEMA_BYTES >> 20);
        kinds->is_full = true;
    }
    return !kinds->is_full;
}

pk_error *kinds_learn(struct kinds *kinds, struct etl_file *file, uint64_t offset,
                      const struct record *record, const struct etl_layout *layout)
{
    enum role role = layout ? layout->role : ROLE_NONE;
    if (role == ROLE_WPP_PDB || role == ROLE_IMAGE_PDB)
        return messages_note_pdb(&kinds->messages, record, role == ROLE_WPP_PDB);
    if ((role != ROLE_MERGED_EVENT && role != ROLE_MERGED_MAP && !is_manifest_piece(record)) ||
        !has_room(kinds, file, offset))
        return NULL;
    if (role == ROLE_MERGED_EVENT)
        return merged_add_event(&kinds->merged, record->payload);
    if (role == ROLE_MERGED_MAP)
        return merged_add_map(&kinds->merged, record->payload);
    return event_sources_add(&kinds->sources, record);
}

static pk_error *find_embedded(struct kinds *kinds, const struct record *record,
                               struct type_description *out)
{
    const struct record_identity *identity = &record->identity;
    uint32_t choice = event_sources_choose(&kinds->sources, &identity->guid, record->header.pid);
    out->provider = event_sources_provider(&kinds->sources, choice);
    if (out->provider && identity->form == EVENT_FORM_MANIFEST)
        out->schema =
            schema_find_event(out->provider, identity->descriptor.id, identity->descriptor.version);
    if (out->schema || kinds->is_full)
        return NULL;
    const struct schema_provider *merged;
    TRY(merged_find(&kinds->merged, identity, &merged));
    if (merged) {
        out->provider = merged;
        out->schema = merged->events;
    }
    return NULL;
}

static pk_error *describe(struct kinds *kinds, const struct record *record,
                          const struct etl_layout *layout, struct type_description *out)
{
    const struct schema_event *built_in = layout ? layout->type.schema : NULL;
    /* Only some merges describe the kernel's events, which keep one set of names in all traces. */
    TRY(built_in && out->form == EVENT_FORM_CLASSIC ? NULL : find_embedded(kinds, record, out));
    if (built_in) {
        *(layout->role == ROLE_MANAGED_STACK ? &out->schema : &out->last_resort) = built_in;
        out->provider = out->provider ?: layout->type.provider;
    }
    if (layout && out->form == EVENT_FORM_CLASSIC)
        out->provider_name =
            layout->class->use == CLASS_MERGE ? "KernelTraceControl" : "Windows Kernel";
    else if (layout && !out->provider)
        out->provider_name = layout->class->name;
    if (record->provider_name.size)
        TRY_ALLOC(out->provider_name = arena_copy(&kinds->arena, record->provider_name.data,
                                                  record->provider_name.size));

    struct schema_event *own = NULL;
    if (record->identity.string_only)
        TRY(layout_schema("String", "wstr Text", &kinds->arena, &own));
    else if (is_manifest_piece(record))
        TRY(layout_schema("ManifestData", MANIFEST_PIECE_FIELDS, &kinds->arena, &own));
    out->schema = own ? own : out->schema;
    out->flags = TYPE_FROM_WINDOWS | (record->identity.string_only ? TYPE_STRING_ONLY : 0);
    return NULL;
}

/* A manifest may be of another build, or leave out fields that were never documented. */
static pk_error *keep_built_in(struct catalog *catalog, struct type_description description,
                               struct record_kind *kind)
{
    if (description.schema || description.metadata.size || !description.last_resort ||
        !kind->type->schema || schema_events_lie_alike(kind->type->schema, description.last_resort))
        return NULL;
    description.schema = description.last_resort;
    return catalog_type(catalog, &description, &kind->built_in);
}

static NOINLINE pk_error *add_kind(struct kinds *kinds, struct etl_file *file, uint64_t offset,
                                   const struct record *record, const struct record_kind **out)
{
    if (kinds->known.count == MOST_KINDS)
        return error_new("%s: it has over %d kinds of event, which is the limit", file->input.path,
                         MOST_KINDS);
    const struct record_identity *identity = &record->identity;
    struct record_kind *kind = ARENA_NEW(&kinds->arena, struct record_kind, 1);
    TRY_ALLOC(kind);
    TRY(layouts_find(&kinds->layouts, identity, &kind->layout));
    struct type_description description = {
        .provider_guid = identity->guid,
        .provider_name = "",
        .descriptor = identity->descriptor,
        .metadata = record->metadata,
        .pointer_size = identity->pointer_size,
        .wchar_size = 2,
        .form = identity->form,
    };
    TRY(describe(kinds, record, kind->layout, &description));
    if (identity->form == EVENT_FORM_WPP)
        TRY(messages_describe(&kinds->messages, file, identity, &description, &kind->message));
    TRY(catalog_type(&file->context->catalog, &description, &kind->type));
    TRY(keep_built_in(&file->context->catalog, description, kind));
    kinds->metadata_memory +=
        MEMORY_PER_METADATA_BYTE * record->metadata.size + 4 * record->provider_name.size;
    has_room(kinds, file, offset);
    *out = kind;
    return NULL;
}

static NOINLINE pk_error *search(struct kinds *kinds, struct etl_file *file, uint64_t offset,
                                 const struct record *record, const struct record_kind **out)
{
    struct record_identity identity = record->identity;
    if (kinds->sources.has_rivals)
        identity.variant =
            event_sources_choose(&kinds->sources, &identity.guid, record->header.pid);
    buffer_clear(&kinds->key);
    buffer_append(&kinds->key, &identity, sizeof identity);
    buffer_append_sized(&kinds->key, record->metadata);
    buffer_append_sized(&kinds->key, record->provider_name);
    TRY(buffer_check(&kinds->key));
    if ((*out = map_get(&kinds->known, buffer_bytes(&kinds->key))))
        return NULL;
    if (kinds->is_full && (record->metadata.size || record->provider_name.size)) {
        struct record bare = *record;
        bare.metadata.size = bare.provider_name.size = 0;
        return search(kinds, file, offset, &bare, out);
    }
    TRY(add_kind(kinds, file, offset, record, out));
    TRY_ALLOC(map_put(&kinds->known, buffer_bytes(&kinds->key), *out));
    return NULL;
}

pk_error *kinds_find(struct kinds *kinds, struct etl_file *file, uint64_t offset,
                     const struct record *record, const struct record_kind **out)
{
    bool is_process_needed =
        kinds->sources.has_rivals && record->identity.form == EVENT_FORM_MANIFEST;
    if (record->metadata.size || record->provider_name.size || is_process_needed)
        return search(kinds, file, offset, record, out);
    struct recent_entry *entry = recent_entry(&kinds->recent, &record->identity);
    if (UNLIKELY(!recent_holds(entry, &record->identity))) {
        TRY(search(kinds, file, offset, record, out));
        *entry = (struct recent_entry){record->identity, *out};
    }
    *out = entry->found;
    return NULL;
}

pk_error *kinds_choose_fitting(struct kinds *kinds, const struct record_kind *kind,
                               struct event *event)
{
    if (event_plainly_fits(event))
        return NULL;
    TRY(decode_event(event, &kinds->decoded));
    if (kinds->decoded.fits)
        return NULL;
    event->type = kind->built_in;
    TRY(decode_event(event, &kinds->decoded));
    if (!kinds->decoded.fits)
        event->type = kind->type;
    return NULL;
}
