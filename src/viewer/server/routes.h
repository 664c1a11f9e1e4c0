/* The JSON routes. To add some, define a list in a file of its own and name it in routes.c. */
#pragma once

#include "output/stack.h"
#include "viewer/server/request.h"
#include "viewer/server/viewer.h"

enum route_flag {
    ROUTE_POST = 1,  /* it changes something, and takes a JSON object */
    ROUTE_TRACE = 2, /* it waits until the trace is loaded, and fails if there is none */
    /* Other routes run one at a time. This one runs at once, and must do its own locking. */
    ROUTE_CONCURRENT = 4,
};

struct route {
    const char *name; /* "tree" answers at api/tree; NULL ends a list */
    unsigned flags;
    /* Writes one JSON value. An error replaces it, as {"error": message}. */
    pk_error *(*answer)(struct viewer *viewer, const struct request *request, struct json *out);
    /* In place of that: the route gives the lists of what the named source's check found. */
    const char *source;
};

/* NULL if there is none. */
const struct route *route_find(const char *name);
/* Waits and locks as the route's flags say, and appends the answer. */
pk_error *route_run(const struct route *route, struct viewer *viewer, const struct request *request,
                    struct buffer *out);
