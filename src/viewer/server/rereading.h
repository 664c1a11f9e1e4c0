/* Another pass over the trace, for an analysis that needs the events themselves. */
#pragma once

#include "viewer/server/viewer.h"

/* A zeroed one is ready to use. */
struct rereading {
    struct reader *reader; /* results point into it */
    bool is_done;
    pk_error *error;
};

void rereading_deinit(struct rereading *rereading);

/* Opens the reader and calls `analyse`, the first time. Later calls repeat its outcome. */
pk_error *rereading_once(struct rereading *rereading, struct viewer *viewer,
                         pk_error *(*analyse)(struct rereading *, struct viewer *));
