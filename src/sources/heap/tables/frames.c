/* Tells a program's own frames from the libraries' by their names. */
#include "sources/heap/tables/frames.h"

#include "base/macros.h"
#include "base/text.h"

const struct stack *stack_below_allocator(const struct stack *stack)
{
    while (stack && stack->caller && starts_with(stack->frame->function, "operator new"))
        stack = stack->caller;
    return stack;
}

static bool is_standard(const struct stack_frame *frame)
{
    static const char *const libraries[] = {"libc.so",   "libc-",  "ld-",
                                            "libstdc++", "libc++", "libpikes"};
    for (size_t i = 0; frame->module && i < COUNT_OF(libraries); i++) {
        if (starts_with(frame->module->name, libraries[i]))
            return true;
    }
    return frame->file && (strstr(frame->file, "/include/c++/") || strstr(frame->file, "/bits/") ||
                           strstr(frame->file, "pikes/verifier.h"));
}

const struct stack_frame *stack_culprit(const struct stack *stack)
{
    const struct stack_frame *without_line = NULL;
    for (const struct stack *at = stack; at; at = at->caller) {
        if (is_standard(at->frame) || !at->frame->module)
            continue;
        if (at->frame->file)
            return at->frame;
        without_line = without_line ? without_line : at->frame;
    }
    return without_line || !stack ? without_line : stack->frame;
}
