/* The programs that a command ran. It has no option, since every recording has them. */
#include "sources/source.h"

#include "cli/core/command.h"
#include "sources/processes/probe/probe.h"

extern const struct table table_processes;
extern const struct summary_rule rule_slow_child;

static pk_error *create(const struct arguments *arguments, struct probe **out)
{
    return processes_probe_create(!arguments_has(arguments, "no-children"), out);
}

const struct source source_processes = {
    .name = "processes",
    .summary = "The programs that a command ran, which every recording has.",
    .create_probe = create,
    .rules = LIST_OF(summary_rule, &rule_slow_child),
    .last_tables = LIST_OF(table, &table_processes),
};
