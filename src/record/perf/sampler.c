/* The ordered reader's thread unwinds the samples, and the recorder's writes them. */
#include "record/perf/sampler.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "record/perf/ordered_reader.h"
#include "record/perf/procfs.h"
#include "record/perf/stacks.h"
#include "record/recorder.h"

#include <errno.h>
#include <fcntl.h>

struct unwound_sample {
    struct event_sample sample;
    struct origin origin;
    size_t first_frame;
    size_t frame_count;
};

struct unwound_samples {
    ARRAY(struct unwound_sample) samples;
    perf_stack frames;
};

struct sampler {
    struct probe probe;
    struct sampler_options options;
    struct counters counters;
    struct ordered_reader reader;
    const struct pool *pool;
    int64_t time_offset; /* trace time, less the records' */
    uint64_t *totals;    /* by event: the sum of the periods that have been written */
    struct stored_marks marks;
    struct unwound_samples writing;

    /* The reader's thread's own, while it runs. */
    struct perf_tasks tasks;
    struct perf_walker walker;
    perf_stack stack;
    struct pair_map first_ids; /* by thread, and by event and processor */
    size_t modules_seen;
    uint64_t lost;
    bool was_throttled;

    pthread_mutex_t lock; /* for the rest */
    struct unwound_samples ready;
};

static pk_error *post(struct unwound_samples *to, struct unwound_sample sample,
                      const perf_stack *stack)
{
    sample.first_frame = to->frames.count;
    sample.frame_count = stack->count;
    for (size_t i = 0; i < stack->count; i++)
        TRY_ALLOC(ARRAY_PUSH(&to->frames, stack->items[i]));
    TRY_ALLOC(ARRAY_PUSH(&to->samples, sample));
    return NULL;
}

static pk_error *tell_owner(struct sampler *sampler, const struct perf_record *record,
                            const struct perf_thread *thread, size_t event)
{
    if (!sampler->options.follow)
        return NULL;
    sampler->walker.time = record->time;
    struct followed_record seen = {record, record->time + sampler->time_offset, thread, event,
                                   &sampler->walker};
    return sampler->options.follow(sampler->options.context, &seen);
}

static pk_error *follow_sample(struct sampler *sampler, const struct perf_record *record,
                               const struct perf_thread *thread)
{
    size_t event;
    if (!counters_find_event(&sampler->counters, record, &event))
        return NULL;
    /* A thread that started while its process was being attached may be counted twice. */
    if (!sampler->counters.options.starts_at_exec) {
        uint64_t where = (uint64_t)(event + 1) << 32 | record->cpu;
        uint64_t first = pair_map_get(&sampler->first_ids, record->tid, where);
        if (first && first != record->sample.id)
            return NULL;
        TRY_ALLOC(pair_map_put(&sampler->first_ids, record->tid, where, record->sample.id));
    }
    if (sampler->options.follow)
        return tell_owner(sampler, record, thread, event);
    TRY(perf_walk_sample(&sampler->walker, thread->process, record, NULL, &sampler->stack));
    const struct perf_event_attr *attributes = &sampler->options.events[event].attributes;
    struct unwound_sample made = {
        .sample = {.event = event,
                   .period = record->sample.period ?: attributes->sample_period,
                   .address = record->sample.data_address,
                   .is_in_kernel = perf_record_is_in_kernel(record),
                   .outgoing.time = record->time + sampler->time_offset},
        .origin = {.pid = record->pid, .tid = record->tid, .cpu = record->cpu}};
    if (record->sample.raw.size)
        memcpy(made.sample.raw, record->sample.raw.data,
               MIN(record->sample.raw.size, sizeof made.sample.raw));
    memcpy(made.origin.thread_name, thread->name, TASK_NAME_SIZE);
    memcpy(made.origin.process_name, thread->process->name, TASK_NAME_SIZE);
    pthread_mutex_lock(&sampler->lock);
    pk_error *error = post(&sampler->ready, made, &sampler->stack);
    pthread_mutex_unlock(&sampler->lock);
    return error;
}

