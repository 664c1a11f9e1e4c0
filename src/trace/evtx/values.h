/* The values in a record's XML: as typed items, as text, and as the numbers of its header. */
#pragma once

#include "base/buffer.h"
#include "trace/evtx/binary_xml.h"

/* Takes a value apart. One that is not an array has one item. */
struct items {
    enum in_type type; /* IN_BINARY if the bytes do not suit the stored type */
    bool is_array;
    size_t size; /* of each, or 0 if it varies */
    struct bytes left;
    bool has_more;
};

struct items items_of(const struct node *value);
/* False after the last. A string comes without its terminator. */
bool items_next(struct items *items, struct bytes *out);
/* As Windows writes it in XML, in UTF-8 and not escaped. */
void item_append_text(struct buffer *out, enum in_type type, struct bytes item);

/* All of these take an element, an attribute or NULL. */

/* Its value, if that is all that it holds besides attributes; else NULL. */
const struct node *node_only_value(const struct node *node);
/* Whether Windows leaves it out, since all that it holds is an optional value that is empty. */
bool node_is_absent(const struct node *node);
void node_append_text(struct buffer *out, const struct node *node);

/* These take a typed value or its text, which a forwarded event has. False if there is neither. */
bool node_number(const struct node *node, uint64_t *out);
bool node_guid(const struct node *node, struct pikes_guid *out);
bool node_time(const struct node *node, int64_t *out);
