/* The lists of routes. docs/reference/routes.md describes each. */
#include "viewer/server/routes.h"

#include "sources/source.h"
#include "viewer/routes/verdict.h"

extern const struct route editor_routes[];
extern const struct route trace_routes[];
extern const struct route verdict_routes[];
extern const struct route sentence_routes[];
extern const struct route tree_routes[];
extern const struct route flame_routes[];
extern const struct route graph_routes[];
extern const struct route timeline_routes[];
extern const struct route source_routes[];
extern const struct route event_routes[], live_routes[];

/* clang-format off */
static const struct route *const lists[] = {
    editor_routes,
    trace_routes,
    verdict_routes,
    sentence_routes,
    tree_routes,
    flame_routes,
    graph_routes,
    timeline_routes,
    source_routes,
    event_routes,
    live_routes,
};
/* clang-format on */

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
    const struct route *found = NULL;
    for (size_t i = 0; i < COUNT_OF(lists) && !found; i++)
        found = find_in(lists[i], name);
    for (const struct source *const *source = all_sources; *source && !found; source++)
        found = find_in((*source)->routes, name);
    return found;
}

pk_error *route_run(const struct route *route, struct viewer *viewer, const struct request *request,
                    struct buffer *out)
{
    if (route->flags & ROUTE_TRACE)
        TRY(viewer_wait_for_trace(viewer));
    bool is_locked = !(route->flags & ROUTE_CONCURRENT);
    if (is_locked)
        pthread_mutex_lock(&viewer->turn);
    struct json json = {.buffer = out};
    pk_error *error = route->source
                          ? answer_defects(viewer, request, source_named(route->source), &json)
                          : route->answer(viewer, request, &json);
    if (is_locked) {
        viewer->progress = 0;
        pthread_mutex_unlock(&viewer->turn);
    }
    return error ? error : buffer_check(out);
}
