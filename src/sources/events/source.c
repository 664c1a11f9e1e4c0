/* The events that programs write through their own providers. Every recording has them. */
#include "sources/source.h"

extern const struct table table_regions, table_fleet, table_events;
extern const struct summary_rule rule_slow_regions;

const struct source source_events = {
    .name = "events",
    .summary = "The events and regions that a program writes through its providers.",
    .rules = LIST_OF(summary_rule, &rule_slow_regions),
    .tables = LIST_OF(table, &table_regions),
    .last_tables = LIST_OF(table, &table_fleet, &table_events),
};
