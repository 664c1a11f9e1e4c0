/* The table events: a row for each event. Its columns are those that every table has. */
#include "query/table/table.h"

static pk_error *add(void *state, const struct event *event, struct row_sink *sink)
{
    (void)state;
    union cell row[ROW_OWN];
    TRY(row_from_event(sink, event, row));
    return row_emit(sink, row, event);
}

static const struct query presets[] = {
    {"events", "Events by provider and name", .by = "provider,event"},
    {"events-over-time", "Events by provider, over time", .by = "provider",
     .drawing = DRAW_TIMELINE},
    {"event-stacks", "Events by name and the stack that wrote them", .by = "event,stack",
     .where = "stack && provider !~ 'Pikes-*'"},
    {NULL},
};

static const struct query overview[] = {
    {.title = "Events",
     .by = "event,provider",
     .where = "provider !~ 'Pikes-*'",
     .flat = true,
     .limit = 6},
    {NULL},
};

const struct table table_events = {
    .name = "events",
    .summary = "Events",
    .row_name = "event",
    .shows_events = true,
    .cell_count = ROW_OWN,
    .show = "count",
    .measure = "count",
    .presets = presets,
    .overview = overview,
    .add = add,
};
