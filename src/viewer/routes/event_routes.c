/* The routes of a trace's events. Its cache is begun when they are first asked for. */
#include "viewer/routes/event_list.h"
#include "viewer/server/routes.h"

static void deinit(void *state)
{
    event_list_deinit(state);
}

static const struct viewer_part part = {sizeof(struct event_list), deinit};

static pk_error *find_list(struct viewer *viewer, struct event_list **out)
{
    struct event_list *list = *out = viewer_part(viewer, &part);
    TRY_ALLOC(list);
    list->json.origin = viewer_origin(viewer);
    list->where = viewer->where;
    if (!list->cache.reader)
        TRY(viewer_open_reader(viewer, SIDE_NEW, &list->cache.reader));
    return list->cache.is_running ? NULL : event_cache_start(&list->cache);
}

pk_error *answer_events(struct viewer *viewer, const struct request *request, struct json *out)
{
    struct event_list *list;
    TRY(find_list(viewer, &list));
    return event_list_rows(list, request, MAX(viewer->stores[SIDE_NEW].end, 1), out);
}

pk_error *answer_event(struct viewer *viewer, const struct request *request, struct json *out)
{
    struct event_list *list;
    TRY(find_list(viewer, &list));
    return event_list_detail(list, request, true, out);
}
