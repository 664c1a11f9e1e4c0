/* Runs SQL over traces. */
#pragma once

#include "query/sql/results.h"
#include "query/sql/traces.h"

/* The text may be several statements. A mistake in it is a usage error. */
pk_error *sql_run(const char *text, struct sql_traces *traces, const struct sql_output *output);
/* Appends a CREATE TABLE for each table. */
pk_error *sql_append_schema(struct buffer *out);
