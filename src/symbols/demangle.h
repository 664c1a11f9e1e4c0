/* Turns a linker's symbol into the name that its function has in the source. */
#pragma once

#include "base/buffer.h"

enum {
    FUNCTION_NAME_LIMIT = 4000 /* bytes; a longer name is cut and ends in "..." */
};

/*
 * Appends the qualified name of a C++ or Rust function, without parameters, or any other symbol as
 * it is. It leaves out a version ("@GLIBC_2.34") and the marks of a compiler's copies (".cold").
 */
void demangle_append(struct buffer *out, const char *symbol);
void demangle_append_with_parameters(struct buffer *out, const char *symbol);
