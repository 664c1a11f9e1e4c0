/* Each element with no others inside it becomes a field, as does each attribute that has data. */
#include "trace/evtx/fields.h"

#include "base/utf8.h"
#include "trace/evtx/values.h"

enum {
    MOST_UNNAMED = 256 /* a longer array of a classic source stays one field */
};

void log_fields_deinit(struct log_fields *fields)
{
    ARRAY_DEINIT(&fields->list);
    buffer_deinit(&fields->payload);
}

static void append_u16(struct buffer *out, size_t number)
{
    buffer_append(out, &(uint16_t){(uint16_t)number}, 2);
}

static void store_item(struct buffer *out, enum in_type type, struct bytes item)
{
    if (type == IN_BINARY)
        append_u16(out, item.size);
    if (type == IN_STRING)
        item_append_text(out, type, item);
    else
        buffer_append(out, item.data, item.size);
    /* A string's terminator, or the upper half of a small boolean or pointer. */
    size_t full_size = in_type_size(type, LOG_POINTER_SIZE);
    size_t zeros = type == IN_WIDE_STRING ? 2
                   : full_size            ? full_size - item.size
                                          : type == IN_STRING;
    buffer_append(out, "\0\0\0", zeros);
}

static pk_error *add_field(struct log_fields *fields, struct bytes name, enum in_type type,
                           bool is_array, uint16_t insertion)
{
    struct field_shape shape = {type == IN_BINARY ? IN_COUNTED_BINARY : type, is_array, insertion};
    TRY_ALLOC(ARRAY_PUSH(&fields->list, (struct log_field){name, shape}));
    return NULL;
}

/* `node` is an element or an attribute. */
static pk_error *add_value(struct log_fields *fields, struct bytes name, const struct node *node,
                           uint16_t insertion)
{
    struct buffer *payload = &fields->payload;
    const struct node *value = node_only_value(node);
    if (!value) {
        node_append_text(payload, node);
        buffer_append_byte(payload, 0);
        return add_field(fields, name, IN_STRING, false, insertion);
    }
    struct items items = items_of(value);
    size_t start = payload->size, count = 0;
    if (items.is_array)
        append_u16(payload, 0);
    for (struct bytes item; items_next(&items, &item); count++)
        store_item(payload, items.type, item);
    if (items.is_array && !payload->failed)
        store_u16(payload->data + start, (uint16_t)count);
    return add_field(fields, name, items.type, items.is_array, insertion);
}

static size_t count_items(struct items items)
{
    size_t count = 0;
    for (struct bytes item; items_next(&items, &item);)
        count++;
    return count;
}

/* A classic source's strings are one array, but its message inserts them one by one. */
static pk_error *add_unnamed(struct log_fields *fields, const struct node *data)
{
    const struct node *value = node_only_value(data);
    struct items items = value ? items_of(value) : (struct items){0};
    if (node_is_absent(data))
        return NULL;
    if (!items.is_array || fields->insertions + count_items(items) > MOST_UNNAMED)
        return add_value(fields, (struct bytes){0}, data, ++fields->insertions);
    for (struct bytes item; items_next(&items, &item);) {
        store_item(&fields->payload, items.type, item);
        TRY(add_field(fields, (struct bytes){0}, items.type, false, ++fields->insertions));
    }
    return NULL;
}

static bool holds(const struct node *element, enum node_kind kind)
{
    FOR_EACH_NODE(child, element) {
        if (child->kind == kind)
            return true;
    }
    return false;
}

static bool declares_namespace(const struct node *attribute)
{
    struct node start = *attribute;
    start.bytes.size = MIN(start.bytes.size, 2 * strlen("xmlns"));
    return node_is_named(&start, "xmlns");
}

/* In <UserData>, the order is the provider's own, and a value's slot says which field it is. */
static uint16_t slot_of(const struct node *node)
{
    const struct node *value = node_only_value(node);
    return value ? value->slot : 0;
}

static pk_error *add_own_element(struct log_fields *fields, const struct node *element)
{
    FOR_EACH_NODE(child, element) {
        if (child->kind == NODE_ELEMENT)
            TRY(add_own_element(fields, child));
        else if (child->kind == NODE_ATTRIBUTE && !declares_namespace(child) &&
                 !node_is_absent(child))
            TRY(add_value(fields, child->bytes, child, slot_of(child)));
    }
    bool is_field = holds(element, NODE_VALUE) || element->size == 1;
    return is_field ? add_value(fields, element->bytes, element, slot_of(element)) : NULL;
}

static pk_error *add_event_data(struct log_fields *fields, const struct node *parent)
{
    FOR_EACH_NODE(child, parent) {
        if (child->kind != NODE_ELEMENT)
            continue;
        const struct node *name = node_only_value(node_child(child, "Name"));
        bool is_data = node_is_named(child, "Data");
        if (holds(child, NODE_ELEMENT))
            TRY(add_event_data(fields, child));
        else if (name && name->type == IN_WIDE_STRING && name->bytes.size)
            TRY(add_value(fields, wide_string_at(name->bytes, 0), child, ++fields->insertions));
        else if (is_data)
            TRY(add_unnamed(fields, child));
        else if (!node_is_absent(child))
            TRY(add_value(fields, child->bytes, child, 0));
    }
    return NULL;
}

static pk_error *add_section(struct log_fields *fields, const struct node *section)
{
    if (node_is_named(section, "EventData"))
        return add_event_data(fields, section);
    if (node_is_named(section, "RenderingInfo")) {
        const struct node *message = node_child(section, "Message");
        fields->message = message ? fields->list.count + 1 : 0;
        return message ? add_value(fields, message->bytes, message, 0) : NULL;
    }
    if (!holds(section, NODE_ELEMENT))
        return node_is_absent(section) || !holds(section, NODE_VALUE)
                   ? NULL
                   : add_value(fields, section->bytes, section, 0);
    bool is_undecoded = node_is_named(section, "ProcessingErrorData");
    FOR_EACH_NODE(child, section) {
        if (child->kind != NODE_ELEMENT)
            continue;
        TRY(add_own_element(fields, child));
        const struct node *value = node_only_value(child);
        if (is_undecoded && node_is_named(child, "EventPayload") && value &&
            value->type == IN_BINARY) {
            fields->is_undecoded = true;
            fields->raw = value->bytes;
        }
    }
    return NULL;
}

pk_error *log_fields_read(struct log_fields *fields, const struct node *root)
{
    fields->list.count = fields->message = fields->insertions = 0;
    fields->is_undecoded = false;
    buffer_clear(&fields->payload);
    FOR_EACH_NODE(section, root) {
        if (section->kind == NODE_ELEMENT && !node_is_named(section, "System"))
            TRY(add_section(fields, section));
    }
    return buffer_check(&fields->payload);
}
