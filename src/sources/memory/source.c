/* Resident memory, the mappings that hold it, and the page faults that bring it in. */
#include "sources/source.h"

#include "base/text.h"
#include "cli/core/command.h"
#include "sources/memory/probe/probe.h"

#include <stdint.h>

/* A prime, so that it falls in step with no loop. */
#define DEFAULT_FAULT_PERIOD "251"

extern const struct table table_memory, table_mappings, table_pins, table_faults;
extern const struct summary_rule rule_growth, rule_growth_faults;

static const struct option_spec options[] = {
    {"memory", 0, NULL, "record resident memory by part, mappings and page faults, with stacks"},
    {NULL},
};

static const struct option_spec detailed_options[] = {
    {"fault-period", 0, "N",
     "with --memory, sample one minor page fault in N (default " DEFAULT_FAULT_PERIOD ")"},
    {NULL},
};

static pk_error *create(const struct arguments *arguments, struct probe **out)
{
    if (!arguments_has(arguments, "memory"))
        return arguments_has(arguments, "fault-period")
                   ? error_usage("--fault-period is for --memory")
                   : NULL;
    const char *text = arguments_value(arguments, "fault-period", DEFAULT_FAULT_PERIOD);
    uint64_t period;
    if (!parse_unsigned(text, &period) || !period || period > INT32_MAX)
        return error_usage("--fault-period takes a number from 1 to %d, not \"%s\"", INT32_MAX,
                           text);
    struct memory_options chosen = {.fault_period = period,
                                    .is_brief = arguments_is_default(arguments, "memory"),
                                    .takes_children = !arguments_has(arguments, "no-children"),
                                    .cgroup = arguments_value(arguments, "cgroup", NULL)};
    return memory_probe_create(&chosen, out);
}

const struct source source_memory = {
    .name = "memory",
    .summary = "Resident memory by part, the mappings that hold it, and page faults.",
    .options = options,
    .detailed_options = detailed_options,
    .create_probe = create,
    .replaces_default = true,
    .serves_summary = true,
    .rules = LIST_OF(summary_rule, &rule_growth, &rule_growth_faults),
    .tables = LIST_OF(table, &table_memory, &table_mappings, &table_pins, &table_faults),
};
