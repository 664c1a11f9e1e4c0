/* Finds where a function's arguments are as it starts, and where its result is, on x86-64. */
#pragma once

#include "sources/calls/probe/search.h"

/*
 * Adds the wish's values to the point. `die` is NULL without DWARF. A compiler's copy of a
 * function, as "f.isra.0", does not follow the calling convention.
 */
pk_error *arguments_add(struct point_search *search, const struct wish *wish, Dwarf_Die *die,
                        bool is_copy, struct pk_point *point);
