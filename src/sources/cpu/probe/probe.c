/* Chooses the sampler, attaches it to what is recorded, and writes its events. */
#include "sources/cpu/probe/probe.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/text.h"
#include "record/perf/procfs.h"
#include "record/preload.h"
#include "record/recorder.h"
#include "sources/cpu/probe/profiler.h"
#include "sources/waits/probe/matcher.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>

struct cpu_probe {
    struct probe probe;
    struct cpu_options options;
    struct warning_sink notes;
    bool uses_perf;
    struct profiler profiler;
    struct event_queue queue;
    struct event_queue_writer writer;
    struct wake_matcher matcher;
};

static const char *option_of(const struct cpu_probe *cpu)
{
    return cpu->options.wants_waits ? "--waits" : "--cpu";
}

static pk_error *use_timers(const struct cpu_probe *cpu, const struct probe_target *target)
{
    char frequency[16];
    snprintf(frequency, sizeof frequency, "%u", cpu->options.frequency);
    /* Waits that are open when a program ends are written then. */
    static const struct preloaded_agent for_samples = {.name = "cpu", .source = "cpu"},
                                        for_waits = {.name = "cpu",
                                                     .source = "waits",
                                                     .writes_at_the_end = true},
                                        for_both = {.name = "cpu",
                                                    .source = "cpu",
                                                    .writes_at_the_end = true};
    TRY(preload_add(target->environment, !cpu->options.wants_waits ? &for_samples
                                         : cpu->options.frequency  ? &for_both
                                                                   : &for_waits));
    if (cpu->options.wants_waits)
        TRY(environment_set(target->environment, "PIKES_CPU_WAITS", "1"));
    return environment_set(target->environment, "PIKES_CPU_HZ", frequency);
}

/* Takes over `why`. */
static pk_error *fall_back(const struct cpu_probe *cpu, const struct probe_target *target,
                           pk_error *why)
{
    if (cpu->options.sampler != SAMPLER_ANY || !target->command ||
        why->kind == ERROR_KIND_NO_MEMORY)
        return error_prefix(why, "%s", option_of(cpu));
    pk_error *error = error_prefix(use_timers(cpu, target), "%s", why->message);
    if (!error)
        warning_send(&target->notes, "%s; sampling with timers in the program instead",
                     why->message);
    error_destroy(why);
    return error;
}

static pk_error *attach_thread(void *context, uint32_t pid, uint32_t tid)
{
    struct cpu_probe *cpu = context;
    int64_t time = profiler_now(&cpu->profiler);
    TRY(counters_add_thread(&cpu->profiler.counters, (pid_t)tid));
    return profiler_adopt(&cpu->profiler, pid, tid, time);
}

static pk_error *joined(struct probe *probe, struct recorder *recorder,
                        const struct probe_target *target)
{
    (void)recorder;
    struct cpu_probe *cpu = CONTAINER_OF(probe, struct cpu_probe, probe);
    for (size_t i = 0; i < target->pid_count; i++)
        TRY(error_prefix(procfs_each_thread(target->pids[i], attach_thread, cpu), "%s",
                         option_of(cpu)));
    return profiler_start(&cpu->profiler);
}

static pk_error *attach_system(struct cpu_probe *cpu)
{
    const char *path = cpu->options.cgroup;
    AUTO_CLOSE int cgroup = path ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (path && cgroup < 0)
        return error_errno(errno, "--cgroup %s", path);
    return error_prefix(counters_add_system(&cpu->profiler.counters, cgroup), "%s%s",
                        path ? "--cgroup " : option_of(cpu), path ? path : "");
}

static pk_error *follow_calls(struct cpu_probe *cpu, const struct probe_target *target)
{
    if (cpu->profiler.counters.sees_kernel || cpu->options.sampler == SAMPLER_OUTSIDE)
        return NULL;
    if (cpu->options.hooks_rare_calls)
        TRY(environment_set(target->environment, PK_RARE_CALLS_VARIABLE, "1"));
    pk_error *error = profiler_follow_calls(&cpu->profiler, target);
    if (!error || error->kind == ERROR_KIND_NO_MEMORY)
        return error;
    warning_send(&target->notes, "%s; system calls will have no stacks", error->message);
    error_destroy(error);
    return NULL;
}

