/* The routes of a trace's events. Its journal is begun when they are first asked for. */
#include "viewer/routes/event_list.h"
#include "viewer/server/routes.h"
#include "viewer/store/store.h"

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
    if (!list->journal.reader)
        TRY(viewer_open_reader(viewer, SIDE_NEW, &list->journal.reader));
    return list->journal.is_running ? NULL : journal_start(&list->journal);
}

static pk_error *answer_events(struct viewer *viewer, const struct request *request,
                               struct json *out)
{
    struct event_list *list;
    TRY(find_list(viewer, &list));
    return event_list_rows(list, request, MAX(viewer->stores[SIDE_NEW]->end, 1), out);
}

static pk_error *answer_event(struct viewer *viewer, const struct request *request,
                              struct json *out)
{
    struct event_list *list;
    TRY(find_list(viewer, &list));
    return event_list_detail(list, request, true, out);
}

const struct route event_routes[] = {
    {"events", ROUTE_TRACE, answer_events},
    {"event", ROUTE_TRACE, answer_event},
    {NULL},
};
