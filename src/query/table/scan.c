/* Hands events to tables, and their rows to taps. */
#include "query/table/scan.h"

#include "query/table/columns.h"

void scan_deinit(struct scan *scan)
{
    for (struct feed *feed = scan->feeds; feed < scan->feeds + scan->feed_count; feed++) {
        if (feed->table->deinit)
            feed->table->deinit(feed->state);
        free(feed->state);
        ARRAY_DEINIT(&feed->taps);
        ARRAY_DEINIT(&feed->region_taps);
    }
    ARRAY_DEINIT(&scan->wanted);
    text_pool_deinit(&scan->texts);
}

static pk_error *emit_to_all(struct row_sink *sink, const union cell *row,
                             const struct event *event)
{
    struct feed *feed = CONTAINER_OF(sink, struct feed, sink);
    for (size_t i = 0; i < feed->taps.count; i++)
        TRY(tap_add(feed->taps.items[i], row, event));
    for (size_t i = 0; i < feed->region_taps.count; i++)
        TRY(tap_add_region(feed->region_taps.items[i], row, event));
    return NULL;
}

static pk_error *emit_to_one(struct row_sink *sink, const union cell *row,
                             const struct event *event)
{
    return tap_add(CONTAINER_OF(sink, struct feed, sink)->taps.items[0], row, event);
}

static pk_error *emit_first(struct row_sink *sink, const union cell *row, const struct event *event)
{
    struct feed *feed = CONTAINER_OF(sink, struct feed, sink);
    struct scan *scan = feed->scan;
    feed->has_rows = true;
    for (size_t i = (size_t)(feed - scan->feeds) + 1;
         scan->wants_first_only && feed->taps.count && i < scan->feed_count; i++)
        scan->stopped |= (uint32_t)!scan->feeds[i].region_taps.count << i;
    sink->emit = feed->taps.count == 1 && !feed->region_taps.count ? emit_to_one : emit_to_all;
    return sink->emit(sink, row, event);
}

const struct feed *scan_feed(const struct scan *scan, const struct table *table)
{
    for (size_t i = 0; i < scan->feed_count; i++) {
        if (scan->feeds[i].table == table)
            return &scan->feeds[i];
    }
    return NULL;
}

static pk_error *have_feed(struct scan *scan, const struct table *table, struct feed **out)
{
    if ((*out = (struct feed *)scan_feed(scan, table)))
        return NULL;
    if (scan->feed_count == SCAN_MAX_TABLES)
        return error_new("more than %d tables at once", SCAN_MAX_TABLES);
    void *state = calloc(1, MAX(table->state_size, 1));
    TRY_ALLOC(state);
    *out = &scan->feeds[scan->feed_count++];
    **out =
        (struct feed){{emit_first, &scan->texts, scan->recent_names}, table, state, .scan = scan};
    return NULL;
}

pk_error *scan_add_tap(struct scan *scan, struct tap *tap)
{
    struct feed *feed;
    TRY(have_feed(scan, tap->plan->table, &feed));
    TRY_ALLOC(ARRAY_PUSH(&feed->taps, tap));
    if (!tap->region_filter)
        return NULL;
    const struct table *regions;
    TRY(table_find("regions", &regions));
    TRY(have_feed(scan, regions, &feed));
    TRY_ALLOC(ARRAY_PUSH(&feed->region_taps, tap));
    return NULL;
}

bool scan_needs_every_event(const struct scan *scan)
{
    for (size_t i = 0; i < scan->feed_count; i++) {
        if (scan->feeds[i].table->span != SPAN_INSTANT)
            return true;
    }
    return false;
}

pk_error *scan_begin(struct scan *scan, int64_t start, int64_t end, const struct time_axis *axis,
                     struct time_range range)
{
    for (struct feed *feed = scan->feeds; feed < scan->feeds + scan->feed_count; feed++) {
        feed->sink.start = start;
        feed->sink.end = end;
        for (size_t i = 0; i < feed->taps.count; i++)
            TRY(tap_begin(feed->taps.items[i], axis, range, &scan->texts));
    }
    return NULL;
}

pk_error *scan_learn_type(struct scan *scan, const struct event_type *type)
{
    TRY_ALLOC(ARRAY_RESERVE(&scan->wanted, (size_t)type->index + 1));
    uint32_t wanted = UINT32_C(1) << SCAN_MAX_TABLES;
    for (size_t i = 0; i < scan->feed_count; i++) {
        const struct table *table = scan->feeds[i].table;
        wanted |= (uint32_t)(!table->wants || table->wants(type)) << i;
    }
    scan->wanted.items[type->index] = wanted;
    return NULL;
}

pk_error *scan_finish(struct scan *scan)
{
    struct feed *end = scan->feeds + scan->feed_count;
    for (struct feed *feed = scan->feeds; feed < end; feed++) {
        if (feed->table->finish)
            TRY(feed->table->finish(feed->state, &feed->sink));
    }
    for (struct feed *feed = scan->feeds; feed < end; feed++) {
        for (size_t i = 0; i < feed->taps.count; i++)
            TRY(tap_finish(feed->taps.items[i], feed->state));
    }
    return NULL;
}
