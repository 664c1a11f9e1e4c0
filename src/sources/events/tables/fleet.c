/* The table fleet: totals over many machines, as the job in fleet/ writes them. */
#include "base/cursor.h"
#include "query/table/table.h"

/* In the order of the event's fields. */
enum {
    FLEET_COUNT = ROW_OWN,
    FLEET_WEIGHT,
    FLEET_BYTES,
    FLEET_HOSTS,
    FLEET_KIND,
    FLEET_NAME,
    FLEET_CELLS
};

static bool wants(const struct event_type *type)
{
    return strcmp(type->provider_name, "Pikes-Fleet") == 0 && type->descriptor.id == 1;
}

static pk_error *read_total(struct cursor in, struct row_sink *sink, union cell *row)
{
    for (unsigned cell = FLEET_COUNT; cell < FLEET_KIND; cell++)
        TRY(CURSOR_READ(&in, &row[cell].number));
    for (unsigned cell = FLEET_KIND; cell < FLEET_CELLS; cell++) {
        TRY(cursor_string(&in, &row[cell].text));
        TRY_ALLOC(row[cell].text = row_text(sink, bytes_of_string(row[cell].text)));
    }
    return NULL;
}

static pk_error *add(void *state, const struct event *event, struct row_sink *sink)
{
    (void)state;
    union cell row[FLEET_CELLS];
    TRY(row_from_event(sink, event, row));
    TRY(read_total(cursor_over(event->payload, "an event of Pikes-Fleet", 0), sink, row));
    return row_emit(sink, row, event);
}

static const struct table_column columns[] = {
    {"kind", CELL_TEXT, FLEET_KIND, "cpu, events or leaks"},
    {"name", CELL_TEXT, FLEET_NAME, "the build, the provider and event, or the kind of leak"},
    {"number", CELL_INTEGER, FLEET_COUNT, "of samples, events or blocks"},
    {"weight", CELL_DURATION, FLEET_WEIGHT, "the processor time"},
    {"size", CELL_BYTES, FLEET_BYTES, "the bytes leaked"},
    {"hosts", CELL_INTEGER, FLEET_HOSTS, "how many machines had it"},
    {NULL},
};

static const struct table_aggregate aggregates[] = {
    {"count", "Count", AGGREGATE_SUM, "number"},
    {"weight_ms", "Weight", AGGREGATE_SUM, "weight"},
    {"bytes", "Bytes", AGGREGATE_SUM, "size"},
    {"most_hosts", "Hosts", AGGREGATE_MAX, "hosts"},
    {NULL},
};

#define CPU .where = "kind == 'cpu'", .show = "count,weight_ms,percent"
#define EVENTS .where = "kind == 'events'", .show = "count,most_hosts", .sort = "count"
#define LEAKS .where = "kind == 'leaks'", .show = "count,bytes,most_hosts", .sort = "bytes"

static const struct query presets[] = {
    {"fleet-profile", "The fleet's processor time by stack", .by = "process,stack", CPU},
    {"fleet-functions", "The fleet's processor time by function", .by = "function,module", CPU,
     .flat = true},
    {"fleet-events", "The fleet's events", .by = "name", EVENTS},
    {"fleet-leaks", "The fleet's leaks by stack", .by = "name,stack", LEAKS, .invert = true},
    {NULL},
};

static const struct query overview[] = {
    {.title = "Hottest functions", .by = "function,module", CPU, .flat = true, .limit = 8},
    {.title = "Events", .by = "name", EVENTS, .limit = 6},
    {.title = "Leaks", .by = "function", LEAKS, .limit = 6},
    {NULL},
};

const struct table table_fleet = {
    .name = "fleet",
    .summary = "Totals of a fleet",
    .row_name = "total",
    .hint = "fleet/summarize.py writes them",
    .columns = columns,
    .cell_count = FLEET_CELLS,
    .aggregates = aggregates,
    .show = "count,weight_ms,bytes",
    .measure = "weight_ms",
    .presets = presets,
    .overview = overview,
    .wants = wants,
    .add = add,
};
