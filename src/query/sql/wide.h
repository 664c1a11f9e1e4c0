/*
 * SQLite's integers are signed, and it rounds a larger one to a real. So those are text here,
 * padded on the left to one width: they sort after all numbers and in their own order, and count as
 * reals in arithmetic.
 */
#pragma once

#include "base/buffer.h"

#include <sqlite3.h>

/* The JSON of an event's fields, with such integers as strings. It may be in `room`. */
struct bytes wide_quote_fields(struct bytes json, struct buffer *room);
/* Gives that as a column's value. */
void wide_result_fields(sqlite3_context *context, struct bytes json);
/* Appends a query with the same done to its constants. */
void wide_append_query(struct buffer *out, const char *query);
/* Replaces sum with one that is exact beyond 64 bits. Returns SQLite's status. */
int wide_add_functions(sqlite3 *connection);

/* Whether the whole text is such an integer. */
bool wide_is_integer(struct bytes text);
/* The text with each such integer as it was written. It may be in `room`. */
struct bytes wide_restore(struct bytes text, struct buffer *room);
