/* The search for formats is shared by all the traces of a reader. */
#include "trace/etl/messages.h"

enum {
    MOST_PDBS = 65536
};

void messages_deinit(struct messages *messages)
{
    ARRAY_DEINIT(&messages->clues.pdbs);
    map_deinit(&messages->known_pdbs);
    buffer_deinit(&messages->payload);
    arena_deinit(&messages->arena);
}

pk_error *messages_note_pdb(struct messages *messages, const struct record *record,
                            bool is_of_provider)
{
    /* Both end in the GUID, the age and the path. An image's starts with its base and pid. */
    size_t skipped =
        is_of_provider ? 0 : MIN(record->identity.pointer_size + 4U, record->payload.size);
    struct bytes identity = {record->payload.data + skipped, record->payload.size - skipped};
    struct wpp_pdb pdb = {.is_of_provider = is_of_provider};
    size_t fixed = sizeof pdb.identity;
    if (identity.size <= fixed || messages->clues.pdbs.count == MOST_PDBS)
        return NULL;
    struct bytes key = {identity.data, fixed + is_of_provider};
    if (map_get(&messages->known_pdbs, key))
        return NULL;
    memcpy(&pdb.identity, identity.data, fixed);
    pdb.path = arena_copy(&messages->arena, identity.data + fixed, identity.size - fixed);
    TRY_ALLOC(pdb.path && map_put(&messages->known_pdbs, key, messages) &&
              ARRAY_PUSH(&messages->clues.pdbs, pdb));
    return NULL;
}

pk_error *messages_describe(struct messages *messages, const struct etl_file *file,
                            const struct record_identity *identity,
                            struct type_description *description, const struct wpp_schema **out)
{
    struct read_context *context = file->context;
    /* Before Windows Vista a message did not say how wide its pointers are. */
    if (identity->message_flags & MESSAGE_OF_UNKNOWN_WIDTH && file->log.pointer_size == 4)
        description->pointer_size = 4;
    /* A manifest that describes the message comes first. */
    const struct event_type *plain;
    TRY(catalog_type(&context->catalog, description, &plain));
    if (!context->search || plain->schema != description->schema)
        return NULL;
    if (!context->wpp)
        TRY(wpp_search_create(context->search, &context->wpp));
    const struct wpp_format *format;
    messages->clues.trace = file->input.path;
    TRY(wpp_search_find(context->wpp, &messages->clues, &identity->guid, identity->descriptor.id,
                        &format));
    if (!format)
        return plain->schema ? NULL
                             : wpp_search_report(context->wpp, &messages->clues, &identity->guid,
                                                 identity->descriptor.id);
    TRY(wpp_schema_create(format, description->pointer_size,
                          identity->message_flags & MESSAGE_HAS_SEQUENCE, &context->catalog.arena,
                          out));
    description->provider = &(*out)->provider;
    description->provider_name = format->module;
    description->schema = description->provider->events;
    description->descriptor.level = description->schema->descriptor.level;
    return NULL;
}

pk_error *messages_complete(struct messages *messages, const struct wpp_schema *schema,
                            const struct record *record, struct event *event)
{
    bool has_sequence = record->identity.message_flags & MESSAGE_HAS_SEQUENCE;
    struct wpp_header header = wpp_header_of(event, has_sequence ? record->sequence : 0);
    buffer_clear(&messages->payload);
    wpp_schema_payload(schema, &header, record->payload, &messages->payload);
    event->payload = buffer_bytes(&messages->payload);
    return buffer_check(&messages->payload);
}
