/* Whether a stack frame is the function that a user named. */
#pragma once

#include "schema/event.h"

/*
 * `name` is FUNCTION or MODULE!FUNCTION, and a C++ function may leave out its parameters. With
 * `as_glob` it may also be a pattern for either.
 */
bool frame_matches(const struct stack_frame *frame, const char *name, bool as_glob);

/* The length of a function's name without its list of parameters or its source. */
size_t function_stem_size(const char *function);
