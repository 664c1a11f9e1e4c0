/* Samples of the stacks of running threads. The same probe records waits. */
#include "sources/source.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "cli/core/command.h"
#include "record/abilities.h"
#include "sources/cpu/probe/probe.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <strings.h>

enum {
    DEFAULT_HZ = 1000,
    GLANCE_HZ = 199, /* a prime, so that it falls in step with no timer */
    HIGHEST_HZ = 20000
};

extern const struct table table_cpu;
extern const struct summary_rule rule_running;

static const struct option_spec options[] = {
    {"cpu", 0, "[=HZ]", "sample the stacks of running threads (default 1000 times a second)"},
    {NULL},
};

static const struct option_spec detailed_options[] = {
    {"cgroup", 0, "FOLDER",
     "with -a, confine --cpu, --waits, --memory, --syscalls and --disks to this cgroup"},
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
    static const char *const names[] = {[SAMPLER_ANY] = "",
                                        [SAMPLER_PERF] = "perf",
                                        [SAMPLER_TIMER] = "timer",
                                        [SAMPLER_OUTSIDE] = "outside"};
    const char *name = getenv("PIKES_SAMPLER");
    for (*out = SAMPLER_ANY; *out < COUNT_OF(names); ++*out) {
        if (!name || strcasecmp(name, names[*out]) == 0)
            return NULL;
    }
    return error_usage("PIKES_SAMPLER is \"%s\"; the samplers are perf, timer and outside", name);
}

/* A summary of a running service, for which the user named no source, must cost it little. */
static bool is_glance(const struct arguments *arguments)
{
    for (const struct source *const *source = all_sources; *source; source++) {
        const struct option_spec *given = arguments_first_of(arguments, (*source)->options);
        if (given && !arguments_is_default(arguments, given->name))
            return false;
    }
    return arguments->joins && arguments_has(arguments, "waits");
}

static pk_error *create(const struct arguments *arguments, struct probe **out)
{
    struct cpu_options chosen = {.wants_waits = arguments_has(arguments, "waits"),
                                 .cgroup = arguments_value(arguments, "cgroup", NULL)};
    TRY(read_frequency(arguments, &chosen.frequency));
    bool is_wanted = chosen.frequency || chosen.wants_waits;
    bool confines_other = arguments_has(arguments, "memory") ||
                          arguments_has(arguments, "syscalls") || arguments_has(arguments, "disks");
    if (chosen.cgroup && ((!is_wanted && !confines_other) || !arguments_has(arguments, "all")))
        return error_usage(
            "--cgroup is for -a with --cpu, --waits, --memory, --syscalls or --disks");
    if (!is_wanted)
        return NULL;
    TRY(read_sampler(&chosen.sampler));
    if (is_glance(arguments)) {
        chosen.frequency = GLANCE_HZ;
        chosen.hooks_rare_calls = true;
    }
    return cpu_probe_create(&chosen, out);
}

static pk_error *try_samples(const char **remedy)
{
    return ability_try_perf((struct perf_event_attr){PERF_TYPE_SOFTWARE, .exclude_kernel = 1}, 0, 2,
                            remedy);
}

static pk_error *try_kernel_frames(const char **remedy)
{
    return ability_try_perf((struct perf_event_attr){PERF_TYPE_SOFTWARE}, 0, 1, remedy);
}

static pk_error *try_all_processes(const char **remedy)
{
    return ability_try_perf(
        (struct perf_event_attr){PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY}, -1, 0, remedy);
}

static pk_error *try_kernel_names(const char **remedy)
{
    *remedy = "sudo sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1";
    AUTO_CLOSE int fd = open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_errno(errno, "/proc/kallsyms");
    /* Per-processor variables may come first, with addresses near 0. */
    char text[4096];
    for (ssize_t size; (size = read(fd, text, sizeof text - 1)) > 0;) {
        text[size] = 0;
        if (strstr(text, "\nffff"))
            return NULL;
    }
    return error_new("/proc/kallsyms hides the addresses");
}

static const struct ability abilities[] = {
    {"perf_events", "Perf events", "--cpu uses timers in a preloaded library", try_samples},
    {"kernel_frames", "Kernel frames", "stacks stop where they enter the kernel",
     try_kernel_frames},
    {"kernel_names", "Kernel function names", "kernel frames are addresses", try_kernel_names},
    {"all_processes", "Sampling every process", "--cpu -a is refused", try_all_processes},
    {NULL},
};

const struct source source_cpu = {
    .name = "cpu",
    .summary = "Samples of the stacks of running threads.",
    .options = options,
    .detailed_options = detailed_options,
    .create_probe = create,
    .is_default = true,
    .is_profile = true,
    .abilities = abilities,
    .rules = LIST_OF(summary_rule, &rule_running),
    .tables = LIST_OF(table, &table_cpu),
};