static pk_error *follow(struct ordered_reader *reader, const struct perf_record *record)
{
    struct sampler *sampler = CONTAINER_OF(reader, struct sampler, reader);
    if (record->type == PERF_RECORD_LOST || record->type == PERF_RECORD_LOST_SAMPLES) {
        sampler->lost += record->lost;
        return tell_owner(sampler, record, NULL, 0);
    }
    sampler->was_throttled |= record->type == PERF_RECORD_THROTTLE;
    struct perf_thread *thread;
    TRY(perf_tasks_follow(&sampler->tasks, record, &thread));
    if (thread && !thread->process->is_known && !sampler->counters.options.starts_at_exec)
        TRY(procfs_describe(&sampler->tasks, thread->process));
    if (record->type != PERF_RECORD_SAMPLE)
        return tell_owner(sampler, record, thread, 0);
    return thread ? follow_sample(sampler, record, thread) : NULL;
}

/* A new module's symbols take a while to read, and its file may soon be gone. */
static pk_error *caught_up(struct ordered_reader *reader, bool is_last)
{
    (void)is_last;
    struct sampler *sampler = CONTAINER_OF(reader, struct sampler, reader);
    if (sampler->tasks.images.modules.count > sampler->modules_seen)
        pool_ring(sampler->pool);
    sampler->modules_seen = sampler->tasks.images.modules.count;
    return sampler->options.caught_up ? sampler->options.caught_up(sampler->options.context) : NULL;
}

static pk_error *reserve(struct probe *probe, struct recorder *recorder,
                         const struct probe_target *target)
{
    struct sampler *sampler = CONTAINER_OF(probe, struct sampler, probe);
    struct counter_options options = {.period = (uint64_t)sampler->options.interval,
                                      .is_system_wide = !target->command && !target->pid_count,
                                      .starts_at_exec = target->command,
                                      .events = sampler->options.events,
                                      .event_count = sampler->options.event_count,
                                      .is_bounded = sampler->options.is_bounded};
    TRY(error_prefix(counters_init(&sampler->counters, &options), "%s", options.events->name));
    int64_t offset =
        clock_now(CLOCK_BOOTTIME) - clock_now(CLOCK_MONOTONIC) + procfs_clock_offset("monotonic");
    sampler->reader =
        (struct ordered_reader){.rings = {.counters = &sampler->counters, .clock_offset = offset},
                                .follow = follow,
                                .caught_up = caught_up};
    sampler->time_offset = recorder->timeline.boot_time + offset;
    sampler->pool = &recorder->pool;
    sampler->tasks.images.is_live = true;
    sampler->walker.tasks = &sampler->tasks;
    return sampler->counters.sees_kernel ? procfs_describe_kernel(&sampler->tasks) : NULL;
}

static pk_error *add_thread(void *context, uint32_t pid, uint32_t tid)
{
    (void)pid;
    return counters_add_thread(context, (pid_t)tid);
}

static pk_error *start(struct probe *probe, struct recorder *recorder,
                       const struct probe_target *target)
{
    (void)recorder;
    struct sampler *sampler = CONTAINER_OF(probe, struct sampler, probe);
    if (target->command)
        return NULL;
    file_allow_many_descriptors();
    const char *path = sampler->options.cgroup;
    AUTO_CLOSE int cgroup = path ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (path && cgroup < 0)
        return error_errno(errno, "--cgroup %s", path);
    if (!target->pid_count)
        TRY(counters_add_system(&sampler->counters, cgroup));
    for (size_t i = 0; i < target->pid_count; i++)
        TRY(procfs_each_thread(target->pids[i], add_thread, &sampler->counters));
    return ordered_reader_start(&sampler->reader);
}

static pk_error *attach(struct probe *probe, struct recorder *recorder, pid_t child)
{
    (void)recorder;
    struct sampler *sampler = CONTAINER_OF(probe, struct sampler, probe);
    file_allow_many_descriptors();
    TRY(counters_add_thread(&sampler->counters, child));
    return ordered_reader_start(&sampler->reader);
}

static pk_error *write_sample(struct sampler *sampler, struct writer *writer,
                              struct unwound_sample *made, const struct perf_frame *frames)
{
    made->sample.outgoing.origin = &made->origin;
    TRY(perf_stack_store(&writer->dictionary, &sampler->marks, made->origin.pid, frames,
                         made->frame_count, &made->sample.outgoing.stack));
    sampler->totals[made->sample.event] += made->sample.period;
    return sampler->options.write(sampler->options.context, writer, &made->sample);
}

