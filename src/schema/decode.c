/* Walks a payload field by field. The items of each array or struct lie side by side. */
#include "schema/decode.h"

/* Items that take no bytes could otherwise multiply without end. */
enum {
    VALUES_FOR_FREE = 1024,
    VALUES_PER_BYTE = SCHEMA_MAX_DEPTH / 2
};

enum {
    IPV6_SIZE = 16,
    SID_HEADER_SIZE = 8
};

/* Not a struct cursor: a short payload is common, and must cost no error object. */
struct decoding {
    const uint8_t *at;
    const uint8_t *end;
    const struct event_type *type;
    struct decoded *out;
    size_t most_values;
    bool keeps_arrays; /* of characters */
    bool out_of_memory;
};

#define NO_LENGTH UINT64_MAX

void decoded_deinit(struct decoded *decoded)
{
    ARRAY_DEINIT(&decoded->values);
}

static inline size_t left(const struct decoding *walk)
{
    return (size_t)(walk->end - walk->at);
}

static inline bool take(struct decoding *walk, uint64_t size, struct bytes *out)
{
    if (size > left(walk))
        return false;
    *out = bytes_of(walk->at, size);
    walk->at += size;
    return true;
}

static inline bool take_prefix(struct decoding *walk, uint64_t *out)
{
    struct bytes prefix;
    if (!take(walk, 2, &prefix))
        return false;
    *out = load_u16(prefix.data);
    return true;
}

/* The bytes before the first NUL character, or all of them. */
static inline size_t string_size(const uint8_t *text, size_t size, size_t width)
{
    if (width == 1)
        return strnlen((const char *)text, size);
    size_t at = 0;
    for (const uint64_t ones = 0x0001000100010001; width == 2 && at + 8 <= size; at += 8) {
        uint64_t four = load_u64(text + at), zeros = (four - ones) & ~four & ones << 15;
        if (zeros)
            return at + (size_t)__builtin_ctzll(zeros) / 16 * 2;
    }
    for (; at + width <= size; at += width) {
        if (!(width == 2 ? load_u16(text + at) : load_u32(text + at)))
            return at;
    }
    return size;
}

static inline bool take_string(struct decoding *walk, uint64_t length, struct value *out)
{
    if (length != NO_LENGTH) {
        if (!take(walk, length * out->width, &out->bytes))
            return false;
        out->bytes.size = string_size(out->bytes.data, out->bytes.size, out->width);
        return true;
    }
    /* Windows providers often leave the terminator off a last string. */
    if (left(walk) < out->width)
        return false;
    out->bytes = bytes_of(walk->at, string_size(walk->at, left(walk), out->width));
    walk->at += MIN(out->bytes.size + out->width, left(walk));
    return true;
}

static bool take_sid(struct decoding *walk, struct bytes *out)
{
    return left(walk) >= SID_HEADER_SIZE && take(walk, SID_HEADER_SIZE + 4 * walk->at[1], out);
}

static NOINLINE bool take_wbem(struct decoding *walk, enum in_type type, struct value *out)
{
    struct bytes *bytes = &out->bytes;
    if (type == IN_REVERSED_STRING || type == IN_REVERSED_WIDE_STRING) {
        out->width = type == IN_REVERSED_STRING ? 1 : 2;
        return take(walk, 2, bytes) && take(walk, __builtin_bswap16(load_u16(bytes->data)), bytes);
    }
    if (!take(walk, 4, bytes))
        return false;
    uint32_t first = load_u32(bytes->data);
    if (type == IN_HEX_DUMP || !first)
        return take(walk, first, bytes);
    return take(walk, 2U * walk->type->pointer_size - 4, bytes) && take_sid(walk, bytes);
}

static bool has_length(const struct schema_field *field)
{
    return field->length.kind != EXTENT_NONE &&
           (field->in == IN_STRING || field->in == IN_WIDE_STRING || field->in == IN_BINARY);
}

/* The bytes that the field takes in every event, or NO_LENGTH. */
static uint64_t constant_size(const struct schema_field *field, const struct event_type *type)
{
    uint64_t size = in_type_size(field->in, type->pointer_size);
    if (field->in == IN_STRUCT) {
        for (size_t i = 0; i < field->members.count && size <= UINT32_MAX; i++)
            size += MIN(constant_size(&field->members.items[i], type), UINT32_MAX + UINT64_C(1));
    } else if (has_length(field) && field->length.kind == EXTENT_FIXED) {
        size = (uint64_t)field->length.value * (field->in == IN_WIDE_STRING ? type->wchar_size : 1);
    } else if (field->in == IN_BINARY && !has_length(field) && field->out == OUT_IPV6) {
        size = IPV6_SIZE;
    } else if (!size) {
        return NO_LENGTH;
    }
    if (size > UINT32_MAX || field->count.kind > EXTENT_FIXED)
        return NO_LENGTH;
    return field->count.kind == EXTENT_FIXED ? size * field->count.value : size;
}

