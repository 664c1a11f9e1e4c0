/*
 * Reads TraceLogging metadata: tags, the event's name, and then for each field its name, in-type
 * byte and, where flags say so, an out-type byte, tags, and a count or a custom type's schema.
 */
#include "schema/tracelogging.h"

#include "base/array.h"
#include "schema/predefined.h"
#include "wire/optional_tag.h"

enum {
    MORE_FOLLOWS = 0x80, /* in a tag, an in-type and an out-type */
    IN_TYPE_MASK = 0x1f,
    SHAPE_MASK = 0x60,
    SHAPE_FIXED_ARRAY = 0x20,
    SHAPE_VARIABLE_ARRAY = 0x40,
    SHAPE_CUSTOM = 0x60,
};

/* The fields in the order of the metadata: a struct's members follow it. */
struct flat_fields {
    ARRAY(struct schema_field) all;
    size_t next;
};

static void flat_fields_deinit(struct flat_fields *flat)
{
    ARRAY_DEINIT(&flat->all);
}

/* One of TraceLogging's numbers stands for several of TDH's, by the width of the value. */
static enum out_type sized_out_type(enum in_type in, const enum out_type by_width[4])
{
    if (!in_type_is_integer(in) && in != IN_POINTER)
        return OUT_DEFAULT;
    return by_width[__builtin_ctzl(in_type_size(in, sizeof(uint64_t)))];
}

static enum out_type convert_out_type(enum in_type in, uint8_t out)
{
    enum {
        HEX = 4,
        SIGNED = 17,
        UNSIGNED = 18
    };
    static const enum out_type hex[] = {OUT_HEX8, OUT_HEX16, OUT_HEX32, OUT_HEX64};
    static const enum out_type with_sign[] = {OUT_INT8, OUT_INT16, OUT_INT32, OUT_INT64};
    static const enum out_type no_sign[] = {OUT_UINT8, OUT_UINT16, OUT_UINT32, OUT_UINT64};
    static const enum out_type plain[] = {
        [2] = OUT_STRING,
        [3] = OUT_BOOLEAN,
        [5] = OUT_PID,
        [6] = OUT_TID,
        [7] = OUT_PORT,
        [8] = OUT_IPV4,
        [9] = OUT_IPV6,
        [10] = OUT_SOCKET_ADDRESS,
        [11] = OUT_XML,
        [12] = OUT_JSON,
        [13] = OUT_WIN32_ERROR,
        [14] = OUT_NTSTATUS,
        [15] = OUT_HRESULT,
        [16] = OUT_DATETIME,
        [33] = OUT_DATETIME_INVARIANT,
        [35] = OUT_UTF8,
        [36] = OUT_PKCS7,
        [37] = OUT_CODE_POINTER,
        [38] = OUT_DATETIME_UTC,
    };
    if (out == HEX || out == SIGNED || out == UNSIGNED)
        return sized_out_type(in, out == HEX ? hex : out == SIGNED ? with_sign : no_sign);
    return out < COUNT_OF(plain) ? plain[out] : OUT_DEFAULT;
}

static void set_types(struct schema_field *field, enum in_type in, uint8_t out)
{
    field->in = in == IN_BINARY ? IN_COUNTED_BINARY : in;
    if (in == IN_STRUCT) {
        field->members.count = out;
        return;
    }
    field->out = convert_out_type(in, out);
    if (field->out == OUT_DATETIME && (in == IN_INT64 || in == IN_UINT64))
        field->in = IN_FILETIME;
    if (!in_type_allows_out(field->in, field->out))
        field->out = OUT_DEFAULT;
}

static pk_error *skip_tags(struct cursor *in)
{
    uint8_t byte;
    do
        TRY(CURSOR_READ(in, &byte));
    while (byte & MORE_FOLLOWS);
    return NULL;
}

static pk_error *read_name(struct cursor *in, struct arena *arena, const char **out)
{
    TRY(cursor_string(in, out));
    TRY_ALLOC(*out = arena_strdup(arena, *out));
    return NULL;
}

