/* Tells a program's own frames from those of the allocator and the standard libraries. */
#pragma once

#include "schema/stack.h"

/* Without the frames of operator new, which some libraries have and others do not. */
const struct stack *stack_below_allocator(const struct stack *stack);
/* The innermost frame of the program's own, if possible one with a line. NULL with no stack. */
const struct stack_frame *stack_culprit(const struct stack *stack);
