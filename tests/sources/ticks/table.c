/* The table ticks: a row for each tick. */
#include "ticks.h"

enum {
    TICK_WORTH = ROW_OWN,
    TICK_CELLS
};

static bool wants(const struct event_type *type)
{
    return strcmp(type->provider_name, TICKS_PROVIDER) == 0;
}

static pk_error *add(void *state, const struct event *event, struct row_sink *sink)
{
    (void)state;
    union cell row[TICK_CELLS];
    if (event->payload.size != sizeof row[TICK_WORTH].number)
        return NULL;
    TRY(row_from_event(sink, event, row));
    memcpy(&row[TICK_WORTH].number, event->payload.data, event->payload.size);
    return row_emit(sink, row, event);
}

static const struct table_column columns[] = {
    {"worth", CELL_INTEGER, TICK_WORTH, "its number, times the step"},
    {NULL},
};

static const struct table_aggregate aggregates[] = {
    {"total", "Total", AGGREGATE_SUM, "worth"},
    {NULL},
};

static const struct query presets[] = {
    {.name = "ticks", .title = "Ticks by process", .by = "process"},
    {NULL},
};

static const struct track tracks[] = {
    {.name = "ticks", .label = "tick", .kind = TRACK_MARKS},
    {NULL},
};

const struct table table_ticks = {
    .name = "ticks",
    .summary = "Ticks",
    .row_name = "tick",
    .hint = "record with --ticks",
    .columns = columns,
    .cell_count = TICK_CELLS,
    .aggregates = aggregates,
    .show = "count,total",
    .measure = "total",
    .tracks = tracks,
    .presets = presets,
    .overview = presets,
    .wants = wants,
    .add = add,
};
