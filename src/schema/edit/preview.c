/* Previews come from the decoder and the header generator themselves, so they cannot differ. */
#include "schema/edit/preview.h"

#include "schema/header.h"
#include "schema/message.h"

#include <stdio.h>

struct sampling {
    const struct schema_fields *top;
    struct buffer *out;
    size_t value_count; /* bounds the work when values take no bytes */
};

static bool is_over_limit(const struct sampling *sampling)
{
    return sampling->out->size > PIKES_MAX_PAYLOAD || sampling->value_count > 1 << 20;
}

static uint64_t number_of(const struct schema_fields *fields, size_t index)
{
    const struct schema_map *map = fields->items[index].map;
    return map && map->entries.count ? map->entries.items[0].value : index % 100 + 1;
}

static uint64_t extent_of(const struct sampling *sampling, const struct schema_fields *fields,
                          struct schema_extent extent)
{
    if (extent.kind == EXTENT_SIBLING || extent.kind == EXTENT_TOP_LEVEL)
        return number_of(extent.kind == EXTENT_SIBLING ? fields : sampling->top, extent.value);
    return extent.value;
}

/* Exactly `length` characters, of which those past the text are NUL. */
static void put_characters(struct sampling *sampling, const char *text, uint64_t length,
                           size_t width)
{
    for (; length && !is_over_limit(sampling); length--, sampling->value_count++) {
        uint32_t character = (uint8_t)*text > 0x7e ? '?' : (uint8_t)*text;
        buffer_append(sampling->out, &character, width);
        text += *text != 0;
    }
}

static void put_string(struct sampling *sampling, const struct schema_field *field, uint64_t length)
{
    char text[64];
    snprintf(text, sizeof text, "sample %s", field->name);
    bool is_wide = field->in == IN_WIDE_STRING || field->in == IN_COUNTED_WIDE_STRING;
    size_t width = is_wide ? SAMPLE_WCHAR_SIZE : 1;
    if (field->in >= IN_COUNTED_WIDE_STRING) {
        length = strlen(text);
        buffer_append(sampling->out, &(uint16_t){(uint16_t)(length * width)}, sizeof(uint16_t));
    } else if (field->length.kind == EXTENT_NONE) {
        length = field->in == IN_BINARY ? 0 : strlen(text) + 1;
    }
    put_characters(sampling, text, length, width);
}

/* Empty for a number or a string. */
static struct bytes constant_of(enum in_type type)
{
    static const float single = 1.5F;
    static const double real = 1.5;
    static const uint64_t file_time = 133485408000000000; /* both are the start of 2024 */
    static const uint16_t system_time[8] = {2024, 1, 1, 1};
    static const uint8_t system_sid[] = {1, 1, 0, 0, 0, 0, 0, 5, 18, 0, 0, 0};
    static const struct pikes_guid guid = {0x01234567, 0x89ab, 0xcdef, {1, 2, 3, 4, 5, 6, 7, 8}};
    const struct bytes constants[] = {
        [IN_FLOAT] = bytes_of(&single, sizeof single),
        [IN_DOUBLE] = bytes_of(&real, sizeof real),
        [IN_GUID] = bytes_of(&guid, sizeof guid),
        [IN_FILETIME] = bytes_of(&file_time, sizeof file_time),
        [IN_SYSTEMTIME] = bytes_of(system_time, sizeof system_time),
        [IN_SID] = bytes_of(system_sid, sizeof system_sid),
    };
    return (size_t)type < COUNT_OF(constants) ? constants[type] : (struct bytes){0};
}

static void put_fields(struct sampling *sampling, const struct schema_fields *fields)
{
    for (size_t i = 0; i < fields->count; i++) {
        const struct schema_field *field = &fields->items[i];
        uint64_t count = field->count.kind ? extent_of(sampling, fields, field->count) : 1;
        struct bytes constant = constant_of(field->in);
        size_t size = in_type_size(field->in, sizeof(void *));
        for (; count && !is_over_limit(sampling); count--, sampling->value_count++) {
            if (field->in == IN_STRUCT)
                put_fields(sampling, &field->members);
            else if (constant.size)
                buffer_append(sampling->out, constant.data, constant.size);
            else if (size)
                buffer_append(sampling->out, &(uint64_t){number_of(fields, i)}, size);
            else if (field->in != IN_NULL)
                put_string(sampling, field, extent_of(sampling, fields, field->length));
        }
    }
}

