/* Each definition is copied out before it is looked at, since a program could change it meanwhile.
 */
#include "record/definitions.h"

#include "wire/classic.h"
#include "wire/registry.h"

struct definition {
    struct pk_definition head;
    struct buffer rest;
};

static void definition_deinit(struct definition *definition)
{
    buffer_deinit(&definition->rest);
}

static bool copy_definition(const struct pk_pool_memory *memory, uint16_t index,
                            enum pk_definition_kind kind, struct definition *out)
{
    /* Pairs with the swap in runtime/define.c. */
    size_t offset = (LOAD_ACQUIRE(&memory->types[index % PK_POOL_TYPES]) & PK_TYPE_OFFSET_MASK) * 8;
    size_t end = PK_POOL_DEFINITION_BYTES - sizeof out->head;
    if (!offset || offset > end)
        return false;
    memcpy(&out->head, memory->definitions + offset, sizeof out->head);
    size_t limit = kind == PK_DEFINE_EVENT ? UINT16_MAX : PK_POOL_DEFINITION_BYTES;
    if (out->head.kind != kind || out->head.size > MIN(end - offset, limit) ||
        out->head.name_size > MIN(out->head.size, PK_NAME_SIZE - 1))
        return false;
    buffer_append(&out->rest, memory->definitions + offset + sizeof out->head, out->head.size);
    return true;
}

static void make_classic(struct type_description *description)
{
    struct pk_classic_type classic;
    if (description->metadata.size != sizeof classic)
        return;
    memcpy(&classic, description->metadata.data, sizeof classic);
    description->provider_guid = classic.class_guid;
    description->descriptor.level = (uint8_t)classic.level;
    description->metadata.size = 0;
    description->form = EVENT_FORM_CLASSIC;
}

pk_error *definitions_read(const struct pk_pool *pool, uint16_t index, struct writer *writer,
                           struct pool_type *out)
{
    CLEANUP(definition_deinit) struct definition event = {0}, provider = {0};
    *out = (struct pool_type){0};
    if (!copy_definition(pool->memory, index, PK_DEFINE_EVENT, &event) ||
        !copy_definition(pool->memory, event.head.provider, PK_DEFINE_PROVIDER, &provider))
        return NULL;
    TRY(buffer_check(&event.rest));
    TRY(buffer_check(&provider.rest));

    char name[PK_NAME_SIZE] = "";
    memcpy(name, provider.rest.data, provider.head.name_size);
    struct type_description description = {
        .provider_guid = provider.head.guid,
        .provider_name = name,
        .descriptor = event.head.descriptor,
        .metadata = buffer_bytes(&event.rest),
        .pointer_size = provider.head.pointer_size == 4 ? 4 : 8,
        .wchar_size = provider.head.wchar_size == 2 ? 2 : 4,
        .flags = event.head.flags & PIKES_EVENT_STRING_ONLY ? TYPE_STRING_ONLY : 0,
    };
    if (event.head.flags & PK_EVENT_CLASSIC)
        make_classic(&description);
    struct bytes schema = bytes_of(provider.rest.data + provider.head.name_size,
                                   provider.rest.size - provider.head.name_size);
    if (schema.size)
        TRY(writer_schema(writer, schema, &description.schema_id));
    out->is_elapsed = event.head.flags & PIKES_EVENT_ELAPSED;
    return writer_type(writer, &description, &out->type);
}