static pk_error *work(struct probe *probe, struct recorder *recorder)
{
    struct sampler *sampler = CONTAINER_OF(probe, struct sampler, probe);
    struct unwound_samples *writing = &sampler->writing, empty = *writing;
    empty.samples.count = empty.frames.count = 0;
    pthread_mutex_lock(&sampler->lock);
    *writing = sampler->ready;
    sampler->ready = empty;
    pthread_mutex_unlock(&sampler->lock);
    pk_error *error = ordered_reader_check(&sampler->reader);
    for (size_t i = 0; i < writing->samples.count && !error; i++) {
        struct unwound_sample *made = &writing->samples.items[i];
        error = write_sample(sampler, &recorder->writer, made,
                             made->frame_count ? &writing->frames.items[made->first_frame] : NULL);
    }
    return error;
}

static pk_error *stop(struct probe *probe, struct recorder *recorder)
{
    struct sampler *sampler = CONTAINER_OF(probe, struct sampler, probe);
    ordered_reader_stop(&sampler->reader);
    if (sampler->was_throttled)
        warning_send(&recorder->notes, "%s: the kernel held back samples that came too fast",
                     sampler->options.events->name);
    return NULL;
}

static pk_error *finish(struct probe *probe, struct recorder *recorder)
{
    struct sampler *sampler = CONTAINER_OF(probe, struct sampler, probe);
    TRY(work(probe, recorder));
    int64_t now = timeline_now(&recorder->timeline).trace;
    for (size_t i = 0; sampler->options.wants_rest && i < sampler->options.event_count; i++) {
        uint64_t count = counters_read(&sampler->counters, i);
        struct unwound_sample rest = {.sample = {.event = i,
                                                 .period = count - sampler->totals[i],
                                                 .is_rest = true,
                                                 .outgoing.time = now},
                                      .origin = {.process_name = "[unsampled]"},
                                      .frame_count = 1};
        struct perf_frame mark = mark_frame(MARK_UNSAMPLED);
        if (count > sampler->totals[i])
            TRY(write_sample(sampler, &recorder->writer, &rest, &mark));
    }
    uint64_t lost = MAX(sampler->lost, counters_lost(&sampler->counters, FEED_TASKS) +
                                           counters_lost(&sampler->counters, FEED_CLOCK));
    return lost ? writer_loss(&recorder->writer, &(struct trace_loss){lost, now, now}) : NULL;
}

static void unwound_samples_deinit(struct unwound_samples *list)
{
    ARRAY_DEINIT(&list->samples);
    ARRAY_DEINIT(&list->frames);
}

static void destroy(struct probe *probe)
{
    struct sampler *sampler = CONTAINER_OF(probe, struct sampler, probe);
    ordered_reader_deinit(&sampler->reader);
    counters_deinit(&sampler->counters);
    perf_walker_deinit(&sampler->walker);
    perf_tasks_deinit(&sampler->tasks);
    ARRAY_DEINIT(&sampler->stack);
    pair_map_deinit(&sampler->first_ids);
    unwound_samples_deinit(&sampler->ready);
    unwound_samples_deinit(&sampler->writing);
    if (sampler->options.destroy)
        sampler->options.destroy(sampler->options.context);
    free(sampler);
}

pk_error *sampler_create(const struct sampler_options *options, struct probe **out)
{
    struct sampler *sampler = calloc(1, sizeof *sampler + options->event_count * sizeof(uint64_t));
    if (!sampler && options->destroy)
        options->destroy(options->context);
    TRY_ALLOC(sampler);
    sampler->probe = (struct probe){.reserve = reserve,
                                    .start = start,
                                    .attach = attach,
                                    .work = work,
                                    .stop = stop,
                                    .finish = finish,
                                    .destroy = destroy};
    sampler->options = *options;
    sampler->totals = (uint64_t *)(sampler + 1);
    pthread_mutex_init(&sampler->lock, NULL);
    *out = &sampler->probe;
    return NULL;
}
