/* Allocations, and the leaks among them. */
#include "sources/source.h"

#include "cli/core/command.h"
#include "sources/heap/probe/probe.h"
#include "viewer/server/routes.h"

extern const struct table table_heap, table_leaks;
extern const struct check leak_check;
extern const struct check_output leak_output;
extern const struct command command_leaks;

static const struct option_spec options[] = {
    {"heap", 0, NULL, "record every allocation with its stack, and look for leaks at exit"},
    {NULL},
};

static pk_error *create(const struct arguments *arguments, struct probe **out)
{
    return arguments_has(arguments, "heap") ? heap_probe_create(out) : NULL;
}

const struct source source_heap = {
    .name = "heap",
    .summary = "Every allocation with its stack, and the blocks that leaked.",
    .options = options,
    .create_probe = create,
    .tables = LIST_OF(table, &table_heap),
    .last_tables = LIST_OF(table, &table_leaks),
    .check = &leak_check,
    .check_output = &leak_output,
    .commands = LIST_OF(command, &command_leaks),
    .routes = (const struct route[]){{"leaks", ROUTE_TRACE, .source = "heap"}, {NULL}},
    .tab = "sources/heap/page/leaks_tab.js",
};