pk_error *preview_payload(const struct schema_event *event, struct buffer *out)
{
    if (!event->template)
        return NULL;
    struct sampling sampling = {&event->template->fields, out};
    put_fields(&sampling, sampling.top);
    return buffer_check(out);
}

pk_error *preview_message(const struct schema_provider *provider, const struct schema_event *event,
                          struct buffer *out)
{
    if (!event->message)
        return NULL;
    AUTO_BUFFER struct buffer payload = {0};
    AUTO_DECODED struct decoded decoded = {0};
    AUTO_ARENA struct arena arena = {0};
    TRY(preview_payload(event, &payload));
    const struct event_type type = {.provider_name = "",
                                    .provider = provider,
                                    .schema = event,
                                    .pointer_size = sizeof(void *),
                                    .wchar_size = SAMPLE_WCHAR_SIZE};
    struct bytes bytes = bytes_of(buffer_string(&payload), payload.size);
    TRY(decode_event(&(struct event){.type = &type, .payload = bytes}, &decoded));
    const struct message *message = message_parse(event->message, MESSAGE_FULL, &arena);
    TRY_ALLOC(message);
    message_append(out, message, &decoded);
    return buffer_check(out);
}

/* The event's macros are the nth in the header, since it has them in the manifest's order. */
static const char *find_macros(const char *header, const struct manifest *manifest,
                               const struct schema_event *event)
{
    const char *at = header;
    for (size_t p = 0; p < manifest->provider_count; p++) {
        for (size_t i = 0; at && i < manifest->providers[p].event_count; i++) {
            const struct schema_event *each = &manifest->providers[p].events[i];
            at = each->not_logged ? at : strstr(at + 1, "\n#define EventEnabled");
            if (each == event)
                return at;
        }
    }
    return NULL;
}

/* `macro` is at the macro's name, and `types` at the line before its writer's first argument. */
static void append_call(struct buffer *out, const char *macro, const char *types)
{
    const char *name = strchrnul(macro, '(');
    buffer_printf(out, "%.*s(", (int)(name - macro), macro);
    while (types && (*name == '(' || *name == ',') && name[1] != ')') {
        types = strchrnul(types + 1, '\n');
        const char *end = strstr(types, "_Arg");
        name += strspn(name, "(, ");
        size_t length = strcspn(name, ",)");
        buffer_printf(out, "%.*s%.*s%s", end ? (int)(end - types) : 0, types, (int)length, name,
                      name[length] == ',' ? "," : "");
        name += length;
    }
    buffer_append_string(out, ");");
}

pk_error *preview_call(const struct manifest *manifest, const struct schema_event *event,
                       struct buffer *out)
{
    if (manifest->error_count || event->not_logged)
        return NULL;
    AUTO_BUFFER struct buffer text = {0}, opening = {0};
    TRY(header_generate(manifest, (struct macro_naming){0}, NULL, &text));
    const char *header = buffer_string(&text), *macros = find_macros(header, manifest, event);
    const char *macro = macros ? strstr(macros, "\n#define EventWrite") : NULL;
    const char *second = macro ? strstr(macro + 1, "\n#define EventWrite") : NULL;
    if (!second)
        return buffer_check(&text);
    const char *writer = strchrnul(second + 1, '\n');
    writer += strspn(writer, "\n ");
    buffer_printf(&opening, " %.*s(\n", (int)strcspn(writer, "("), writer);
    const char *types = strstr(header, buffer_string(&opening));
    TRY(buffer_check(&opening));
    append_call(out, macro + strlen("\n#define "), types ? types + opening.size : NULL);
    return buffer_check(out);
}
