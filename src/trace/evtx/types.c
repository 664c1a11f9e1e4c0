/* A record describes its own fields, so its schema is made from it and never from the manifest. */
#include "trace/evtx/types.h"

#include "base/guid.h"
#include "base/utf8.h"
#include "schema/predefined.h"

#include <ctype.h>
#include <pikes/provider.h>

enum {
    MOST_MEMORY = 256 << 20,
    MOST_INSERTIONS = 99
};

struct log_type {
    const struct event_type *own;
    /* For a payload that Windows could not decode: the manifest's, by the size of pointers. */
    const struct event_type *raw[2];
};

/* A provider with one event. */
struct own_schema {
    struct schema_provider provider;
    struct schema_channel channel;
    struct schema_template template;
    struct schema_event event;
};

void log_types_deinit(struct log_types *types)
{
    map_deinit(&types->known);
    buffer_deinit(&types->key);
    decoded_deinit(&types->decoded);
}

static pk_error *make_fields(const struct log_fields *fields, struct arena *arena,
                             struct schema_field **out)
{
    AUTO_BUFFER struct buffer name = {0};
    TRY_ALLOC(*out = ARENA_NEW(arena, struct schema_field, fields->list.count + 1));
    for (size_t i = 0; i < fields->list.count; i++) {
        const struct log_field *field = &fields->list.items[i];
        buffer_clear(&name);
        if (field->name.size)
            utf8_append_wide(&name, field->name, 2);
        else
            buffer_printf(&name, "param%u", field->shape.insertion);
        (*out)[i] = (struct schema_field){
            .name = arena_strdup(arena, buffer_string(&name)),
            .in = field->shape.in,
            .out = field->shape.in == IN_STRING ? OUT_UTF8 : OUT_DEFAULT,
            .count = {field->shape.is_array ? EXTENT_PREFIXED : EXTENT_NONE},
        };
        TRY_ALLOC((*out)[i].name);
    }
    return buffer_check(&name);
}

static bool has_field(struct schema_fields fields, const char *name)
{
    for (size_t i = 0; i < fields.count; i++) {
        if (strcmp(fields.items[i].name, name) == 0)
            return true;
    }
    return false;
}

/*
 * Which of the record's fields, from 1, is the manifest's field number `insertion`; or 0. The name
 * counts before the place, since the manifest may be that of another build.
 */
static size_t find_field(const struct log_fields *fields, const struct schema_field *own,
                         struct schema_fields declared, size_t insertion)
{
    const char *name = insertion <= declared.count ? declared.items[insertion - 1].name : "";
    size_t by_name = 0, by_place = 0;
    for (size_t i = fields->list.count; i > 0; i--) {
        bool has_name = strcmp(own[i - 1].name, name) == 0;
        bool has_place = fields->list.items[i - 1].shape.insertion == insertion;
        if (has_name && has_place)
            return i;
        by_name = has_name ? i : by_name;
        by_place = has_place ? i : by_place;
    }
    return by_name || !by_place || has_field(declared, own[by_place - 1].name) ? by_name : by_place;
}

static void adopt_display(struct schema_field *own, const struct schema_field *declared)
{
    if (own->in == IN_COUNTED_BINARY && declared->in == IN_BINARY)
        own->out = declared->out;
    if (in_type_is_integer(own->in) && in_type_is_integer(declared->in) &&
        in_type_size(own->in, 0) == in_type_size(declared->in, 0)) {
        own->map = declared->map;
        own->out = in_type_allows_out(own->in, declared->out) ? declared->out : OUT_DEFAULT;
    }
}

