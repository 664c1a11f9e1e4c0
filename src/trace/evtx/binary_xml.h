/* Expands a record's binary XML ([MS-EVEN6] 2.2.12) into a tree whose values keep their types. */
#pragma once

#include "base/array.h"
#include "base/cursor.h"
#include "schema/schema.h"

enum node_kind {
    NODE_ELEMENT,
    NODE_ATTRIBUTE,
    NODE_VALUE
};

/* A value's type is an in_type up to IN_HEX64, or one of these. */
enum {
    STORED_XML = 0x21,
    STORED_ARRAY = 0x80, /* a flag */
};

/* Its children follow it: an element's attributes come first. */
struct node {
    struct bytes bytes; /* a name in UTF-16, or a value */
    uint32_t size;      /* in nodes, with all that are inside it */
    uint16_t slot;      /* of a value: its number in its template, from 1; 0 for fixed text */
    uint8_t kind;
    uint8_t type;
    bool is_optional; /* a value that, when it is empty, takes away what it is in */
};

#define FOR_EACH_NODE(child, parent)                                                     \
    for (const struct node *(child) = (parent) + 1; (child) < (parent) + (parent)->size; \
         (child) += (child)->size)

/* The bytes of a literal, as a node has them. */
#define WIDE_NAME(text)                                   \
    {                                                     \
        (const uint8_t *)u"" text, 2 * (sizeof(text) - 1) \
    }

/* Names and templates are stored once in a chunk, and found by their offsets in it. */
struct template_place {
    uint32_t id;
    uint32_t offset;
};

/* Has copies of templates, for a record whose own chunk has lost them. */
struct template_lender {
    /* Leaves both as they are if it has none with this id. */
    pk_error *(*lend)(struct template_lender *lender, struct cursor *chunk,
                      struct template_place *place);
    bool allows_bare_values; /* where a template cannot be read, its values come with no names */
};

/* Start it zeroed, and use it for record after record. */
struct document {
    ARRAY(struct node) nodes;
    ARRAY(struct template_place) defined; /* the templates that the record itself holds */
    ARRAY(struct node) arguments;
};

void document_deinit(struct document *document);
/* `xml` is a part of its chunk, which is the whole of the cursor. `lender` may be NULL. */
pk_error *document_read(struct document *document, struct cursor chunk, struct bytes xml,
                        struct template_lender *lender);

static inline bool node_is_named(const struct node *node, const char *name)
{
    size_t length = strlen(name);
    if (node->bytes.size != 2 * length || node->kind == NODE_VALUE)
        return false;
    for (size_t i = 0; i < length; i++) {
        if (load_u16(node->bytes.data + 2 * i) != (uint8_t)name[i])
            return false;
    }
    return true;
}

/* The first element or attribute of that name; or NULL, also for a NULL parent. */
static inline const struct node *node_child(const struct node *parent, const char *name)
{
    if (parent) {
        FOR_EACH_NODE(child, parent) {
            if (node_is_named(child, name))
                return child;
        }
    }
    return NULL;
}
