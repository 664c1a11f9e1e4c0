/* Prints frames and stacks, innermost frame first, as text for a terminal or as JSON. */
#pragma once

#include "base/json.h"
#include "schema/stack.h"

enum frame_style {
    STYLE_EVENT,    /* libc.so.6!read at read.c:26 */
    STYLE_COMPILER, /* read  io/read.c:26 */
    STYLE_DEBUGGER, /* libc.so.6!read (read.c:26) */
    STYLE_OFFSET,   /* libc.so.6!read+0x1a (read.c:26) */
};

/* In every style, a frame with no symbol is "libc.so.6+0x2d31". */
void frame_append_text(struct buffer *out, const struct stack_frame *frame, enum frame_style style);
/* "io/read.c:26", or without a file "libc.so.6+0x2d31". */
void frame_append_location(struct buffer *out, const struct stack_frame *frame);
/* On one line, with commas, in STYLE_EVENT. */
void stack_append_list(struct buffer *out, const struct stack *stack);
/*
 * An indented line for each frame, as far as main, and one for a run in the standard libraries.
 * The frames past `most_frames` lines are only counted.
 */
void stack_append_lines(struct buffer *out, const struct stack *stack, enum frame_style style,
                        size_t most_frames);

/* [{module, function, file, line, address}], with null for what is unknown. */
void put_stack(struct json *out, const char *key, const struct stack *stack);
