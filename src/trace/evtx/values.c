/* Checks each value's size against its type, so that nothing later has to. */
#include "trace/evtx/values.h"

#include "base/code_page.h"
#include "base/guid.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "base/utf8.h"
#include "schema/value.h"
#include "trace/etl/clock.h"

#include <ctype.h>

enum {
    SHORT_TEXT_SIZE = 48
};

/* 0 if no whole SID starts there. */
static size_t sid_size(struct bytes at)
{
    size_t size = at.size >= 8 ? 8 + 4 * (size_t)at.data[1] : 0;
    return size <= at.size ? size : 0;
}

static bool are_sids(struct bytes all, bool is_array)
{
    size_t count = 0;
    for (size_t size; (size = sid_size(all)); count++)
        all = bytes_of(all.data + size, all.size - size);
    return !all.size && (is_array || count == 1);
}

struct items items_of(const struct node *value)
{
    size_t size = value->bytes.size;
    struct items items = {.type = value->type & ~STORED_ARRAY,
                          .is_array = value->type & STORED_ARRAY,
                          .left = value->bytes};
    items.size = in_type_size(items.type, size % 8 ? 4 : 8);
    if (items.type == IN_BOOLEAN && size == 1)
        items.size = 1;
    bool suits = items.type == IN_WIDE_STRING || items.type == IN_STRING ||
                 (items.type == IN_SID && are_sids(value->bytes, items.is_array)) ||
                 (items.size && (items.is_array ? size % items.size == 0 : size == items.size));
    if (!suits)
        items = (struct items){.type = size || items.type == IN_BINARY ? IN_BINARY : IN_WIDE_STRING,
                               .left = value->bytes};
    items.has_more = size || !items.is_array;
    return items;
}

bool items_next(struct items *items, struct bytes *out)
{
    if (!items->has_more)
        return false;
    struct bytes left = items->left;
    size_t terminator = 0;
    *out = left;
    if (items->size) {
        out->size = items->size;
    } else if (items->type == IN_SID) {
        out->size = sid_size(left);
    } else if (items->type == IN_WIDE_STRING) {
        out->size = wide_string_at(left, 0).size;
        terminator = 2;
    } else if (items->type == IN_STRING) {
        out->size = left.size ? strnlen((const char *)left.data, left.size) : 0;
        terminator = 1;
    }
    size_t used = out->size + terminator;
    items->has_more = items->is_array && used < left.size;
    if (items->has_more)
        items->left = bytes_of(left.data + used, left.size - used);
    return true;
}

static void make_upper_case(struct buffer *text, size_t start)
{
    for (size_t i = start; i < text->size; i++)
        text->data[i] = (uint8_t)toupper(text->data[i]);
}

void item_append_text(struct buffer *out, enum in_type type, struct bytes item)
{
    const struct schema_field field = {.in = type};
    const struct value value = {&field, item, field_kind(&field), 2};
    size_t start = out->size;
    if (type == IN_STRING) {
        append_narrow_text(out, item);
    } else if (value.kind == VALUE_HEX || type == IN_POINTER) {
        append_hex(out, value_bits(&value), 2 * (int)item.size);
    } else {
        buffer_append(out, "{", type == IN_GUID);
        value_append_text(out, &value);
        buffer_append(out, "}", type == IN_GUID);
    }
    if (type == IN_GUID || type == IN_BINARY)
        make_upper_case(out, start);
    if (type == IN_FILETIME && out->size > start) {
        out->size--;
        buffer_append_string(out, "00Z");
    }
}

const struct node *node_only_value(const struct node *node)
{
    if (node) {
        FOR_EACH_NODE(child, node) {
            if (child->kind != NODE_ATTRIBUTE)
                return child->kind == NODE_VALUE && child + 1 == node + node->size ? child : NULL;
        }
    }
    return NULL;
}

bool node_is_absent(const struct node *node)
{
    const struct node *value = node_only_value(node);
    return !node ||
           (value && value->is_optional && !value->bytes.size && value->type != IN_WIDE_STRING);
}

void node_append_text(struct buffer *out, const struct node *node)
{
    if (!node)
        return;
    FOR_EACH_NODE(child, node) {
        if (child->kind != NODE_VALUE)
            continue;
        struct items items = items_of(child);
        for (struct bytes item; items_next(&items, &item);) {
            item_append_text(out, items.type, item);
            buffer_append(out, " ", items.has_more);
        }
    }
}

/* Leaves the type IN_NULL if it has no single value. `text` is filled for a short ASCII string. */
static struct items single_value(const struct node *node, char text[SHORT_TEXT_SIZE])
{
    const struct node *value = node_only_value(node);
    struct items items =
        value && !(value->type & STORED_ARRAY) ? items_of(value) : (struct items){0};
    size_t length =
        items.type == IN_WIDE_STRING ? MIN(items.left.size / 2, SHORT_TEXT_SIZE - 1) : 0;
    for (size_t i = 0; i < length; i++)
        text[i] = (char)MIN(load_u16(items.left.data + 2 * i), 0x7f);
    text[length] = 0;
    return items;
}

bool node_number(const struct node *node, uint64_t *out)
{
    char text[SHORT_TEXT_SIZE];
    struct items items = single_value(node, text);
    if (!in_type_is_integer(items.type))
        return parse_unsigned(text, out);
    *out = value_bits(&(struct value){.bytes = items.left});
    return true;
}

bool node_guid(const struct node *node, struct pikes_guid *out)
{
    char text[SHORT_TEXT_SIZE];
    struct items items = single_value(node, text);
    if (items.type != IN_GUID)
        return guid_parse(text, out);
    memcpy(out, items.left.data, sizeof *out);
    return true;
}

bool node_time(const struct node *node, int64_t *out)
{
    char text[SHORT_TEXT_SIZE];
    struct items items = single_value(node, text);
    return items.type == IN_FILETIME ? filetime_to_time(load_u64(items.left.data), out)
                                     : timestamp_parse(text, out) && *out >= 0;
}
