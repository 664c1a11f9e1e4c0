/* Writes the tree as text. Names come from the file, so they are made valid and unique here. */
#include "trace/evtx/xml.h"

#include "base/escape.h"
#include "schema/message.h"
#include "trace/evtx/values.h"

#include <ctype.h>

enum {
    MOST_ATTRIBUTES = 64
};

/* A prefix becomes part of the name, since nothing says that it was declared. */
static void append_name(struct buffer *out, struct bytes name)
{
    for (size_t at = 0; at < name.size; at += 2) {
        uint16_t unit = load_u16(name.data + at);
        bool is_valid =
            unit < 0x80 && (isalpha(unit) || (at && (isdigit(unit) || unit == '-' || unit == '.')));
        buffer_append_byte(out, is_valid ? (uint8_t)unit : '_');
    }
}

static bool declares_prefix(const struct node *attribute)
{
    struct node start = *attribute;
    start.bytes.size = MIN(start.bytes.size, 2 * strlen("xmlns:"));
    return node_is_named(&start, "xmlns:");
}

/* Returns how many there are. */
static size_t append_attributes(struct buffer *out, const struct node *element)
{
    struct {
        size_t start;
        size_t size;
    } names[MOST_ATTRIBUTES];
    size_t count = 0;
    FOR_EACH_NODE(child, element) {
        if (child->kind != NODE_ATTRIBUTE || count == MOST_ATTRIBUTES)
            break;
        if (node_is_absent(child) || declares_prefix(child))
            continue;
        size_t start = out->size;
        buffer_append_byte(out, ' ');
        append_name(out, child->bytes);
        size_t size = out->size - start, same = 0;
        while (same < count && (names[same].size != size || memcmp(out->data + names[same].start,
                                                                   out->data + start, size) != 0))
            same++;
        if (same < count || out->failed) {
            out->size = start;
            continue;
        }
        names[count].start = start;
        names[count++].size = size;
        buffer_append_string(out, "=\"");
        start = out->size;
        node_append_text(out, child);
        escape_in_place(out, start, ESCAPE_XML);
        buffer_append_byte(out, '"');
    }
    return count;
}

/* Returns whether it has attributes. */
static bool open_element(struct buffer *out, const struct node *element)
{
    buffer_append_byte(out, '<');
    append_name(out, element->bytes);
    size_t count = append_attributes(out, element);
    buffer_append_byte(out, '>');
    return count;
}

static void close_element(struct buffer *out, const struct node *element, size_t content_start)
{
    if (out->size == content_start && !out->failed) {
        out->size--;
        buffer_append_string(out, "/>");
        return;
    }
    buffer_append_string(out, "</");
    append_name(out, element->bytes);
    buffer_append_byte(out, '>');
}

static void append_item(struct buffer *out, enum in_type type, struct bytes item)
{
    size_t start = out->size;
    item_append_text(out, type, item);
    escape_in_place(out, start, ESCAPE_XML);
}

static void append_content(struct buffer *out, const struct node *element, size_t limit);

/* An array repeats its element. */
static void append_element(struct buffer *out, const struct node *element, size_t limit)
{
    const struct node *value = node_only_value(element);
    struct items items = value ? items_of(value) : (struct items){0};
    size_t start = out->size;
    if (items.is_array && items.has_more) {
        for (struct bytes item; out->size < limit && items_next(&items, &item);) {
            open_element(out, element);
            start = out->size;
            append_item(out, items.type, item);
            close_element(out, element, start);
        }
    } else if (open_element(out, element) || !node_is_absent(element)) {
        start = out->size;
        append_content(out, element, limit);
        close_element(out, element, start);
    } else {
        out->size = start;
    }
}

static void append_content(struct buffer *out, const struct node *element, size_t limit)
{
    FOR_EACH_NODE(child, element) {
        if (child->kind == NODE_ELEMENT)
            append_element(out, child, limit);
        struct items items = child->kind == NODE_VALUE ? items_of(child) : (struct items){0};
        for (struct bytes item; items_next(&items, &item);) {
            append_item(out, items.type, item);
            buffer_append(out, " ", items.has_more);
        }
    }
}

void evtx_append_xml(struct buffer *out, const struct node *root)
{
    append_content(out, root, out->size + MESSAGE_SIZE_LIMIT);
}
