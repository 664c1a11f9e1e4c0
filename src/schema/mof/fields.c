/* A property's type and its qualifiers together decide how it is laid out and shown. */
#include "schema/mof/fields.h"

#include <ctype.h>
#include <strings.h>

enum {
    MOST_PROPERTIES = 1024, /* of a class */
    MOST_WORK = 1 << 20     /* embedded classes can multiply */
};

struct layout {
    const char *name;
    enum in_type in;
    enum out_type out;
};

static const struct layout types[] = {
    {"uint8", IN_UINT8},     {"sint8", IN_INT8},
    {"uint16", IN_UINT16},   {"sint16", IN_INT16},
    {"uint32", IN_UINT32},   {"sint32", IN_INT32},
    {"uint64", IN_UINT64},   {"sint64", IN_INT64},
    {"real32", IN_FLOAT},    {"real64", IN_DOUBLE},
    {"string", IN_STRING},   {"char16", IN_UINT16, OUT_STRING},
    {"boolean", IN_BOOLEAN}, {NULL},
};

/* WmiTime is on the trace's own clock, so it stays a number. */
static const struct layout extensions[] = {
    {"Guid", IN_GUID},
    {"IPAddr", IN_UINT32, OUT_IPV4},
    {"IPAddrV4", IN_UINT32, OUT_IPV4},
    {"IPAddrV6", IN_BINARY, OUT_IPV6},
    {"Port", IN_UINT16, OUT_PORT},
    {"RString", IN_STRING},
    {"RWString", IN_WIDE_STRING},
    {"Sid", IN_WBEM_SID},
    {"SizeT", IN_SIZE},
    {"Variant", IN_HEX_DUMP},
    {"WmiTime", IN_UINT64},
    {NULL},
};

/* Narrow, and wide. */
static const struct {
    const char *name;
    enum in_type in[2];
} terminations[] = {
    {"", {IN_STRING, IN_WIDE_STRING}},
    {"NullTerminated", {IN_STRING, IN_WIDE_STRING}},
    {"NotCounted", {IN_STRING, IN_WIDE_STRING}},
    {"Counted", {IN_COUNTED_STRING, IN_COUNTED_WIDE_STRING}},
    {"ReverseCounted", {IN_REVERSED_STRING, IN_REVERSED_WIDE_STRING}},
};

struct numbered {
    uint64_t id;
    const struct property *property;
};

typedef ARRAY(struct numbered) property_list;

struct builder {
    struct mof *mof;
    mapped_fields *mapped;
    int depth;
};

static const struct layout *find_layout(const struct layout *list, const char *name)
{
    while (list->name && strcasecmp(list->name, name) != 0)
        list++;
    return list->name ? list : NULL;
}

static pk_error *charge(struct mof *mof, uint32_t line, size_t work)
{
    return (mof->work += work) > MOST_WORK
               ? mof_error(line, "the file has over %d fields and map entries", MOST_WORK)
               : NULL;
}

/* A class's own property replaces an inherited one of that name. */
static pk_error *gather(struct mof *mof, const struct mof_class *class, bool is_own,
                        property_list *list)
{
    if (class->parent)
        TRY(gather(mof, class->parent, false, list));
    for (const struct property *property = class->properties; property; property = property->next) {
        struct numbered item = {.property = property};
        TRY(charge(mof, class->line, 1 + list->count / 64));
        if (!mof_number(qualifier_text(property->qualifiers, "WmiDataId"), &item.id)) {
            if (is_own)
                TRY(mof_report(mof, true, property->line,
                               "property \"%.200s\" has no WmiDataId, so it is not decoded",
                               property->name));
            continue;
        }
        size_t index = 0;
        while (index < list->count &&
               strcasecmp(list->items[index].property->name, property->name) != 0)
            index++;
        if (index == MOST_PROPERTIES)
            return mof_error(class->line, "the class has over %d properties", MOST_PROPERTIES);
        if (index < list->count)
            list->items[index] = item;
        else
            TRY_ALLOC(ARRAY_PUSH(list, item));
    }
    return NULL;
}

