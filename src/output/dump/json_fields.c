/* An event's fields and labels as JSON objects. */
#include "output/dump/format.h"

#include <math.h>

/* The first member of an object leaves out the comma. */
void json_describe_field(struct buffer *out, struct bytes name)
{
    APPEND_LITERAL(out, ",\"");
    escape_json(out, name);
    APPEND_LITERAL(out, "\":");
}

static inline void append_key(struct buffer *out, const struct field_layout *layout, bool is_first)
{
    buffer_append(out, layout->prefix.data + is_first, layout->prefix.size - is_first);
}

static void append_value(struct buffer *out, const struct field_layout *layout,
                         const struct value *value);

static inline void append_object(struct buffer *out, const struct field_layout *layouts,
                                 const struct value *values, size_t count)
{
    APPEND_LITERAL(out, "{");
    for (size_t i = 0; i < count; i++) {
        append_key(out, &layouts[i], i == 0);
        append_value(out, &layouts[i], &values[i]);
    }
    APPEND_LITERAL(out, "}");
}

static void append_array(struct buffer *out, const struct field_layout *layout,
                         const struct value *array, __typeof__(append_value) *append_item)
{
    APPEND_LITERAL(out, "[");
    for (size_t i = 0; i < array->count; i++) {
        buffer_append(out, ",", i > 0);
        append_item(out, layout, value_item(array, i));
    }
    APPEND_LITERAL(out, "]");
}

static void append_value(struct buffer *out, const struct field_layout *layout,
                         const struct value *value)
{
    if (value_is_integer(value->kind)) {
        value_append_decimal(out, value);
    } else if (value->kind == VALUE_POINTER) {
        APPEND_LITERAL(out, "\"");
        append_hex(out, value_bits(value), 1);
        APPEND_LITERAL(out, "\"");
    } else if (value->kind == VALUE_ARRAY) {
        append_array(out, layout, value, append_value);
    } else if (value->kind == VALUE_STRUCT) {
        append_object(out, layout->members, value_item(value, 0), value->count);
    } else if (value->kind == VALUE_NULL) {
        APPEND_LITERAL(out, "null");
    } else if (value->kind == VALUE_BOOLEAN ||
               (value->kind == VALUE_REAL && isfinite(value_real(value)))) {
        value_append_text(out, value);
    } else {
        APPEND_LITERAL(out, "\"");
        value_append_escaped(out, value, ESCAPE_JSON);
        APPEND_LITERAL(out, "\"");
    }
}

void json_append_fields(struct buffer *out, const struct layout *layout,
                        const struct decoded *decoded)
{
    append_object(out, layout->fields, decoded->values.items, decoded->field_count);
}

static bool append_label(struct buffer *out, const struct value *value)
{
    size_t start = out->size;
    APPEND_LITERAL(out, "\"");
    size_t text = out->size;
    if (!value_append_label(out, value)) {
        out->size = start;
        return false;
    }
    escape_in_place(out, text, ESCAPE_JSON);
    APPEND_LITERAL(out, "\"");
    return true;
}

static void append_labels(struct buffer *out, const struct field_layout *layouts,
                          const struct value *values, size_t count);

static void append_item_labels(struct buffer *out, const struct field_layout *layout,
                               const struct value *value)
{
    if (value->kind == VALUE_ARRAY)
        append_array(out, layout, value, append_item_labels);
    else if (value->kind == VALUE_STRUCT)
        append_labels(out, layout->members, value_item(value, 0), value->count);
    else if (!append_label(out, value))
        APPEND_LITERAL(out, "null");
}

/* A value that its map does not name is left out, or in an array is null. */
static void append_labels(struct buffer *out, const struct field_layout *layouts,
                          const struct value *values, size_t count)
{
    APPEND_LITERAL(out, "{");
    size_t empty = out->size;
    for (size_t i = 0; i < count; i++) {
        if (!layouts[i].has_labels)
            continue;
        size_t start = out->size;
        append_key(out, &layouts[i], start == empty);
        if (values[i].kind >= VALUE_ARRAY)
            append_item_labels(out, &layouts[i], &values[i]);
        else if (!append_label(out, &values[i]))
            out->size = start;
    }
    APPEND_LITERAL(out, "}");
}

void json_append_labels(struct buffer *out, const struct layout *layout,
                        const struct decoded *decoded)
{
    append_labels(out, layout->fields, decoded->values.items, decoded->field_count);
}
