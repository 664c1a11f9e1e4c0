/* The results of `pikes refs`, as text and as JSON. Each appends to `out`. */
#pragma once

#include "base/escape.h"
#include "output/stack.h"
#include "sources/refs/tables/check.h"
#include "sources/refs/tables/tree.h"

enum {
    SAVED_OBJECTS = 24 /* in a page without a server */
};

struct refs_format {
    void (*leakers)(struct buffer *out, const struct ref_object *const *objects, size_t count);
    void (*holders)(struct buffer *out, const struct ref_holder *const *holders, size_t count);
    void (*bloat)(struct buffer *out, const struct class_totals *rows, size_t count);
    void (*tree)(struct buffer *out, const struct ref_object *object,
                 const struct balance_node *root);
    void (*record)(struct buffer *out, const struct ref_record *record,
                   const struct ref_object *object);
    /* What comes before, between and after records. */
    const char *record_marks[3];
};

extern const struct refs_format refs_text, refs_json;

/* As the object's log spells it. */
void refs_append_address(struct buffer *out, uint64_t address, struct address_style style);
void refs_put_address(struct json *out, const char *key, uint64_t address,
                      const struct ref_object *object);
/* For a terminal, with frames as Firefox's logs spell them. */
void refs_append_frames(struct buffer *out, const struct stack *stack);

/* For JSON and the viewer's routes. Each leaves its object open. */
void refs_open_object(struct json *out, const char *key, const struct ref_object *object);
void refs_open_listed(struct json *out, const struct blame_run *run, size_t number);
void refs_open_node(struct json *out, const char *key, const struct balance_node *node);
void refs_open_suspect(struct json *out, const struct fault *fault, const struct suspect *suspect);
