/* All the columns of a table: its own, and those that every table has. */
#pragma once

#include "base/arena.h"
#include "query/table/table.h"

/* The list ends in a column with no name. NULL if memory ran out. */
const struct table_column *table_all_columns(const struct table *table, struct arena *arena);
/* NULL if there is none. */
const struct table_column *columns_find(const struct table_column *columns, const char *name);

const struct table *table_with_role(enum table_role role);
/* An unknown name is a usage error that gives the nearest. */
pk_error *table_find(const char *name, const struct table **out);
