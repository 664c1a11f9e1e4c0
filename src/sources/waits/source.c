/* The times that threads spend off the processor. The probe of the source "cpu" records them. */
#include "sources/source.h"

#include "cli/core/command.h"

extern const struct table table_waits;
extern const struct summary_rule rule_waiting;

static const struct option_spec options[] = {
    {"waits", 0, NULL, "record each time that a thread is off the processor, with its stack"},
    {NULL},
};

const struct source source_waits = {
    .name = "waits",
    .summary = "Where and for how long threads are off the processor.",
    .options = options,
    .is_profile = true,
    .serves_summary = true,
    .rules = LIST_OF(summary_rule, &rule_waiting),
    .tables = LIST_OF(table, &table_waits),
};
