/* Samples by any perf event or tracepoint. */
#include "sources/source.h"

#include "base/text.h"
#include "cli/core/command.h"
#include "sources/counter/probe/probe.h"

extern const struct table table_counter;

static const struct option_spec options[] = {
    {"counter", 0, "NAME",
     "sample stacks by a perf event or tracepoint, such as cache-misses, page-faults or "
     "sched:sched_switch; repeat it for more"},
    {NULL},
};

static const struct option_spec detailed_options[] = {
    {"counter-period", 0, "N",
     "sample every Nth event of --counter (default: each tracepoint, every 101st page fault, and "
     "hardware 1000 times a second)"},
    {NULL},
};

static pk_error *create(const struct arguments *arguments, struct probe **out)
{
    const char *names[MOST_COUNTERS], *every = arguments_value(arguments, "counter-period", NULL);
    size_t count = 0, position = 0;
    for (const char *name; (name = arguments_next(arguments, "counter", &position));) {
        for (size_t i = 0; i < count; i++) {
            if (strcmp(names[i], name) == 0)
                return error_usage("--counter %s is given twice", name);
        }
        if (count == MOST_COUNTERS)
            return error_usage("a recording has at most %d counters", MOST_COUNTERS);
        names[count++] = name;
    }
    uint64_t period = 0;
    if (every && (!count || !parse_unsigned(every, &period) || !period || period > INT64_MAX))
        return error_usage("--counter-period takes a number from 1, and goes with --counter");
    return count ? counter_probe_create(names, count, period, out) : NULL;
}

const struct source source_counter = {
    .name = "counter",
    .summary = "Samples by any perf event or tracepoint.",
    .options = options,
    .detailed_options = detailed_options,
    .create_probe = create,
    .replaces_default = true,
    .is_profile = true,
    .tables = LIST_OF(table, &table_counter),
};
