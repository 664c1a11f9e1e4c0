/* The table counter: a row for each sample of a perf event other than time. */
#include "query/table/table.h"
#include "sources/counter/events.h"

enum {
    COUNTER_NAME = ROW_OWN,
    COUNTER_WEIGHT,
    COUNTER_CELLS
};

static bool wants(const struct event_type *type)
{
    return strcmp(type->provider_name, PK_COUNTER_PROVIDER) == 0 &&
           type->descriptor.id == PK_COUNTER_SAMPLE;
}

static pk_error *add(void *state, const struct event *event, struct row_sink *sink)
{
    (void)state;
    struct pk_counter_sample sample;
    if (event->payload.size <= sizeof sample)
        return NULL;
    memcpy(&sample, event->payload.data, sizeof sample);
    const char *name = (const char *)event->payload.data + sizeof sample;
    union cell row[COUNTER_CELLS];
    TRY(row_from_event(sink, event, row));
    TRY_ALLOC(row[COUNTER_NAME].text = row_text(
                  sink, bytes_of(name, strnlen(name, event->payload.size - sizeof sample))));
    row[COUNTER_WEIGHT].number = (int64_t)MIN(sample.weight, INT64_MAX);
    return row_emit(sink, row, event);
}

static const struct table_column columns[] = {
    {"counter", CELL_TEXT, COUNTER_NAME, "the perf event", .is_field = true},
    {"weight", CELL_INTEGER, COUNTER_WEIGHT, "how many of the event it stands for",
     .is_field = true},
    {NULL},
};

static const struct table_aggregate aggregates[] = {
    {"weight", "Events", AGGREGATE_SUM, "weight"},
    {NULL},
};

static const struct query presets[] = {
    {"counter-functions", "Counted events by function", .by = "counter,function,module"},
    {"counter-stacks", "Counted events by stack", .by = "counter,stack"},
    {"counters", "The total of each counter", .by = "counter", .show = "count,weight"},
    {"counters-over-time", "Counted events over time", .by = "counter", .drawing = DRAW_TIMELINE},
    {NULL},
};

static const struct query overview[] = {
    {"counter-functions", "Counted events by function", .by = "counter,function,module",
     .limit = 6},
    {.title = "Counted events by stack", .by = "counter,stack", .min_percent = 5},
    {NULL},
};

static const struct track tracks[] = {
    {"counter", "counter sample", TRACK_MARKS, .colours = {"#b5651d", "#e0a060"}},
    {NULL},
};

const struct table table_counter = {
    .name = "counter",
    .summary = "Counter samples",
    .row_name = "sample",
    .hint = "record with --counter NAME",
    .columns = columns,
    .cell_count = COUNTER_CELLS,
    .aggregates = aggregates,
    .show = "count,weight,percent",
    .measure = "weight",
    .tracks = tracks,
    .presets = presets,
    .overview = overview,
    .wants = wants,
    .add = add,
};
