/* Turns a query that groups one table into one over rows that are already partly grouped. */
#pragma once

#include "output/relation.h"

#include <sqlite3.h>

/* It has the relation's columns, then "#f0"... for the fields, then "#p0"... for the partials. */
#define GROUPS_TABLE "main.\"#groups\""

enum {
    MOST_PICKED_FIELDS = 16,
    MOST_PARTIALS = 32
};

/* A top-level field that the query takes from the column `fields`. */
struct picked_field {
    struct bytes name;
    struct bytes path; /* as the query has it, with its quotes */
};

enum partial_kind {
    PARTIAL_ROWS,
    PARTIAL_COUNT,
    PARTIAL_SUM,
    PARTIAL_SMALL_SUM, /* one that SQLite would add up in a double, where it must be exact */
    PARTIAL_MIN,
    PARTIAL_MAX
};

/* An aggregate of the integers in one group. */
struct partial {
    enum partial_kind kind;
    size_t operand; /* a column, or the relation's count plus a field's index */
};

/* Start it zeroed. It points into the query. */
struct rewritten_query {
    struct relation relation;
    struct picked_field fields[MOST_PICKED_FIELDS];
    size_t field_count;
    struct partial partials[MOST_PARTIALS];
    size_t partial_count;
    bool has_extremes; /* it calls min or max, replaced or not */
    struct buffer text;
    struct arena arena;
};

void rewritten_query_deinit(struct rewritten_query *query);

/*
 * The statement must be one that SQLite accepts. *is_possible is false unless its result is sure to
 * depend only on which distinct rows there are, in what order they first came, and the partials.
 */
pk_error *rewrite_query(sqlite3 *connection, const char *statement, struct rewritten_query *out,
                        bool *is_possible);
