/* Walks the fields of the verifier's events, and decodes them. A later release only adds fields. */
#include "sources/verifier/tables/fields.h"

const struct pikes_event verifier_events[] = {PK_EACH_VERIFIER_EVENT(PK_AS_EVENT)};

/* In metadata a field is its name, a NUL and its type. */
static struct verifier_field field_at(const char *name, size_t offset)
{
    const char *type = *name ? name + strlen(name) + 1 : name;
    return (struct verifier_field){name, (uint8_t)type[0], offset, type + 1};
}

struct verifier_field verifier_first_field(enum pk_verifier_event id)
{
    const char *event_name = (const char *)verifier_events[id].metadata + 1;
    return field_at(event_name + strlen(event_name) + 1, 0);
}

struct verifier_field verifier_next_field(struct verifier_field field)
{
    return field_at(field.rest, field.offset + sizeof(uint64_t));
}

void verifier_decoder_deinit(struct verifier_decoder *decoder)
{
    decoded_deinit(&decoder->decoded);
    map_deinit(&decoder->strings);
    arena_deinit(&decoder->arena);
}

enum pk_verifier_event verifier_event_id(const struct event_type *type)
{
    bool is_ours = strcmp(type->provider_name, PK_VERIFIER_PROVIDER) == 0 &&
                   type->descriptor.id < PK_VERIFIER_EVENTS;
    return is_ours ? type->descriptor.id : 0;
}

pk_error *verifier_decode(struct verifier_decoder *decoder, const struct event *event,
                          union verifier_fields *out)
{
    TRY(decode_event(event, &decoder->decoded));
    memset(out, 0, sizeof *out);
    size_t count = 0;
    FOR_EACH_VERIFIER_FIELD(field, event->type->descriptor.id) {
        void *member = (char *)out + field.offset;
        struct bytes bytes = {0};
        if (count < decoder->decoded.field_count)
            bytes = decoder->decoded.values.items[count++].bytes;
        if (field.type == IN_STRING) {
            TRY_ALLOC(*(const char **)member =
                          bytes.size ? map_intern(&decoder->strings, bytes) : "");
        } else if (bytes.size == sizeof(uint64_t)) {
            memcpy(member, bytes.data, bytes.size);
        }
    }
    return NULL;
}
