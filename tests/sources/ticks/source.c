/* A sample source. --ticks N writes the events Tick 1 to N, each a multiple of --tick-step. */
#include "sources/source.h"

#include "base/text.h"
#include "cli/core/command.h"
#include "ticks.h"

static const struct option_spec options[] = {
    {"ticks", 0, "N", "record this many ticks"},
    {NULL},
};

static const struct option_spec detailed_options[] = {
    {"tick-step", 0, "N", "how much more each tick is worth than the one before (default 1)"},
    {NULL},
};

static pk_error *create_probe(const struct arguments *arguments, struct probe **out)
{
    if (!arguments_has(arguments, "ticks"))
        return NULL;
    uint64_t count, step;
    if (!parse_unsigned(arguments_value(arguments, "ticks", ""), &count) ||
        !parse_unsigned(arguments_value(arguments, "tick-step", "1"), &step))
        return error_usage("--ticks and --tick-step take numbers");
    return ticks_probe_create(count, step, out);
}

const struct source source_ticks = {
    .name = "ticks",
    .summary = "Numbered ticks, as a sample of a source.",
    .options = options,
    .detailed_options = detailed_options,
    .create_probe = create_probe,
    .recorder_provider = TICKS_PROVIDER,
    .tables = LIST_OF(table, &table_ticks),
};
