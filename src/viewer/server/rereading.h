/* Another pass over the trace, for an analysis that needs the events themselves. */
#pragma once

#include "viewer/server/viewer.h"

/* A zeroed one is ready to use. */
struct rereading {
    struct reader *reader; /* results point into it */
    uint64_t count;
    bool is_done;
    pk_error *error;
};

void rereading_deinit(struct rereading *rereading);

/* Opens the reader and calls `analyse`, the first time. Later calls repeat its outcome. */
pk_error *rereading_once(struct rereading *rereading, struct viewer *viewer,
                         pk_error *(*analyse)(struct rereading *, struct viewer *));
/* Call it for each event that is read: it keeps the page's progress bar going. */
pk_error *rereading_count(struct rereading *rereading, struct viewer *viewer,
                          const struct event *event);
/* reader_next, and that. */
pk_error *rereading_next(struct rereading *rereading, struct viewer *viewer,
                         const struct event **out);
