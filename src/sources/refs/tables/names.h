/* What the names in a stack say: labels, owners, and which frames only count references. */
#pragma once

#include "base/array.h"
#include "base/buffer.h"
#include "base/map.h"
#include "query/own_frames.h"
#include "schema/stack.h"

/* The plain name; for a lambda, that of the function that it is written in. */
struct bytes function_home(const char *function);
bool function_is_lambda(const char *function);
/* "ns::Foo<int>" from that; empty if the name has one part. */
struct bytes function_scope(struct bytes plain_name);

enum frame_detail {
    DETAIL_CALL,   /* "Foo::Bar(int) (foo.cpp:12)", as a log spells a frame */
    DETAIL_METHOD, /* "Foo::Bar(int)" */
    DETAIL_CLASS   /* "Foo" */
};

/* Not escaped. */
void frame_append_label(struct buffer *out, const struct stack_frame *frame,
                        enum frame_detail detail);

/* Leaves out AddRef itself, smart pointers and the like, but never the whole stack. */
const struct stack *stack_site(const struct stack *stack);
/* The class whose destructor the frame is in, without its namespaces; or empty. */
struct bytes frame_destroyed_class(const struct stack_frame *frame);
/* "Foo" from "ns::Foo<int>". */
struct bytes class_short_name(struct bytes name);

/* Functions that a user lists: names with or without parameters, whole frames, or globs. */
struct function_list {
    struct map names;
    ARRAY(struct bytes) patterns;
    ARRAY(uint8_t) verdicts; /* by frame id */
    struct arena arena;
};

void function_list_deinit(struct function_list *list);
/* Reads one name from each line. Call it before the first match. */
pk_error *function_list_load(struct function_list *list, const char *path);
/* All the stacks must be one reader's. */
pk_error *function_list_matches(struct function_list *list, const struct stack *stack, bool *out);
