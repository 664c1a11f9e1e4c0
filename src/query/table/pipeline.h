/* Takes one table's rows through a query's range, filters and computed columns, to its view. */
#pragma once

#include "base/pair_map.h"
#include "base/spill.h"
#include "query/filter.h"
#include "query/table/inside.h"
#include "query/table/view.h"

struct computed_column {
    struct filter *expression;
    ARRAY(const char *) by_type; /* its value, for the types of event that decide it */
};

/* Takes rows in place of a view. `event` may be NULL, as it is for a row that was held back. */
struct row_consumer {
    pk_error *(*take)(struct row_consumer *consumer, const union cell *row,
                      const struct event *event);
    uint64_t cells; /* a bit for each that it reads beyond the plan's; others may be left out */
};

/* What becomes of all the rows whose events have one type. */
enum row_choice {
    ROWS_UNDECIDED, /* each is filtered, and its columns are computed */
    ROWS_DROPPED,
    ROWS_KEPT /* and the type decides its computed columns */
};

struct pipeline {
    const struct plan *plan;
    struct view view;
    struct row_consumer *consumer;   /* or NULL */
    struct pair_map dropped_threads; /* by pid and tid */
    uint64_t idle_count;             /* of the rows left out for being idle */
    /* For a query with `inside`: over the table of regions. */
    struct filter *region_filter;
    const struct table_column *region_columns;
    struct inside inside;

    ARRAY(struct filter *) filters;
    struct computed_column computed[COUNT_OF(((struct plan *)0)->computed)];
    struct time_range range;
    struct text_pool *texts;
    unsigned idle_cell;     /* the table's, if idle rows are left out */
    bool is_plain;          /* every row that is not idle is delivered as it is */
    bool follows_type;      /* an event's type decides whether its row is kept */
    ARRAY(uint8_t) choices; /* by type, if so */
    uint64_t given_cells;   /* those that the view reads and that are not computed */
    /* Rows that wait until all regions are known, with only the cells in `held_cells`. */
    uint64_t held_cells;
    struct spill held;
    struct buffer scratch;
    struct arena arena;
};

/* Compiles the query's filters, so that mistakes show before a trace is opened. */
pk_error *pipeline_init(struct pipeline *pipeline, const struct plan *plan);
/* Also after pipeline_init failed, or on a zeroed pipeline. */
void pipeline_deinit(struct pipeline *pipeline);
/* One more condition beside the query's `where`. */
pk_error *pipeline_add_filter(struct pipeline *pipeline, const char *text);

pk_error *pipeline_begin(struct pipeline *pipeline, const struct time_axis *axis,
                         struct time_range range, struct text_pool *texts);
pk_error *pipeline_add_filtered(struct pipeline *pipeline, const union cell *given,
                                const struct event *event);

/* For a row whose type is ROWS_KEPT. */
pk_error *pipeline_add_kept(struct pipeline *pipeline, const union cell *given,
                            const struct event *event);

static inline pk_error *pipeline_deliver(struct pipeline *pipeline, const union cell *row,
                                         const struct event *event)
{
    return pipeline->consumer ? pipeline->consumer->take(pipeline->consumer, row, event)
                              : view_add(&pipeline->view, row);
}

static inline pk_error *pipeline_add(struct pipeline *pipeline, const union cell *row,
                                     const struct event *event)
{
    if (pipeline->is_plain && !(pipeline->idle_cell && row[pipeline->idle_cell].number))
        return pipeline_deliver(pipeline, row, event);
    enum row_choice choice = event && event->type->index < pipeline->choices.capacity
                                 ? pipeline->choices.items[event->type->index]
                                 : ROWS_UNDECIDED;
    return choice == ROWS_KEPT        ? pipeline_add_kept(pipeline, row, event)
           : choice == ROWS_UNDECIDED ? pipeline_add_filtered(pipeline, row, event)
                                      : NULL;
}

pk_error *pipeline_add_region(struct pipeline *pipeline, const union cell *region,
                              const struct event *event);
/* After every table has finished. */
pk_error *pipeline_finish(struct pipeline *pipeline);
/* What its filters and computed columns name, together. */
struct filter_needs pipeline_needs(const struct pipeline *pipeline);
/* Tells of the fields that it names and that no event had. */
void pipeline_warn(const struct pipeline *pipeline, const struct warning_sink *warnings);
