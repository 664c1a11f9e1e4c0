/* The routes of events. They open only the batches that are in view or at a range's edge. */
#include "viewer/routes/event_list.h"

#include "base/search.h"
#include "base/timestamp.h"
#include "viewer/server/routes.h"

#define WORKING_TIME (60 * NS_PER_MS)

struct paging {
    struct event_list *list;
    struct selection range;
    struct listing listing;
    int64_t sought; /* an event's number, or -1 */
    int64_t found;  /* its row, or -1 */
    int64_t until;  /* the number of the first event to leave out */
    struct json *out;
};

void event_list_deinit(struct event_list *list)
{
    for (size_t i = 0; i < COUNT_OF(list->filters); i++)
        event_filter_deinit(&list->filters[i]);
    open_batch_deinit(&list->open);
    event_json_deinit(&list->json);
    event_cache_deinit(&list->cache);
}

static bool needs_opening(const struct paging *paging, const struct event_batch *batch,
                          struct batch_matches matches)
{
    const struct listing *listing = &paging->listing;
    bool is_in_view = listing->total < listing->start + listing->count &&
                      listing->total + matches.count > listing->start;
    return matches.count && (is_in_view || batch->first_time < paging->range.from ||
                             batch->last_time > paging->range.to ||
                             (uint64_t)paging->sought - batch->first < batch->count);
}

static pk_error *list_batch(struct paging *paging, const struct event_batch *batch,
                            struct batch_matches matches)
{
    struct event_list *list = paging->list;
    if (!needs_opening(paging, batch, matches)) {
        paging->listing.total += matches.count;
        return NULL;
    }
    TRY(event_cache_open_batch(&list->cache, batch, &list->open));
    for (size_t i = 0; i < batch->count; i++) {
        struct event event;
        int64_t number = (int64_t)(batch->first + i);
        open_batch_event(&list->open, i, &event);
        if (!matches_has(matches, i) || event.time < paging->range.from ||
            event.time > paging->range.to)
            continue;
        paging->found = number == paging->sought ? paging->listing.total : paging->found;
        if (!listing_takes(&paging->listing))
            continue;
        put_object(paging->out, NULL);
        put_integer(paging->out, "number", number);
        TRY(event_json_row(&list->json, &event, paging->out));
        end_object(paging->out);
    }
    return NULL;
}

/* *unfinished is the batch at which time ran out, or NULL. */
static pk_error *list_batches(struct paging *paging, struct event_filter *filter, size_t count,
                              const struct event_batch **unfinished)
{
    struct event_list *list = paging->list;
    int64_t deadline = clock_now(CLOCK_MONOTONIC) + WORKING_TIME;
    bool has_tested = false;
    for (size_t i = 0; i < count; i++) {
        const struct event_batch *batch = event_cache_batch(&list->cache, i);
        if (batch->first >= (uint64_t)paging->until)
            break;
        if (batch->last_time < paging->range.from || batch->first_time > paging->range.to)
            continue;
        if (!event_filter_knows(filter, i)) {
            if (has_tested && clock_now(CLOCK_MONOTONIC) > deadline) {
                *unfinished = batch;
                break;
            }
            has_tested = true;
        }
        struct batch_matches matches;
        TRY(event_filter_match(filter, &list->cache, i, &list->open, &matches));
        TRY(list_batch(paging, batch, matches));
    }
    return NULL;
}

static void put_warning(void *out, const char *message)
{
    put_text(out, NULL, message);
}

pk_error *event_list_rows(struct event_list *list, const struct request *request, int64_t end,
                          struct json *out)
{
    struct paging paging = {list, .sought = -1, .found = -1, .until = INT64_MAX, .out = out};
    struct event_filter *filter = list->filters;
    TRY(selection_read(request, list->json.origin, &paging.range));
    TRY(request_integer(request, "find", 0, INT64_MAX, &paging.sought));
    TRY(request_integer(request, "until", 0, INT64_MAX, &paging.until));
    TRY(event_filter_choose(filter, request, list->where));
    struct event_cache_state state = event_cache_state(&list->cache, end ? WORKING_TIME / 2 : 0);
    const struct event_batch *unfinished = NULL;
    put_object(out, NULL);
    TRY(listing_begin(&paging.listing, request, out));
    TRY(list_batches(&paging, filter, state.batches, &unfinished));
    listing_end(&paging.listing, out);

    bool is_complete = !unfinished && (state.has_ended || !end);
    double reached = (double)(unfinished ? unfinished->first_time : state.last_time);
    double start = (double)list->json.origin, last = (double)(end ? end : state.last_time);
    put_bool(out, "is_complete", is_complete);
    put_real(out, "progress", is_complete ? 1 : MAX(reached - start, 0) / MAX(last - start, 1));
    put_integer(out, "found", paging.found);
    put_integer(out, "events", (int64_t)state.events);
    put_array(out, "warnings");
    if (state.problem && end)
        put_warning(out, state.problem);
    if (is_complete && filter->where && !paging.listing.total && state.events)
        filter_warn_of_unknown_fields(filter->where, &(struct warning_sink){put_warning, out});
    end_array(out);
    end_object(out);
    return NULL;
}

pk_error *event_list_detail(struct event_list *list, const struct request *request, bool waits,
                            struct json *out)
{
    struct event_cache_state state = event_cache_state(&list->cache, 0);
    int64_t number = INT64_MAX;
    TRY(request_integer(request, "number", 0, INT64_MAX, &number));
    while (waits && !state.has_ended && (uint64_t)number >= state.events)
        state = event_cache_state(&list->cache, WORKING_TIME);
    if ((uint64_t)number >= state.events)
        return error_usage("there is no event of that number");
    size_t low = COUNT_LEADING(i, state.batches,
                               event_cache_batch(&list->cache, i)->first <= (uint64_t)number) -
                 1;
    const struct event_batch *batch = event_cache_batch(&list->cache, low);
    TRY(event_cache_open_batch(&list->cache, batch, &list->open));
    struct event event;
    open_batch_event(&list->open, (uint64_t)number - batch->first, &event);
    put_object(out, NULL);
    put_integer(out, "number", number);
    TRY(event_json_detail(&list->json, &event, out));
    end_object(out);
    return NULL;
}

static void deinit(void *state)
{
    event_list_deinit(state);
}

static const struct viewer_part part = {sizeof(struct event_list), deinit};

/* The trace's own list. Its cache is begun when it is first asked for. */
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
