/* Shortens names for a space of so many columns. */
#pragma once

#include "base/columns.h"
#include "query/table/column.h"

/*
 * Makes what the buffer holds from `start` on safe for a terminal and at most `room` wide, and
 * returns its width. A C++ name loses its parameters, then its template arguments, then its outer
 * scopes; a path loses its outer folders; anything else loses its middle.
 */
size_t fit_in_place(struct buffer *out, size_t start, size_t room);
/* The same for a column's value, which may have a short form of its own. */
size_t fit_cell_in_place(struct buffer *out, size_t start, size_t room,
                         const struct table_column *column);
