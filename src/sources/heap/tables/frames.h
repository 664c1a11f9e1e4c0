/* The part of an allocation's stack that tells who asked for the block. */
#pragma once

#include "query/own_frames.h"

/* Without the frames of operator new, which some libraries have and others do not. */
const struct stack *stack_below_new(const struct stack *stack);
/* Also without those of wrappers such as xmalloc. */
const struct stack *stack_below_allocator(const struct stack *stack);

/* The frame that names a site. NULL with no stack. */
static inline const struct stack_frame *allocation_culprit(const struct stack *stack)
{
    return stack_culprit(stack_below_allocator(stack));
}