static pk_error *read_field(struct cursor *in, struct arena *arena, struct schema_field *field)
{
    uint8_t in_byte, out_byte = 0;
    TRY(read_name(in, arena, &field->name));
    TRY(CURSOR_READ(in, &in_byte));
    if (in_byte & MORE_FOLLOWS)
        TRY(CURSOR_READ(in, &out_byte));
    size_t left = cursor_left(in);
    if (out_byte & MORE_FOLLOWS)
        TRY(skip_tags(in));
    const size_t tag_size = sizeof PK_OPTIONAL_TAG - 1;
    field->optional = left - cursor_left(in) == tag_size &&
                      memcmp(in->at - tag_size, PK_OPTIONAL_TAG, tag_size) == 0;

    uint16_t number;
    switch (in_byte & SHAPE_MASK) {
    case SHAPE_CUSTOM: /* The in-type names a serializer, whose output is kept as bytes. */
        field->in = IN_COUNTED_BINARY;
        TRY(CURSOR_READ(in, &number));
        return cursor_skip(in, number);
    case SHAPE_FIXED_ARRAY:
        TRY(CURSOR_READ(in, &number));
        field->count = (struct schema_extent){EXTENT_FIXED, number};
        break;
    case SHAPE_VARIABLE_ARRAY:
        field->count.kind = EXTENT_PREFIXED;
        break;
    }
    int type = in_byte & IN_TYPE_MASK;
    if (type >= IN_TYPE_COUNT)
        return cursor_error(in, "field \"%s\" has the unknown type %d", field->name, type);
    set_types(field, type, out_byte & ~MORE_FOLLOWS);
    return NULL;
}

/* Takes the next field, with all that is inside it. */
static pk_error *nest_field(const struct cursor *in, struct flat_fields *flat, struct arena *arena,
                            int depth, struct schema_field *out)
{
    *out = flat->all.items[flat->next++];
    if (out->in != IN_STRUCT)
        return NULL;
    if (depth == SCHEMA_MAX_DEPTH)
        return cursor_error(in, "struct \"%s\" is over %d levels deep", out->name,
                            SCHEMA_MAX_DEPTH);
    struct schema_field *members = ARENA_NEW(arena, struct schema_field, out->members.count);
    TRY_ALLOC(members);
    out->members.items = members;
    for (size_t i = 0; i < out->members.count; i++) {
        if (flat->next == flat->all.count)
            return cursor_error(in, "struct \"%s\" has only %zu of its %zu fields", out->name, i,
                                out->members.count);
        TRY(nest_field(in, flat, arena, depth + 1, &members[i]));
    }
    return NULL;
}

static pk_error *read_template(struct cursor *in, struct arena *arena, struct schema_event *event)
{
    CLEANUP(flat_fields_deinit) struct flat_fields flat = {0};
    while (cursor_left(in)) {
        struct schema_field field = {0};
        TRY(read_field(in, arena, &field));
        TRY_ALLOC(ARRAY_PUSH(&flat.all, field));
    }
    struct schema_template *template = ARENA_NEW(arena, struct schema_template, 1);
    struct schema_field *fields = ARENA_NEW(arena, struct schema_field, flat.all.count);
    TRY_ALLOC(template && fields);
    template->name = event->name;
    template->fields.items = fields;
    while (flat.next < flat.all.count)
        TRY(nest_field(in, &flat, arena, 1, &fields[template->fields.count++]));
    event->template = template;
    return NULL;
}

pk_error *tracelogging_read(struct cursor *in, const struct pikes_descriptor *descriptor,
                            struct arena *arena, const struct schema_event **out)
{
    struct schema_event *event = ARENA_NEW(arena, struct schema_event, 1);
    TRY_ALLOC(event);
    event->descriptor = *descriptor;
    TRY(skip_tags(in));
    TRY(read_name(in, arena, &event->name));
    event->declared_name = event->name;
    if (cursor_left(in))
        TRY(read_template(in, arena, event));
    *out = event;
    return NULL;
}
