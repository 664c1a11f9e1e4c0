/* Tests a batch's events when it is first asked for, and keeps a bit for each. */
#include "viewer/routes/event_filter.h"

#include "base/guid.h"

void event_filter_deinit(struct event_filter *filter)
{
    buffer_deinit(&filter->key);
    filter_destroy(filter->where);
    filter_destroy(filter->standing);
    ARRAY_DEINIT(&filter->batches);
    arena_deinit(&filter->arena);
    *filter = (struct event_filter){0};
}

static pk_error *read_choice(struct event_filter *filter, const struct request *request)
{
    const char *where = request_text(request, "where", "");
    const char *activity = request_text(request, "activity", NULL);
    if (where[strspn(where, " \t")])
        TRY(filter_create(where, &filter->where));
    filter->has_activity = activity;
    if (activity && !guid_parse(activity, &filter->activity))
        return error_usage("activity takes a GUID, not \"%s\"", activity);
    if (!request_text(request, "hide", NULL) && !request_text(request, "only", NULL))
        return NULL;
    TRY_ALLOC(filter->threads = ARENA_NEW(&filter->arena, struct selection, 1));
    return selection_read(request, 0, filter->threads);
}

pk_error *event_filter_choose(struct event_filter recent[RECENT_FILTERS],
                              const struct request *request, const char *standing)
{
    static const char *const names[] = {"where", "hide", "only", "activity"};
    CLEANUP(event_filter_deinit) struct event_filter fresh = {0};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        buffer_append_sized(&fresh.key, bytes_of_string(request_text(request, names[i], "")));
    TRY(buffer_check(&fresh.key));
    size_t at = 0;
    while (at < RECENT_FILTERS &&
           !bytes_equal(buffer_bytes(&fresh.key), buffer_bytes(&recent[at].key)))
        at++;
    if (at == RECENT_FILTERS) {
        TRY(read_choice(&fresh, request));
        if (standing)
            TRY(filter_create(standing, &fresh.standing));
        event_filter_deinit(&recent[--at]);
        recent[at] = fresh;
        fresh = (struct event_filter){0};
    }
    struct event_filter chosen = recent[at];
    memmove(recent + 1, recent, at * sizeof *recent);
    recent[0] = chosen;
    return NULL;
}

static bool passes_all(const struct event_filter *filter)
{
    return !filter->where && !filter->standing && !filter->threads && !filter->has_activity;
}

bool event_filter_knows(const struct event_filter *filter, size_t batch)
{
    return passes_all(filter) ||
           (batch < filter->batches.capacity && filter->batches.items[batch].is_known);
}

static bool is_of_activity(const struct event *event, const struct pikes_guid *activity)
{
    return (event->activity && guid_equal(event->activity, activity)) ||
           (event->related_activity && guid_equal(event->related_activity, activity));
}

static pk_error *test_events(struct event_filter *filter, const struct open_batch *open,
                             struct batch_matches *out)
{
    uint8_t bits[BATCH_EVENTS / 8] = {0};
    size_t count = open->batch->count;
    for (size_t i = 0; i < count; i++) {
        struct event event;
        open_batch_event(open, i, &event);
        bool passes =
            (!filter->has_activity || is_of_activity(&event, &filter->activity)) &&
            (!filter->threads ||
             selection_keeps_thread(filter->threads, (int32_t)event.pid, (int32_t)event.tid));
        if (passes && filter->standing)
            TRY(filter_test(filter->standing, &event, &passes));
        if (passes && filter->where)
            TRY(filter_test(filter->where, &event, &passes));
        if (!passes)
            continue;
        bits[i / 8] |= (uint8_t)(1U << i % 8);
        out->count++;
    }
    if (out->count && out->count < count)
        TRY_ALLOC(out->bits = arena_copy(&filter->arena, bits, (count + 7) / 8));
    return NULL;
}

pk_error *event_filter_match(struct event_filter *filter, struct event_cache *cache, size_t index,
                             struct open_batch *open, struct batch_matches *out)
{
    const struct event_batch *batch = event_cache_batch(cache, index);
    if (event_filter_knows(filter, index)) {
        *out = passes_all(filter) ? (struct batch_matches){true, batch->count}
                                  : filter->batches.items[index];
        return NULL;
    }
    *out = (struct batch_matches){true};
    TRY_ALLOC(ARRAY_RESERVE(&filter->batches, index + 1));
    if (!filter->has_activity || batch_may_have_activity(batch, &filter->activity)) {
        TRY(event_cache_open_batch(cache, batch, open));
        TRY(test_events(filter, open, out));
    }
    filter->batches.items[index] = *out;
    return NULL;
}
