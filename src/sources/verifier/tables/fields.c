/* Decodes the verifier's events. Fields go by position, since a later release only adds to them. */
#include "sources/verifier/tables/fields.h"

void verifier_decoder_deinit(struct verifier_decoder *decoder)
{
    decoded_deinit(&decoder->decoded);
    map_deinit(&decoder->strings);
    arena_deinit(&decoder->arena);
}

enum pk_verifier_event verifier_event_id(const struct event_type *type)
{
    bool is_ours = strcmp(type->provider_name, PK_VERIFIER_PROVIDER) == 0 &&
                   verifier_layout(type->descriptor.id);
    return is_ours ? type->descriptor.id : 0;
}

pk_error *verifier_decode(struct verifier_decoder *decoder, const struct event *event,
                          union verifier_fields *out)
{
    const struct verifier_layout *layout = verifier_layout(event->type->descriptor.id);
    TRY(decode_event(event, &decoder->decoded));
    memset(out, 0, layout->size);
    for (size_t i = 0; layout->fields[i].name; i++) {
        void *member = (char *)out + layout->fields[i].offset;
        struct bytes bytes = {0};
        if (i < decoder->decoded.field_count)
            bytes = decoder->decoded.values.items[i].bytes;
        if (layout->fields[i].type == VERIFIER_STRING) {
            TRY_ALLOC(*(const char **)member =
                          bytes.size ? map_intern(&decoder->strings, bytes) : "");
        } else if (bytes.size == sizeof(uint64_t)) {
            memcpy(member, bytes.data, bytes.size);
        }
    }
    return NULL;
}
