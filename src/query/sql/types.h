/* What SQLite makes of typed columns, for a database file and for virtual tables alike. */
#pragma once

#include "base/buffer.h"
#include "output/datum.h"

#include <sqlite3.h>

/* CREATE TABLE "name" (...). A time is ISO 8601 text, which sorts as it should. */
void sql_append_declaration(struct buffer *out, const char *name,
                            const struct datum_column *columns, size_t count);
/* Only what is between the parentheses. */
void sql_append_columns(struct buffer *out, const struct datum_column *columns, size_t count);
void sql_finalize(sqlite3_stmt **statement);
/* The connection's last error, after "place: ". */
pk_error *sql_error(sqlite3 *database, const char *place) RETURNS_ERROR;

/* Makes the table, and the statement for sql_insert. Errors start with `place`. */
pk_error *sql_create_table(sqlite3 *connection, const char *place, const char *name,
                           const struct datum_column *columns, size_t count, sqlite3_stmt **insert);
pk_error *sql_insert(sqlite3_stmt *insert, const char *place, const struct datum *row);

/* For virtual tables. */
int sql_declare(sqlite3 *connection, const struct datum_column *columns, size_t count);
void sql_result(sqlite3_context *context, struct datum value);
/* Turns an error, which it consumes, into SQLite's code and message. NULL is SQLITE_OK. */
int sql_fail(char **message, pk_error *error);
