/*
 * One pass over a table's rows that feeds a tap. They come from the store, unless the question
 * names what only an event holds, such as a field: then the trace is read again.
 */
#pragma once

#include "viewer/routes/question.h"

/* Takes each row that passes the filters, in place of the view. */
struct row_visitor {
    pk_error *(*visit)(struct row_visitor *visitor, const union cell *row);
    uint64_t cells; /* a bit for each that it reads, beside those of the plan */
};

/* Start it zeroed, but for the visitor if there is one. The tap's view points into it. */
struct pass {
    struct row_visitor *visitor;
    struct tap tap;
    struct scan scan;
    struct reader *reader;
    struct pair_map dropped_threads;
    pk_error *(*add_to_view)(struct view *view, const union cell *row);
};

pk_error *pass_run(struct pass *pass, struct viewer *viewer, const struct question *question,
                   const struct plan *plan, enum side side);
void pass_deinit(struct pass *pass);
