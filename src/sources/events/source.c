/* The events that programs write through their own providers. Every recording has them. */
#include "sources/source.h"

extern const struct table table_regions, table_fleet, table_events;

const struct source source_events = {
    .name = "events",
    .summary = "The events and regions that a program writes through its providers.",
    .tables = LIST_OF(table, &table_regions),
    .last_tables = LIST_OF(table, &table_fleet, &table_events),
};