static uint64_t socket_address_size(const struct decoding *walk)
{
    uint16_t family = left(walk) >= 2 ? load_u16(walk->at) : 0;
    /* AF_INET6 is 23 on Windows and 10 on Linux. */
    return family == 2 ? 16 : family == 23 || family == 10 ? 28 : NO_LENGTH;
}

/*
 * Of binary data that a dumped manifest gives no length. It is what the fields after it leave, if
 * their sizes are constant. Several such fields are IPv6 addresses if that fills the event, since
 * those alone may be declared so. NO_LENGTH, which no payload has, if nothing decides it.
 */
static NOINLINE uint64_t missing_length(const struct decoding *walk,
                                        const struct schema_field *field, enum value_kind kind)
{
    enum {
        MOST_LATER_FIELDS = 256
    };
    if (kind == VALUE_IPV6)
        return IPV6_SIZE;
    uint64_t by_type = kind == VALUE_SOCKET_ADDRESS ? socket_address_size(walk) : NO_LENGTH;
    struct schema_fields fields = event_type_fields(walk->type);
    size_t index = ((uintptr_t)field - (uintptr_t)fields.items) / sizeof *field;
    if (index >= fields.count)
        return MIN(by_type, left(walk));
    if (fields.count - index > MOST_LATER_FIELDS)
        return by_type;
    uint64_t spare = left(walk), sharers = 1;
    for (const struct schema_field *later = field + 1; later < fields.items + fields.count;
         later++) {
        uint64_t size = constant_size(later, walk->type);
        if (size <= spare)
            spare -= size;
        else if (later->in == IN_BINARY && !has_length(later) && !later->count.kind)
            sharers++;
        else
            return by_type;
    }
    if (sharers == 1)
        return spare;
    return spare == sharers * IPV6_SIZE ? IPV6_SIZE : by_type;
}

static ALWAYS_INLINE bool take_scalar(struct decoding *walk, const struct schema_field *field,
                                      enum value_kind kind, uint64_t length, struct value *out)
{
    bool is_wide = field->in == IN_WIDE_STRING || field->in == IN_COUNTED_WIDE_STRING;
    uint32_t width = !is_wide ? 1 : walk->type->wchar_size == 2 ? 2 : 4;
    *out = (struct value){.field = field, .kind = kind, .width = width};
    /* The commonest types need no table: each signed and unsigned pair doubles the size. */
    if (field->in >= IN_INT8 && field->in <= IN_UINT64)
        return take(walk, 1U << (field->in - IN_INT8) / 2, &out->bytes);
    switch (field->in) {
    case IN_STRING:
    case IN_WIDE_STRING:
        return take_string(walk, length, out);
    case IN_COUNTED_STRING:
    case IN_COUNTED_WIDE_STRING:
    case IN_COUNTED_BINARY:
        return take_prefix(walk, &length) && take(walk, length, &out->bytes);
    case IN_BINARY:
        if (length == NO_LENGTH)
            length = missing_length(walk, field, kind);
        return take(walk, length, &out->bytes);
    case IN_SID:
        return take_sid(walk, &out->bytes);
    default:
        if (UNLIKELY(field->in > IN_COUNTED_BINARY) && field->in != IN_SIZE)
            return take_wbem(walk, field->in, out);
        return take(walk, in_type_size(field->in, walk->type->pointer_size), &out->bytes);
    }
}

/* Where a field is: its list starts at the value `list`, and `index` fields come before it. */
struct place {
    size_t list;
    size_t index;
};

static bool take_extent(struct decoding *walk, struct schema_extent extent, struct place place,
                        uint64_t *out)
{
    if (extent.kind == EXTENT_PREFIXED)
        return take_prefix(walk, out);
    *out = extent.value;
    if (extent.kind == EXTENT_FIXED)
        return true;
    if (extent.kind == EXTENT_TOP_LEVEL)
        place = (struct place){0, walk->out->field_count};
    if (extent.value >= place.index)
        return false;
    const struct value *source = &walk->out->values.items[place.list + extent.value];
    if (!value_has_number(source->kind))
        return false;
    *out = value_bits(source);
    return *out <= UINT32_MAX;
}

