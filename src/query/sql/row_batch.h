/* One reading of a table for a query, a batch of rows at a time. */
#pragma once

#include "query/sql/traces.h"

/* What a query's conditions rule out before rows are made. SQLite checks them again. */
struct row_limits {
    struct time_range range;
    const char *provider; /* or NULL */
};

struct row_batch {
    struct row_consumer consumer;
    struct sql_traces *traces;
    const struct relation *relation;
    uint64_t columns; /* a bit for each that is read */
    char *provider;
    struct scan scan;
    struct relation_reader reader;
    int64_t last_time;
    uint64_t ordinal;

    /* The batch. Each row is its id and then its columns. */
    ARRAY(struct datum) values;
    size_t width;
    size_t full_size; /* in values */
    struct text_pool texts;
};

pk_error *row_batch_create(struct sql_traces *traces, const struct relation *relation,
                           uint64_t columns, const struct row_limits *limits,
                           struct row_batch **out);
void row_batch_destroy(struct row_batch **address);

/* Replaces the batch with at least that many rows, or with all that are left. */
pk_error *row_batch_fill(struct row_batch *batch, size_t least);

static inline size_t row_batch_row_count(const struct row_batch *batch)
{
    return batch->values.count / batch->width;
}

/* The same in every pass. */
static inline int64_t row_batch_row_id(const struct row_batch *batch, size_t row)
{
    return batch->values.items[row * batch->width].number;
}

/* Null if the column is not read. */
static inline struct datum row_batch_value(const struct row_batch *batch, size_t row,
                                           unsigned column)
{
    size_t before = (size_t)__builtin_popcountll(batch->columns & ((UINT64_C(1) << column) - 1));
    return batch->columns >> column & 1 ? batch->values.items[row * batch->width + 1 + before]
                                        : (struct datum){DATUM_NULL};
}
