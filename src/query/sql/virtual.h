/* The traces' tables, and `frames`, as SQLite's virtual tables. */
#pragma once

#include "query/sql/traces.h"

#include <sqlite3.h>

/* The traces must outlive the connection. */
pk_error *virtual_tables_add(sqlite3 *connection, struct sql_traces *traces);
pk_error *virtual_frames_add(sqlite3 *connection, struct sql_traces *traces);