static int by_id(const void *first, const void *second)
{
    const struct numbered *a = first, *b = second;
    return a->id != b->id ? COMPARE(a->id, b->id) : COMPARE(a->property->line, b->property->line);
}

static pk_error *choose_string(const struct property *property, bool is_wide,
                               struct schema_field *field)
{
    const char *termination = qualifier_text(property->qualifiers, "StringTermination");
    for (size_t i = 0; i < COUNT_OF(terminations); i++) {
        if (strcasecmp(termination, terminations[i].name) == 0) {
            field->in = terminations[i].in[is_wide];
            field->out =
                qualifier_find(property->qualifiers, "XMLFragment") ? OUT_XML : OUT_DEFAULT;
            /* It runs to the end of the event, so an empty one takes no bytes. */
            field->optional = strcasecmp(termination, "NotCounted") == 0;
            return NULL;
        }
    }
    return mof_error(property->line,
                     "property \"%.200s\" has the unknown StringTermination \"%.80s\"",
                     property->name, termination);
}

static pk_error *read_fields(struct builder builder, const struct mof_class *class,
                             struct schema_fields *out);

static pk_error *choose_type(struct builder builder, const struct property *property,
                             struct schema_field *field)
{
    static const enum out_type hex_of_size[] = {
        [1] = OUT_HEX8, [2] = OUT_HEX16, [4] = OUT_HEX32, [8] = OUT_HEX64};
    const struct qualifier *qualifiers = property->qualifiers;
    const char *extension = qualifier_text(qualifiers, "Extension");
    int format = tolower((uint8_t)*qualifier_text(qualifiers, "Format"));
    const struct layout *extended = find_layout(extensions, extension),
                        *layout = extended ? extended : find_layout(types, property->type);
    if (qualifier_find(qualifiers, "Pointer") || qualifier_find(qualifiers, "PointerType")) {
        field->in = IN_POINTER;
        return NULL;
    }
    if (!layout && property->embedded) {
        field->in = IN_STRUCT;
        if (++builder.depth > SCHEMA_MAX_DEPTH)
            return mof_error(property->line, "classes are embedded over %d deep", SCHEMA_MAX_DEPTH);
        return read_fields(builder, property->embedded, &field->members);
    }
    if (!layout)
        return mof_error(property->line, "property \"%.200s\" has the unknown %s \"%.80s\"",
                         property->name, *extension ? "extension" : "type",
                         *extension ? extension : property->type);
    field->in = layout->in;
    field->out = layout->out;
    size_t size = in_type_is_integer(field->in) && !extended ? in_type_size(field->in, 0) : 0;
    if (field->in == IN_STRING && !extended)
        return choose_string(property, format == 'w', field);
    if (size && format == 'x')
        field->out = hex_of_size[size];
    else if (size == 1 && (format == 'c' || format == 's'))
        field->out = OUT_STRING;
    return NULL;
}

static pk_error *choose_count(const struct property *property, struct schema_fields earlier,
                              struct schema_field *field)
{
    const char *source = qualifier_text(property->qualifiers, "WmiSizeIs");
    const char *size = property->array_size ?: qualifier_text(property->qualifiers, "MAX");
    uint64_t count;
    if (*source) {
        for (uint32_t i = 0; i < earlier.count; i++) {
            if (strcasecmp(earlier.items[i].name, source) == 0 &&
                schema_field_gives_extent(&earlier.items[i]))
                field->count = (struct schema_extent){EXTENT_SIBLING, i};
        }
        return field->count.kind
                   ? NULL
                   : mof_error(property->line, "WmiSizeIs(\"%.200s\") names no earlier integer",
                               source);
    }
    if (!*size && in_type_size(field->in, sizeof(void *)))
        field->count.kind = EXTENT_REST;
    else if (mof_number(size, &count) && count <= SCHEMA_MAX_EXTENT)
        field->count = (struct schema_extent){EXTENT_FIXED, (uint32_t)count};
    else
        return mof_error(property->line, "array \"%.200s\" needs WmiSizeIs, or a size up to %d",
                         property->name, SCHEMA_MAX_EXTENT);
    return NULL;
}

