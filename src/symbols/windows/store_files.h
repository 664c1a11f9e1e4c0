/* What a symbol store may hold in place of a file: a compressed copy, or a pointer to it. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

#define STORE_POINTER "file.ptr"

/* "shop.pd_" for "shop.pdb". NULL if memory ran out. */
const char *store_compressed_name(const char *name, struct arena *arena);
bool store_is_compressed(const char *name);

/* Gives the path or URL in a file.ptr. One that holds a message is an error, which quotes it. */
pk_error *store_read_pointer(const char *file, const char *origin, struct arena *arena,
                             const char **out);