/* Gives the message's insertions the numbers of the record's fields. Others stay as text. */
static void renumber(const char *message, const size_t *numbers, struct buffer *out)
{
    for (const char *at = message; *at;) {
        if (*at != '%' || at[1] < '1' || at[1] > '9') {
            size_t size = *at == '%' && at[1] ? 2 : 1;
            buffer_append(out, at, size);
            at += size;
            continue;
        }
        size_t insertion = (size_t)(at[1] - '0');
        at += 2;
        if (isdigit((uint8_t)*at))
            insertion = 10 * insertion + (size_t)(*at++ - '0');
        if (numbers[insertion] && numbers[insertion] <= MOST_INSERTIONS)
            buffer_printf(out, "%%%zu", numbers[insertion]);
        else
            buffer_printf(out, "%%%%%zu", insertion);
    }
}

static pk_error *adopt(struct schema_event *event, struct schema_field *own,
                       const struct log_fields *fields, const struct schema_event *declared,
                       struct arena *arena)
{
    struct schema_fields template =
        declared->template ? declared->template->fields : (struct schema_fields){0};
    size_t numbers[MOST_INSERTIONS + 1] = {0};
    for (size_t i = 1; i <= MOST_INSERTIONS; i++) {
        numbers[i] = find_field(fields, own, template, i);
        if (numbers[i] && i <= template.count)
            adopt_display(&own[numbers[i] - 1], &template.items[i - 1]);
    }
    if (!declared->message)
        return NULL;
    AUTO_BUFFER struct buffer message = {0};
    renumber(declared->message, numbers, &message);
    TRY_ALLOC(event->message = arena_strdup(arena, buffer_string(&message)));
    return buffer_check(&message);
}

static uint8_t channel_number(const char *name, const struct schema_event *declared)
{
    for (size_t i = 0; i < PREDEFINED_CHANNEL_COUNT; i++) {
        if (strcmp(predefined_channels[i].name, name) == 0)
            return predefined_channels[i].value;
    }
    return declared ? declared->descriptor.channel : 0;
}

/* With no fields and no message yet. NULL if memory ran out. */
static struct own_schema *start_schema(const struct log_identity *identity,
                                       const struct schema_provider *manifest,
                                       const struct schema_event *declared, struct arena *arena)
{
    struct own_schema *own = ARENA_NEW(arena, struct own_schema, 1);
    if (!own)
        return NULL;
    own->provider = manifest ? *manifest : (struct schema_provider){.guid = identity->guid};
    if (guid_is_zero(&identity->guid))
        pikes_guid_from_name(identity->provider, &own->provider.guid);
    if (*identity->provider || !manifest)
        own->provider.name = arena_strdup(arena, identity->provider);
    if (!*identity->provider && guid_is_zero(&identity->guid))
        own->provider.name = "Unknown";
    own->provider.channels = &own->channel;
    own->provider.templates = &own->template;
    own->provider.events = &own->event;
    own->provider.listed_count = 0;
    own->provider.channel_count = *identity->channel != 0;
    own->provider.template_count = own->provider.event_count = 1;
    own->channel = (struct schema_channel){.name = arena_strdup(arena, identity->channel),
                                           .value = channel_number(identity->channel, declared)};
    own->template.name = "";
    own->event = (struct schema_event){
        .descriptor = identity->descriptor,
        .name = declared ? declared->name : arena_printf(arena, "Event%u", identity->descriptor.id),
        .template = &own->template,
        .channel = *identity->channel ? &own->channel : NULL,
    };
    own->event.descriptor.channel = own->channel.value;
    return own->provider.name && own->channel.name && own->event.name ? own : NULL;
}

static pk_error *intern(struct catalog *catalog, const struct own_schema *own, uint8_t pointer_size,
                        const struct event_type **out)
{
    const struct type_description description = {
        .provider_guid = own->provider.guid,
        .provider_name = own->provider.name,
        .descriptor = own->event.descriptor,
        .pointer_size = pointer_size,
        .wchar_size = 2,
        .flags = TYPE_FROM_WINDOWS,
        .provider = &own->provider,
        .schema = &own->event,
    };
    return catalog_type(catalog, &description, out);
}

