/* The results of `pikes refs`, as text and as JSON. Each appends to `out`. */
#pragma once

#include "sources/refs/tables/blame.h"
#include "sources/refs/tables/tree.h"

struct object_list {
    const struct ref_object *const *items;
    size_t count;
};

struct holder_list {
    const struct ref_holder *const *items;
    size_t count;
};

struct refs_format {
    void (*leakers)(struct buffer *out, struct object_list objects);
    void (*holders)(struct buffer *out, struct holder_list holders);
    void (*bloat)(struct buffer *out, const struct class_census *rows, size_t count);
    void (*tree)(struct buffer *out, const struct ref_object *object,
                 const struct balance_node *root);
    void (*blame)(struct buffer *out, const struct blame *blame);
    void (*record)(struct buffer *out, const struct ref_record *record,
                   const struct ref_object *object);
    /* What comes before, between and after records. */
    const char *record_marks[3];
};

extern const struct refs_format refs_text, refs_json;
