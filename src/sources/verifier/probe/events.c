/* Makes each event's metadata and payload from its layout. */
#include "sources/verifier/probe/events.h"

#include <pikes/provider.h>

void verifier_writer_deinit(struct verifier_writer *writer)
{
    buffer_deinit(&writer->payload);
}

static pk_error *define(struct verifier_writer *writer, enum pk_verifier_event id)
{
    const struct verifier_layout *layout = verifier_layout(id);
    AUTO_BUFFER struct buffer metadata = {0};
    buffer_append_byte(&metadata, 0);
    buffer_append(&metadata, layout->name, strlen(layout->name) + 1);
    for (const struct verifier_field *field = layout->fields; field->name; field++) {
        buffer_append(&metadata, field->name, strlen(field->name) + 1);
        buffer_append_byte(&metadata, (uint8_t)field->type);
    }
    TRY(buffer_check(&metadata));
    bool is_finding = id == PK_VERIFIER_FINDING || id == PK_VERIFIER_FINDING_STACK;
    struct pikes_event event = {
        .descriptor = {.id = id, .level = is_finding ? PIKES_ERROR : PIKES_INFO},
        .metadata = metadata.data,
        .metadata_size = (uint32_t)metadata.size};
    struct type_description description = type_description_of(PK_VERIFIER_PROVIDER, &event);
    return writer_type(writer->writer, &description, &writer->types[id]);
}

pk_error *verifier_write(struct verifier_writer *writer, enum pk_verifier_event id,
                         struct outgoing_event event, const void *fields)
{
    if (!writer->types[id])
        TRY(define(writer, id));
    buffer_clear(&writer->payload);
    for (const struct verifier_field *field = verifier_layout(id)->fields; field->name; field++) {
        const void *member = (const char *)fields + field->offset;
        const char *const *text = member;
        if (field->type == VERIFIER_STRING)
            buffer_append(&writer->payload, *text, strlen(*text) + 1);
        else
            buffer_append(&writer->payload, member, sizeof(uint64_t));
    }
    TRY(buffer_check(&writer->payload));
    event.type = writer->types[id];
    event.payload = buffer_bytes(&writer->payload);
    return writer_event(writer->writer, &event);
}
