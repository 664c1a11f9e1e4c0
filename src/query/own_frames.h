/* Tells a program's own frames from those of the standard libraries of C, C++ and Rust. */
#pragma once

#include "schema/stack.h"

/* "ns::Foo<int>::Bar" from "void ns::Foo<int>::Bar(int) const". */
struct bytes function_plain_name(const char *function);

enum {
    BARE_NAME_SIZE = 512
};

/* The same without template arguments: "ns::Foo::Bar". It takes NULL, and returns `room`. */
const char *function_bare_name(const char *function, char room[BARE_NAME_SIZE]);

/* Whether the file belongs to those libraries, or is a header of pikes. False for NULL. */
bool source_is_standard(const char *file);
/* Also true of their templates and inline functions, which are compiled into the program. */
bool frame_is_standard(const struct stack_frame *frame);
/*
 * Up to `most` of them, innermost first, as far as main. Where it has none, it takes the others.
 * The depth of a recursion follows the input, so each function comes once.
 */
size_t stack_own_frames(const struct stack *stack, const struct stack_frame **out, size_t most);
/* The innermost frame of the program's own, if possible one with a line. NULL with no stack. */
const struct stack_frame *stack_culprit(const struct stack *stack);
