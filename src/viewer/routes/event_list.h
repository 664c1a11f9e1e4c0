/* What the grid of events asks of a cache, a trace's or a live one. One caller at a time. */
#pragma once

#include "viewer/routes/event_filter.h"
#include "viewer/routes/event_json.h"

/* Start it zeroed. The owner sets json.origin and `where`, and starts the cache. */
struct event_list {
    struct event_cache cache;
    struct event_json json;
    const char *where;                           /* beside each request's, or NULL */
    struct event_filter filters[RECENT_FILTERS]; /* the latest first */
    struct open_batch open;
};

void event_list_deinit(struct event_list *list);

/*
 * Works for a moment only. Until "is_complete", asking again finds more.
 * `end` is the time of the last event to come, or 0 if the cache is live.
 */
pk_error *event_list_rows(struct event_list *list, const struct request *request, int64_t end,
                          struct json *out);
/* `waits` is for a cache that will end, and may not have come to the event yet. */
pk_error *event_list_detail(struct event_list *list, const struct request *request, bool waits,
                            struct json *out);
