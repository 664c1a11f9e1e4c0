/* What the formats of `pikes refs` share. */
#pragma once

#include "base/escape.h"
#include "sources/refs/output/refs.h"

void refs_append_address(struct buffer *out, uint64_t address, struct address_style style);
/* "Widget:3" */
void refs_append_object_name(struct buffer *out, const struct ref_object *object,
                             enum escape_style style);
void refs_append_frame(struct buffer *out, const struct stack_frame *frame,
                       enum escape_style style);
/* One line for each frame. */
void refs_append_frames(struct buffer *out, const struct stack *stack, const char *indent);
/* Why the call is suspected, as a sentence. */
void refs_append_reason(struct buffer *out, const struct fault *fault,
                        const struct suspect *suspect, enum escape_style style);
void refs_append_blame_text(struct buffer *out, const struct blame *blame);