static pk_error *start_sampler(struct cpu_probe *cpu, struct recorder *recorder,
                               const struct probe_target *target)
{
    const struct cpu_options *options = &cpu->options;
    cpu->notes = target->notes;
    if (options->sampler == SAMPLER_TIMER) {
        if (!target->command)
            return error_new("PIKES_SAMPLER=timer is only for a command");
        warning_send(&target->notes, "sampling with timers in the program, as PIKES_SAMPLER asks");
        return use_timers(cpu, target);
    }
    /* Each thread takes a few descriptors for each processor. No command inherits the limit. */
    if (!target->command)
        file_allow_many_descriptors();
    struct counter_options wanted = {
        .period = options->frequency ? (uint64_t)NS_PER_SECOND / options->frequency : 0,
        .wants_waits = options->wants_waits,
        .is_system_wide = !target->command && !target->pid_count,
        .starts_at_exec = target->command,
    };
    pk_error *error = profiler_init(&cpu->profiler, &wanted);
    if (error)
        return fall_back(cpu, target, error);
    cpu->uses_perf = true;
    cpu->profiler.pool = &recorder->pool;
    cpu->writer = (struct event_queue_writer){&recorder->writer, recorder->timeline.boot_time +
                                                                     cpu->profiler.clock_offset};
    if (!wanted.is_system_wide)
        return follow_calls(cpu, target);
    TRY(attach_system(cpu));
    return profiler_start(&cpu->profiler);
}

static pk_error *start(struct probe *probe, struct recorder *recorder,
                       const struct probe_target *target)
{
    struct cpu_probe *cpu = CONTAINER_OF(probe, struct cpu_probe, probe);
    TRY(start_sampler(cpu, recorder, target));
    bool kernel_tells = cpu->uses_perf && cpu->profiler.counters.options.waking_id;
    if (!cpu->options.wants_waits || kernel_tells || !target->environment ||
        cpu->options.sampler == SAMPLER_OUTSIDE)
        return NULL;
    return wake_matcher_init(&cpu->matcher, recorder, target->environment);
}

static pk_error *attach(struct probe *probe, struct recorder *recorder, pid_t child)
{
    (void)recorder;
    struct cpu_probe *cpu = CONTAINER_OF(probe, struct cpu_probe, probe);
    if (!cpu->uses_perf)
        return NULL;
    file_allow_many_descriptors();
    TRY(error_prefix(counters_add_thread(&cpu->profiler.counters, child), "%s", option_of(cpu)));
    return profiler_start(&cpu->profiler);
}

static pk_error *work(struct probe *probe, struct recorder *recorder)
{
    (void)recorder;
    struct cpu_probe *cpu = CONTAINER_OF(probe, struct cpu_probe, probe);
    if (!cpu->uses_perf)
        return NULL;
    TRY(profiler_take(&cpu->profiler, &cpu->queue));
    return event_queue_write(&cpu->queue, &cpu->writer);
}

static pk_error *stop(struct probe *probe, struct recorder *recorder)
{
    (void)recorder;
    struct cpu_probe *cpu = CONTAINER_OF(probe, struct cpu_probe, probe);
    const struct profiler *profiler = &cpu->profiler;
    profiler_stop(&cpu->profiler);
    uint64_t bare =
        MAX(profiler->lost[FEED_SWITCHES], counters_lost(&profiler->counters, FEED_SWITCHES));
    char count[QUANTITY_TEXT_SIZE];
    if (profiler->was_throttled)
        warning_send(&cpu->notes, "the kernel held back samples, so some time is missing; lower "
                                  "--cpu=HZ or raise kernel.perf_event_max_sample_rate");
    if (bare)
        warning_send(&cpu->notes, "%s waits have no stack, because they came too fast",
                     format_count(bare, count));
    if (profiler->lost[FEED_WAKINGS] || counters_lost(&profiler->counters, FEED_WAKINGS))
        warning_send(&cpu->notes, "some waits have no waker, because the wake-ups came too fast");
    if (cpu->matcher.has_stopped)
        warning_send(&cpu->notes, "waits have no wakers from the first lost event on");
    return NULL;
}

static void destroy(struct probe *probe)
{
    struct cpu_probe *cpu = CONTAINER_OF(probe, struct cpu_probe, probe);
    profiler_deinit(&cpu->profiler);
    event_queue_deinit(&cpu->queue);
    wake_matcher_deinit(&cpu->matcher);
    free(cpu);
}

pk_error *cpu_probe_create(const struct cpu_options *options, struct probe **out)
{
    struct cpu_probe *cpu = calloc(1, sizeof *cpu);
    TRY_ALLOC(cpu);
    cpu->probe = (struct probe){.provider = PK_CPU_PROVIDER,
                                .start = start,
                                .attach = attach,
                                .joined = joined,
                                .work = work,
                                .stop = stop,
                                .finish = work,
                                .destroy = destroy};
    cpu->options = *options;
    *out = &cpu->probe;
    return NULL;
}
