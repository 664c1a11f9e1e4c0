/* One reading of a table for a query, a batch of rows at a time. */
#pragma once

#include "query/sql/traces.h"

/* What a query's conditions rule out before rows are made. SQLite checks them again. */
struct pass_limits {
    struct time_range range;
    const char *provider; /* or NULL */
};

struct pass {
    struct row_consumer consumer;
    struct sql_traces *traces;
    const struct relation *relation;
    uint64_t columns; /* a bit for each that is read */
    char *provider;
    struct flow flow;
    struct relation_reader reader;
    int64_t last_time;
    uint64_t ordinal;

    /* The batch. Each row is its id and then its columns. */
    ARRAY(struct datum) values;
    size_t width;
    struct text_pool texts;
};

pk_error *pass_create(struct sql_traces *traces, const struct relation *relation, uint64_t columns,
                      const struct pass_limits *limits, struct pass **out);
void pass_destroy(struct pass **address);

/* Replaces the batch with at least that many rows, or with all that are left. */
pk_error *pass_fill(struct pass *pass, size_t least);

static inline size_t pass_row_count(const struct pass *pass)
{
    return pass->values.count / pass->width;
}

/* The same in every pass. */
static inline int64_t pass_row_id(const struct pass *pass, size_t row)
{
    return pass->values.items[row * pass->width].number;
}

/* Null if the column is not read. */
static inline struct datum pass_value(const struct pass *pass, size_t row, unsigned column)
{
    size_t before = (size_t)__builtin_popcountll(pass->columns & ((UINT64_C(1) << column) - 1));
    return pass->columns >> column & 1 ? pass->values.items[row * pass->width + 1 + before]
                                       : (struct datum){DATUM_NULL};
}
