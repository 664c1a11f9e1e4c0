/* Tells a program's own frames from those of the standard libraries of C, C++ and Rust. */
#pragma once

#include "schema/stack.h"

/* "ns::Foo<int>::Bar" from "void ns::Foo<int>::Bar(int) const". */
struct bytes function_plain_name(const char *function);

/* Also true of their templates and inline functions, which are compiled into the program. */
bool frame_is_standard(const struct stack_frame *frame);
/* The innermost frame of the program's own, if possible one with a line. NULL with no stack. */
const struct stack_frame *stack_culprit(const struct stack *stack);
