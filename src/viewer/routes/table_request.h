/* What a request asks of a table: a preset, its adjustments, and the selection. */
#pragma once

#include "viewer/server/request.h"
#include "viewer/server/viewer.h"

/* Its texts are its own. */
struct table_request {
    struct query query; /* `by` is `grouped` and then `listed` */
    const struct table *table;
    const char *grouped; /* the columns left of the grouping bar */
    const char *listed;  /* those right of it */
    const char *where;   /* beside the preset's */
    bool has_base;
    struct time_range ranges[2]; /* by side */
    bool *kept_threads[2];       /* by side, and by the index in its store */
    const char *selected;        /* the selection as text, to tell requests apart */
    struct arena arena;
};

/* Call table_request_deinit regardless. */
pk_error *table_request_init(struct table_request *asked, const struct viewer *viewer,
                             const struct request *request);
void table_request_deinit(struct table_request *asked);

/* Start it zeroed, but for a consumer that is to take the rows in place of the pipeline's view. */
struct table_run {
    struct row_consumer *consumer;
    struct pipeline pipeline;
    struct scan scan;
    struct reader *reader;
};

/* The store supplies the rows, unless the query names what only an event holds, such as a field. */
pk_error *table_request_run(const struct table_request *asked, struct viewer *viewer,
                            const struct plan *plan, enum side side, struct table_run *run);
void table_run_deinit(struct table_run *run);

/* Its first that groups all rows by stack, or NULL. */
const struct query *table_stack_preset(const struct table *table);
/* Whether the page's overview shows it. */
bool section_is_card(const struct query *section);

/* Both are lists with commas, and may be empty. */
pk_error *table_request_regroup(struct table_request *asked, const char *grouped,
                                const char *listed);
size_t list_length(const char *list);
bool list_has(const char *list, const char *name);
