/* The --where language: an expression over an event's columns and fields. See
 * docs/reference/filters.md. */
#pragma once

#include "base/buffer.h"
#include "query/table/amount.h"
#include "query/table/column.h"
#include "schema/event.h"

struct filter;
struct reader;
struct table;

/* A mistake in the text is a usage error that gives its position. */
pk_error *filter_create(const char *text, struct filter **out);
/* The text may also name the table's columns, which hide the event's. They must outlive it. */
pk_error *filter_create_for_rows(const char *text, const struct table *table,
                                 const struct table_column *columns, struct filter **out);
void filter_destroy(struct filter *filter);

/* All the events must come from one reader. Fails only when memory runs out. */
pk_error *filter_test(struct filter *filter, const struct event *event, bool *passes);
/* Reads until an event passes. *out is NULL at the end. */
pk_error *filter_next(struct filter *filter, struct reader *reader, const struct event **out);

/* As filter_test, for a row. Without an event, its columns and fields are missing. */
pk_error *filter_test_row(struct filter *filter, const union cell *row, const struct event *event,
                          bool *passes);

/* What an expression comes to, for use as a column. */
struct filter_value {
    bool is_missing;
    bool is_number;
    bool follows_type; /* every event of this type gives the same */
    struct split_number number;
    struct bytes text; /* of a number only with `wants_text`; valid until the next call */
};

pk_error *filter_evaluate(struct filter *filter, const union cell *row, const struct event *event,
                          bool wants_text, struct filter_value *out);

/* What the text names. */
struct filter_needs {
    bool event; /* a column or field of the event */
    bool stack;
    bool content;   /* of the event, more than its type and stack: a field, say, or its message */
    uint64_t cells; /* a bit for each of the row's */
    const struct table_column *column; /* if the text is only another spelling of one */
};

struct filter_needs filter_needs(const struct filter *filter);

/* Tells of each field that the text names and that no event so far has had. */
void filter_warn_of_unknown_fields(const struct filter *filter,
                                   const struct warning_sink *warnings);
