/* Groups a table's rows in one pass, so that SQLite need not sort them all. */
#pragma once

#include "query/sql/traces.h"

#include <sqlite3.h>

/* Start it zeroed. */
struct grouped_statement {
    sqlite3_stmt *statement; /* NULL if the query must be run as it is */
    sqlite3 *owner;          /* of the table of groups, once that exists */
};

void grouped_statement_deinit(struct grouped_statement *grouped);

/* Makes a statement that gives exactly the rows of `original`, but not its columns' names. */
pk_error *grouped_statement_init(struct grouped_statement *grouped, sqlite3_stmt *original,
                                 struct sql_traces *traces);
