/* Takes tables' rows out of a reader one by one, filtered but not grouped. */
#pragma once

#include "query/table/scan.h"
#include "trace/reader.h"

/* Which rows are wanted. */
struct row_selection {
    struct time_range range;
    const char *const *filters; /* as for --where */
    size_t filter_count;
};

/* Start it zeroed, and do not move it. Rows' texts last as long as it does. */
struct flow {
    struct scan scan;
    ARRAY(struct outlet *) outlets;
    struct reader *reader;
    bool has_ended;
};

void flow_deinit(struct flow *flow);

/* A filter that names what the table lacks is a usage error, and leaves the flow as it was. */
pk_error *flow_add(struct flow *flow, const struct table *table,
                   const struct row_selection *selection, struct row_consumer *consumer);
/* The reader must not have given an event yet. */
pk_error *flow_begin(struct flow *flow, struct reader *reader, struct time_range range);
/* Reads one event, which gives any number of rows; or gives the last rows and sets `has_ended`. */
pk_error *flow_step(struct flow *flow);
/* Begins, and steps to the end. */
pk_error *flow_run(struct flow *flow, struct reader *reader, struct time_range range);