/* A record has its fields, so an event of which only the message is known will do. */
static const struct schema_event *find_declared(const struct schema_provider *manifest,
                                                const struct log_identity *identity)
{
    const struct schema_provider listing = {.events = manifest->listed,
                                            .event_count = manifest->listed_count};
    const struct pikes_descriptor *descriptor = &identity->descriptor;
    return schema_find_event(manifest, descriptor->id, descriptor->version)
               ?: schema_find_event(&listing, descriptor->id, descriptor->version);
}

static NOINLINE pk_error *create_type(struct log_types *types, const struct log_identity *identity,
                                      const struct log_fields *fields, struct log_type *out)
{
    struct arena *arena = &types->catalog->arena;
    const struct schema_provider *manifest = NULL;
    if (!guid_is_zero(&identity->guid))
        TRY(catalog_find_manifest(types->catalog, &identity->guid, &manifest));
    const struct schema_event *declared = manifest ? find_declared(manifest, identity) : NULL;
    struct own_schema *own = start_schema(identity, manifest, declared, arena);
    struct schema_field *list;
    TRY_ALLOC(own);
    TRY(make_fields(fields, arena, &list));
    own->template.fields = (struct schema_fields){list, fields->list.count};
    if (declared && !fields->is_undecoded)
        TRY(adopt(&own->event, list, fields, declared, arena));
    if (fields->message && fields->message <= MOST_INSERTIONS)
        TRY_ALLOC(own->event.message = arena_printf(arena, "%%%zu", fields->message));
    TRY(intern(types->catalog, own, LOG_POINTER_SIZE, &out->own));
    if (!declared || !declared->template || !fields->is_undecoded)
        return NULL;

    TRY_ALLOC(own = start_schema(identity, manifest, declared, arena));
    own->template = *declared->template;
    own->event.message = declared->message;
    TRY(intern(types->catalog, own, 8, &out->raw[0]));
    return intern(types->catalog, own, 4, &out->raw[1]);
}

static pk_error *find_type(struct log_types *types, const struct log_identity *identity,
                           const struct log_fields *fields, const struct log_type **out)
{
    struct buffer *key = &types->key;
    buffer_clear(key);
    buffer_append(key, &identity->guid, sizeof identity->guid);
    buffer_append(key, &identity->descriptor, sizeof identity->descriptor);
    buffer_append_sized(key, bytes_of_string(identity->provider));
    buffer_append_sized(key, bytes_of_string(identity->channel));
    buffer_append_varint(key, 2 * fields->message + fields->is_undecoded);
    for (size_t i = 0; i < fields->list.count; i++) {
        const struct log_field *field = &fields->list.items[i];
        buffer_append_sized(key, field->name);
        buffer_append(key, &field->shape, sizeof field->shape);
    }
    TRY(buffer_check(key));
    if ((*out = map_get(&types->known, buffer_bytes(key))))
        return NULL;

    types->memory += 2 * sizeof(struct own_schema) + 3 * key->size +
                     fields->list.count * sizeof(struct schema_field);
    if (types->memory > MOST_MEMORY)
        return error_new("%s: its kinds of record take over %d MB, which is the limit", types->path,
                         MOST_MEMORY >> 20);
    struct log_type *type = ARENA_NEW(&types->catalog->arena, struct log_type, 1);
    TRY_ALLOC(*out = type);
    TRY(create_type(types, identity, fields, type));
    TRY_ALLOC(map_put(&types->known, buffer_bytes(key), type));
    return NULL;
}

pk_error *log_types_apply(struct log_types *types, const struct log_identity *identity,
                          const struct log_fields *fields, struct event *event)
{
    const struct log_type *type;
    TRY(find_type(types, identity, fields, &type));
    for (size_t i = 0; i < COUNT_OF(type->raw) && type->raw[i]; i++) {
        event->type = type->raw[i];
        event->payload = fields->raw;
        TRY(decode_event(event, &types->decoded));
        if (types->decoded.fits)
            return NULL;
    }
    event->type = type->own;
    event->payload = buffer_bytes(&fields->payload);
    return NULL;
}
