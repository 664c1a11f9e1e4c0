/* Prints a statement's rows as aligned text, CSV or JSON, as they come. */
#pragma once

#include "base/error.h"

#include <sqlite3.h>

struct sql_output {
    const char *format; /* "text", "csv" or "json" */
    int fd;
    const char *name;
    void (*before_writing)(int fd); /* or NULL */
};

/*
 * Steps the statement to its end. The columns are called as in `names`. *result is SQLITE_DONE
 * unless a step failed.
 */
pk_error *sql_print_results(sqlite3_stmt *statement, sqlite3_stmt *names,
                            const struct sql_output *output, int *result);
