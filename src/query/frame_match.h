/* Whether a stack frame is the function that a user named. */
#pragma once

#include "schema/event.h"

/*
 * `name` is FUNCTION or MODULE!FUNCTION, and a C++ function may leave out its parameters. With
 * `as_glob` it may also be a pattern for either.
 */
bool frame_matches(const struct stack_frame *frame, const char *name, bool as_glob);

/* Exactly. The code of a module that has no symbols, whose function is NULL or "", is MODULE!?. */
static inline bool function_is_called(const char *function, const char *module, const char *name)
{
    if (function && *function)
        return strcmp(function, name) == 0;
    size_t size = module ? strlen(module) : 0;
    return size && strncmp(name, module, size) == 0 && strcmp(name + size, "!?") == 0;
}

/* The length of a function's name without its list of parameters or its source. */
size_t function_stem_size(const char *function);
