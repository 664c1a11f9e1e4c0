/* The table of routes. docs/reference/routes.md describes each. */
#include "viewer/server/routes.h"

#include "sources/source.h"
#include "viewer/routes/verdict.h"

static const struct route routes[] = {
    {"status", 0, answer_status, QUEUE_NONE},
    {"summary", ROUTE_TRACE, answer_summary},
    {"sentences", ROUTE_TRACE, answer_sentences},
    {"verdict", ROUTE_TRACE, answer_verdict},
    {"tree", ROUTE_TRACE, answer_tree},
    {"reveal", ROUTE_TRACE, answer_reveal},
    {"longest", ROUTE_TRACE, answer_longest},
    {"csv", ROUTE_TRACE, answer_csv},
    {"flame", ROUTE_TRACE, answer_flame},
    {"graph", ROUTE_TRACE, answer_graph, QUEUE_GRAPH},
    {"threads", ROUTE_TRACE, answer_threads, QUEUE_NONE},
    {"timeline", ROUTE_TRACE, answer_timeline, QUEUE_TIMELINE},
    {"source", ROUTE_TRACE, answer_source},
    {"events", ROUTE_TRACE, answer_events},
    {"event", ROUTE_TRACE, answer_event},
    {"live", 0, answer_live},
    {"live-choices", 0, answer_live_choices},
    {"live-start", ROUTE_POST, answer_live_start},
    {"live-stop", ROUTE_POST, answer_live_stop},
    {"live-save", ROUTE_POST, answer_live_save},
    {"live-events", 0, answer_live_events},
    {"live-event", 0, answer_live_event},
    {"manifest", 0, answer_manifest},
    {"manifest-names", 0, answer_manifest_names},
    {"manifest-edit", ROUTE_POST, answer_manifest_edit},
    {NULL},
};

static const struct route *find_in(const struct route *route, const char *name)
{
    for (; route && route->name; route++) {
        if (strcmp(route->name, name) == 0)
            return route;
    }
    return NULL;
}

const struct route *route_find(const char *name)
{
    const struct route *found = find_in(routes, name);
    for (const struct source *const *source = all_sources; *source && !found; source++)
        found = find_in((*source)->routes, name);
    return found;
}

pk_error *route_run(const struct route *route, struct viewer *viewer, const struct request *request,
                    struct buffer *out)
{
    if (route->flags & ROUTE_TRACE)
        TRY(viewer_wait_for_trace(viewer));
    if (route->queue != QUEUE_NONE)
        pthread_mutex_lock(&viewer->queues[route->queue]);
    struct json json = {.buffer = out};
    pk_error *error = route->source
                          ? answer_defects(viewer, request, source_named(route->source), &json)
                          : route->answer(viewer, request, &json);
    if (route->queue == QUEUE_MAIN)
        viewer->progress = 0;
    if (route->queue != QUEUE_NONE)
        pthread_mutex_unlock(&viewer->queues[route->queue]);
    return error ? error : buffer_check(out);
}
