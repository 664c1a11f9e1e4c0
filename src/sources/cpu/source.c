/* Samples of the stacks of running threads. The same probe records waits. */
#include "sources/source.h"

#include "base/text.h"
#include "cli/core/command.h"
#include "record/cpu/probe.h"

#include <string.h>
#include <strings.h>

enum {
    DEFAULT_HZ = 1000,
    HIGHEST_HZ = 20000
};

extern const struct table table_cpu;

static const struct option_spec options[] = {
    {"cpu", 0, "[=HZ]", "sample the stacks of running threads (default 1000 times a second)"},
    {NULL},
};

static const struct option_spec detailed_options[] = {
    {"cgroup", 0, "FOLDER", "with -a, confine --cpu and --waits to this cgroup"},
    {0},
};

static pk_error *read_frequency(const struct arguments *arguments, uint32_t *out)
{
    const char *text = arguments_value(arguments, "cpu", NULL);
    uint64_t frequency = arguments_has(arguments, "cpu") ? DEFAULT_HZ : 0;
    if (text && *text &&
        (!parse_unsigned(text, &frequency) || !frequency || frequency > HIGHEST_HZ))
        return error_usage("--cpu=%s: give the samples a second, from 1 to %d", text, HIGHEST_HZ);
    *out = (uint32_t)frequency;
    return NULL;
}

static pk_error *read_sampler(enum cpu_sampler *out)
{
    static const char *const names[] = {
        [SAMPLER_ANY] = "", [SAMPLER_PERF] = "perf", [SAMPLER_TIMER] = "timer"};
    const char *name = getenv("PIKES_SAMPLER");
    for (*out = SAMPLER_ANY; *out < COUNT_OF(names); ++*out) {
        if (!name || strcasecmp(name, names[*out]) == 0)
            return NULL;
    }
    return error_usage("PIKES_SAMPLER is \"%s\"; the samplers are perf and timer", name);
}

static pk_error *create(const struct arguments *arguments, struct probe **out)
{
    struct cpu_options chosen = {.wants_waits = arguments_has(arguments, "waits"),
                                 .cgroup = arguments_value(arguments, "cgroup", NULL)};
    TRY(read_frequency(arguments, &chosen.frequency));
    bool is_wanted = chosen.frequency || chosen.wants_waits;
    if (chosen.cgroup && (!is_wanted || !arguments_has(arguments, "all")))
        return error_usage("--cgroup is for -a with --cpu or --waits");
    if (!is_wanted)
        return NULL;
    TRY(read_sampler(&chosen.sampler));
    return cpu_probe_create(&chosen, out);
}

const struct source source_cpu = {
    .name = "cpu",
    .summary = "Samples of the stacks of running threads.",
    .options = options,
    .detailed_options = detailed_options,
    .create_probe = create,
    .tables = LIST_OF(table, &table_cpu),
};