/* Makes the value at `slot` an array or a struct, and sets *first to its first item. */
static bool add_items(struct decoding *walk, size_t slot, struct value parent, size_t *first)
{
    struct decoded *out = walk->out;
    *first = out->values.count;
    if (parent.count > walk->most_values - *first)
        return false;
    if (!ARRAY_RESERVE(&out->values, *first + parent.count)) {
        walk->out_of_memory = true;
        return false;
    }
    out->values.count += parent.count;
    parent.first = (uint32_t)(*first - slot);
    parent.bytes.data = walk->at;
    out->values.items[slot] = parent;
    return true;
}

static bool end_items(struct decoding *walk, size_t slot)
{
    struct bytes *bytes = &walk->out->values.items[slot].bytes;
    bytes->size = (size_t)(walk->at - bytes->data);
    return true;
}

static bool take_field(struct decoding *walk, const struct schema_field *field, struct place place);

static bool take_item(struct decoding *walk, const struct schema_field *field, struct place place,
                      size_t slot)
{
    if (field->in != IN_STRUCT) {
        uint64_t length = NO_LENGTH;
        return (!has_length(field) || take_extent(walk, field->length, place, &length)) &&
               take_scalar(walk, field, field_kind(field), length, &walk->out->values.items[slot]);
    }
    struct value parent = {field, .kind = VALUE_STRUCT, .count = (uint32_t)field->members.count};
    struct place member = {0};
    if (!add_items(walk, slot, parent, &member.list))
        return false;
    for (; member.index < parent.count; member.index++) {
        if (!take_field(walk, &field->members.items[member.index], member))
            return false;
    }
    return end_items(walk, slot);
}

static bool take_fixed_items(struct decoding *walk, const struct schema_field *field, size_t size,
                             size_t count, size_t first)
{
    struct bytes all;
    if (!take(walk, count * size, &all))
        return false;
    struct value item = {field, {all.data, size}, field_kind(field), 1};
    for (size_t i = 0; i < count; i++, item.bytes.data += size)
        walk->out->values.items[first + i] = item;
    return true;
}

/* An array of characters as one string. NULs at its end are padding; others are content. */
static bool take_characters(struct decoding *walk, const struct schema_field *field, uint64_t count,
                            struct value *out)
{
    uint32_t width = (uint32_t)in_type_size(field->in, 0);
    *out = (struct value){.field = field, .kind = VALUE_STRING, .width = width};
    struct bytes *text = &out->bytes;
    if (!take(walk, count * width, text))
        return false;
    while (text->size && !text->data[text->size - 1] && !text->data[text->size - width])
        text->size -= width;
    return true;
}

static bool take_field(struct decoding *walk, const struct schema_field *field, struct place place)
{
    size_t slot = place.list + place.index;
    if (field->count.kind == EXTENT_NONE)
        return take_item(walk, field, place, slot);
    uint64_t count;
    size_t first;
    if (field->count.kind == EXTENT_REST)
        count = left(walk) / MAX(in_type_size(field->in, walk->type->pointer_size), 1);
    else if (!take_extent(walk, field->count, place, &count))
        return false;
    if (field_kind(field) == VALUE_CHARACTER && !field->map && !walk->keeps_arrays)
        return take_characters(walk, field, count, &walk->out->values.items[slot]);
    if (!add_items(walk, slot, (struct value){field, .kind = VALUE_ARRAY, .count = (uint32_t)count},
                   &first))
        return false;
    size_t size = in_type_size(field->in, walk->type->pointer_size);
    if (size)
        return take_fixed_items(walk, field, size, count, first) && end_items(walk, slot);
    for (size_t i = 0; i < count; i++) {
        if (!take_item(walk, field, place, first + i))
            return false;
    }
    return end_items(walk, slot);
}

static inline bool is_simple(const struct schema_field *field)
{
    return field->count.kind == EXTENT_NONE && field->in != IN_STRUCT && !has_length(field);
}

static inline struct decoding walk_over(const struct event *event)
{
    const uint8_t *start = event->payload.data ? event->payload.data : (const uint8_t *)"";
    return (struct decoding){start, start + event->payload.size, event->type};
}

static ALWAYS_INLINE pk_error *decode(const struct event *event, bool keeps_arrays,
                                      struct decoded *out)
{
    struct schema_fields fields = event_type_fields(event->type);
    struct decoding walk = walk_over(event);
    walk.out = out;
    walk.keeps_arrays = keeps_arrays;
    walk.most_values = fields.count + VALUES_FOR_FREE + VALUES_PER_BYTE * event->payload.size;
    TRY_ALLOC(ARRAY_RESERVE(&out->values, fields.count));
    out->values.count = fields.count;

