/* Where in the user's own code a stack is, as a sentence names it. */
#pragma once

#include "base/buffer.h"
#include "schema/stack.h"

struct place {
    const struct stack_frame *frame;  /* the innermost own one that has a name; or NULL */
    const struct stack_frame *caller; /* the own function that called it, if that has a name */
    const char *callee;               /* the library's function that `frame` called; or NULL */
    const char *module;               /* of code without symbols that lies within; or NULL */
    bool is_innermost;                /* nothing outside the kernel lies within `frame` */
    bool is_top;                      /* `frame` is the thread's first function */
    bool is_just_below_top;
};

/* With `skips_wrappers`, small functions such as sleep_ms and unlock count as the library's. */
struct place place_of(const struct stack *stack, bool skips_wrappers);

static inline const char *place_function(const struct place *place)
{
    return place->frame ? place->frame->function : NULL;
}

/* The list of patterns ends in NULL. False for a NULL frame. */
bool frame_is_named(const struct stack_frame *frame, const char *const *patterns);
/* "parse_row (table.c:41)" */
void append_frame_words(struct buffer *out, const struct stack_frame *frame);
