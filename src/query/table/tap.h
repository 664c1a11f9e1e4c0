/* The way from a table's rows to one view: the time range, the filters, the computed columns. */
#pragma once

#include "query/filter.h"
#include "query/table/inside.h"
#include "query/table/view.h"
#include "base/spill.h"

/* What --from and --to keep. */
struct time_range {
    int64_t from;
    int64_t to;
};

struct computed_column {
    struct filter *expression;
    ARRAY(const char *) by_type; /* its value, for the types of event that decide it */
};

/* Takes rows in place of a view. `event` may be NULL, as it is for a row that was held back. */
struct row_consumer {
    pk_error *(*take)(struct row_consumer *consumer, const union cell *row,
                      const struct event *event);
};

struct tap {
    const struct plan *plan;
    struct view view;
    struct row_consumer *consumer; /* or NULL */
    uint64_t idle_count;           /* of the rows left out for being idle */
    /* For a query with `inside`: over the table regions. */
    struct filter *region_filter;
    const struct table_column *region_columns;
    struct inside inside;

    ARRAY(struct filter *) filters;
    ARRAY(struct filter *) late_filters;
    struct computed_column computed[COUNT_OF(((struct plan *)0)->computed)];
    struct time_range range;
    struct text_pool *texts;
    unsigned idle_cell; /* the table's, if idle rows are left out */
    bool is_plain;      /* every row that is not idle goes straight to the view */
    bool is_late;       /* it uses a late column */
    /* Rows that wait for the end of the trace, with only the cells in `held_cells`. */
    uint64_t held_cells;
    struct buffer batch;
    struct spill held;
    struct buffer scratch;
    struct arena arena;
};

/* Compiles the query's filters, so that mistakes show before a trace is opened. */
pk_error *tap_init(struct tap *tap, const struct plan *plan);
/* Also after tap_init failed, or on a zeroed tap. */
void tap_deinit(struct tap *tap);
/* One more condition beside the query's `where`. */
pk_error *tap_add_filter(struct tap *tap, const char *text);

pk_error *tap_begin(struct tap *tap, const struct time_axis *axis, struct time_range range,
                    struct text_pool *texts);
pk_error *tap_add_filtered(struct tap *tap, const union cell *given, const struct event *event);

static inline pk_error *tap_add(struct tap *tap, const union cell *row, const struct event *event)
{
    bool is_idle = tap->idle_cell && row[tap->idle_cell].number;
    return tap->is_plain && !is_idle ? view_add(&tap->view, row)
                                     : tap_add_filtered(tap, row, event);
}

pk_error *tap_add_region(struct tap *tap, const union cell *region, const struct event *event);
/* After every table has finished. `state` is that of the tap's own. */
pk_error *tap_finish(struct tap *tap, const void *state);
/* Tells of the fields that it names and that no event had. */
void tap_warn(const struct tap *tap, const struct warning_sink *warnings);