    size_t index = 0;
    for (; index < fields.count; index++) {
        const struct schema_field *field = &fields.items[index];
        const uint8_t *start = walk.at;
        out->field_count = index;
        if (is_simple(field) ? !take_scalar(&walk, field, field_kind(field), NO_LENGTH,
                                            &out->values.items[index])
                             : !take_field(&walk, field, (struct place){0, index})) {
            walk.at = start;
            break;
        }
    }
    out->field_count = index;
    out->rest = bytes_of(walk.at, left(&walk));
    out->fits = event->type->schema && !left(&walk) &&
                (index == fields.count || fields.items[index].optional);
    return walk.out_of_memory ? error_no_memory() : NULL;
}

pk_error *decode_event(const struct event *event, struct decoded *out)
{
    return decode(event, false, out);
}

pk_error *decode_event_as_stored(const struct event *event, struct decoded *out)
{
    return decode(event, true, out);
}

/* Steps over one field of the commonest shapes. False for others, and if the payload is short. */
static inline bool pass_field(struct decoding *walk, const struct schema_field *fields,
                              size_t index, const uint8_t *const *starts)
{
    const struct schema_field *field = &fields[index];
    uint64_t size = in_type_size(field->in, walk->type->pointer_size), count = 1;
    if (field->count.kind == EXTENT_NONE && !size) {
        struct value text = {.width = field->in == IN_STRING        ? 1
                                      : walk->type->wchar_size == 2 ? 2
                                                                    : 4};
        return (field->in == IN_STRING || field->in == IN_WIDE_STRING) && !field->length.kind &&
               take_string(walk, NO_LENGTH, &text);
    }
    if (UNLIKELY(field->count.kind != EXTENT_NONE)) {
        size_t source = field->count.value;
        if (size && field->count.kind == EXTENT_REST)
            count = left(walk) / size;
        else if (size && field->count.kind == EXTENT_SIBLING && source < index &&
                 schema_field_gives_extent(&fields[source]))
            count = value_bits(
                &(struct value){.bytes = {starts[source], in_type_size(fields[source].in, 0)}});
        else
            return false;
    }
    struct bytes passed;
    return count <= UINT32_MAX && take(walk, count * size, &passed);
}

bool event_plainly_fits(const struct event *event)
{
    enum {
        MOST_FIELDS = 64
    };
    const uint8_t *starts[MOST_FIELDS];
    struct schema_fields fields = event_type_fields(event->type);
    struct decoding walk = walk_over(event);
    for (size_t i = 0; i < fields.count; i++) {
        if (i == MOST_FIELDS)
            return false;
        starts[i] = walk.at;
        if (!pass_field(&walk, fields.items, i, starts))
            return false;
    }
    return event->type->schema && !left(&walk);
}

size_t event_type_fixed_size(const struct event_type *type)
{
    struct schema_fields fields = event_type_fields(type);
    size_t total = 0;
    for (size_t i = 0; i < fields.count; i++) {
        size_t size = in_type_size(fields.items[i].in, type->pointer_size);
        if (!size || !is_simple(&fields.items[i]))
            return SIZE_MAX;
        total += size;
    }
    return total;
}

bool field_shortcut_init(struct field_shortcut *shortcut, const struct event_type *type,
                         size_t index)
{
    if (index >= event_type_fields(type).count)
        return false;
    const struct schema_field *fields = event_type_fields(type).items;
    *shortcut = (struct field_shortcut){&fields[index], fields, .kind = field_kind(&fields[index])};
    for (size_t i = 0; i <= index; i++) {
        if (!is_simple(&fields[i]))
            return false;
        shortcut->size = in_type_size(fields[i].in, type->pointer_size);
        if (i < index && shortcut->size && shortcut->from == &fields[i]) {
            shortcut->from++;
            shortcut->offset += shortcut->size;
        }
    }
    return true;
}

bool field_shortcut_read(const struct field_shortcut *shortcut, const struct event *event,
                         struct value *out)
{
    struct decoding walk = walk_over(event);
    if (!take(&walk, shortcut->offset, &out->bytes))
        return false;
    for (const struct schema_field *field = shortcut->from; field < shortcut->field; field++) {
        if (!take_scalar(&walk, field, field_kind(field), NO_LENGTH, out))
            return false;
    }
    return take_scalar(&walk, shortcut->field, shortcut->kind, NO_LENGTH, out);
}
