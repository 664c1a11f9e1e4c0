/* Names for stacks that mean the same on every machine: a hash of their content, or their text. */
#pragma once

#include "base/array.h"
#include "base/buffer.h"
#include "schema/stack.h"

/* A zeroed one is ready to use, for the stacks of one reader. */
struct stack_keys {
    ARRAY(int64_t) by_id;
    ARRAY(const struct stack *) path;
    struct buffer scratch;
};

void stack_keys_deinit(struct stack_keys *keys);
/* Over each frame's module, function, file and line; or its offset, if it has no function. Not 0.
 */
pk_error *stack_key(struct stack_keys *keys, const struct stack *stack, int64_t *out);

/* Its function, or else "[MODULE]" or "[unknown]". */
void append_frame_title(struct buffer *out, const struct stack_frame *frame);
/* Fills keys->path, innermost first. */
pk_error *stack_keys_walk(struct stack_keys *keys, const struct stack *stack);
/* Outermost first, each with ";" before it. A name's own semicolons and controls are replaced. */
pk_error *append_folded_stack(struct stack_keys *keys, const struct stack *stack,
                              struct buffer *out);
void append_folded_name(struct buffer *out, struct bytes name);