/* What follows the NUL in an array of characters is not part of its text. */
static void join_characters(struct schema_field *field)
{
    if (field->out != OUT_STRING || field->count.kind == EXTENT_REST)
        return;
    field->in = field->in == IN_UINT16 ? IN_WIDE_STRING : IN_STRING;
    field->length = field->count;
    field->count = (struct schema_extent){0};
}

/* Without a list of numbers, the texts count from 0. Those of BitValues are bits' positions. */
static pk_error *read_map(struct builder builder, const struct property *property,
                          struct schema_field *field)
{
    const struct qualifier *list = property->qualifiers, *bits = qualifier_find(list, "BitValues");
    const struct qualifier *texts = bits ? bits : qualifier_find(list, "Values"),
                           *numbers = qualifier_find(list, bits ? "BitMap" : "ValueMap");
    if (!texts || !in_type_is_integer(field->in))
        return NULL;
    struct mof *mof = builder.mof;
    size_t count = numbers ? MIN(numbers->count, texts->count) : texts->count;
    TRY(charge(mof, property->line, count));
    if (numbers && numbers->count != texts->count)
        TRY(mof_report(mof, false, property->line, "%s has %zu items, but %s has %zu",
                       numbers->name, numbers->count, texts->name, texts->count));
    struct schema_map *map = ARENA_NEW(mof->arena, struct schema_map, 1);
    struct schema_name *entries = ARENA_NEW(mof->arena, struct schema_name, count + 1);
    TRY_ALLOC(map && entries && ARRAY_PUSH(builder.mapped, field));
    *map = (struct schema_map){
        .name = property->name,
        .is_bits = bits || strcasecmp(qualifier_text(list, "ValueType"), "flag") == 0,
        .entries = {entries},
    };
    field->map = map;
    for (size_t i = 0; i < count; i++) {
        uint64_t value = i;
        if ((numbers && !mof_number(numbers->values[i], &value)) || (bits && value > 63)) {
            TRY(mof_report(mof, false, property->line, "\"%.80s\" has no valid number",
                           texts->values[i]));
            continue;
        }
        value = bits ? UINT64_C(1) << value : value;
        entries[map->entries.count++] =
            (struct schema_name){.message = texts->values[i], .value = value};
    }
    return NULL;
}

static pk_error *read_field(struct builder builder, const struct property *property,
                            struct schema_fields earlier, struct schema_field *field)
{
    *field = (struct schema_field){.name = property->name, .line = property->line};
    TRY(choose_type(builder, property, field));
    if (property->is_array) {
        TRY(choose_count(property, earlier, field));
        join_characters(field);
    }
    return read_map(builder, property, field);
}

/* After an error, `out` has the fields before it. */
static pk_error *read_fields(struct builder builder, const struct mof_class *class,
                             struct schema_fields *out)
{
    AUTO_ARRAY property_list list = {0};
    TRY(gather(builder.mof, class, true, &list));
    ARRAY_SORT(&list, by_id);
    struct schema_field *fields =
        ARENA_NEW(builder.mof->arena, struct schema_field, list.count + 1);
    TRY_ALLOC(fields);
    for (*out = (struct schema_fields){fields, 0}; out->count < list.count; out->count++) {
        const struct numbered *item = &list.items[out->count];
        if (out->count && item->id != item[-1].id + 1)
            TRY(mof_report(builder.mof, false, item->property->line,
                           "WmiDataId(%llu) comes after WmiDataId(%llu)",
                           (unsigned long long)item->id, (unsigned long long)item[-1].id));
        TRY(read_field(builder, item->property, *out, &fields[out->count]));
    }
    return NULL;
}

pk_error *mof_fields(struct mof *mof, const struct mof_class *class, mapped_fields *mapped,
                     struct schema_fields *out)
{
    *out = (struct schema_fields){0};
    return mof_report_error(mof, read_fields((struct builder){mof, mapped, 1}, class, out));
}
