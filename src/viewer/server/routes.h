/* The JSON routes. The viewer's own are listed in routes.c, and a source's in the source. */
#pragma once

#include "output/stack.h"
#include "viewer/server/request.h"
#include "viewer/server/viewer.h"

enum route_flag {
    ROUTE_POST = 1,  /* it changes something, and takes a JSON object */
    ROUTE_TRACE = 2, /* it waits until the trace is loaded, and fails if there is none */
};

/* Writes one JSON value. An error replaces it, as {"error": message}. */
typedef pk_error *route_answer(struct viewer *viewer, const struct request *request,
                               struct json *out);

struct route {
    const char *name; /* "tree" answers at api/tree; NULL ends a list */
    unsigned flags;
    route_answer *answer;
    enum route_queue queue;
    /* In place of an answer: the route gives the lists of what the named source's check found. */
    const char *source;
};

/* NULL if there is none. */
const struct route *route_find(const char *name);
/* Waits and locks as the route says, and appends the answer. */
pk_error *route_run(const struct route *route, struct viewer *viewer, const struct request *request,
                    struct buffer *out);

route_answer answer_status, answer_summary, answer_sentences, answer_verdict, answer_tree,
    answer_reveal, answer_longest, answer_csv, answer_flame, answer_graph, answer_threads,
    answer_timeline, answer_source, answer_events, answer_event;
route_answer answer_live, answer_live_choices, answer_live_start, answer_live_stop,
    answer_live_save, answer_live_events, answer_live_event;
route_answer answer_manifest, answer_manifest_names, answer_manifest_edit;
