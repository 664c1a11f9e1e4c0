/* Whether a stack frame is the function that a user named. */
#pragma once

#include "base/array.h"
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

enum name_match {
    MATCH_EXACT, /* as function_is_called */
    MATCH_NAME,  /* as frame_matches */
    MATCH_GLOB
};

/* What one search has found so far, by stack id: 0 if not known, else 1 + the answer. */
typedef ARRAY(uint8_t) stack_answers;

/* Looks at each node of the prefix tree once, unless there is no memory for the answers. */
bool stack_has_frame(const struct stack *stack, const char *name, enum name_match how,
                     stack_answers *known);
