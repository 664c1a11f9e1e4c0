/* Runs the watcher and a sampler of page faults, and writes the events of both. */
#include "sources/memory/probe/probe.h"

#include "base/cleanup.h"
#include "record/outcome.h"
#include "record/perf/sampler.h"
#include "record/preload.h"
#include "record/recorder.h"
#include "record/segment.h"
#include "sources/memory/probe/watcher.h"

#include <errno.h>
#include <sys/shm.h>

enum {
    SHORTEST_FAULT_NS = 1000,
    FAULT_STACK_SIZE = 32 << 10,
    /* It counts in the program's resident memory, and mappings are few. */
    MEMORY_BUFFER_SIZE = 4 << 20,
};

struct memory_probe {
    struct probe probe;
    struct sampled_event faults[2]; /* minor and major */
    struct probe *sampler;          /* NULL if perf events are refused */
    struct watcher watcher;
    struct pk_measure_requests unshared; /* where no program can ask */
    struct event_batch batch;
    struct encoder_type *types[PK_MEMORY_EVENTS];
    struct origin origin;
};

#define SAMPLER_CALL(memory, hook, ...) \
    ((memory)->sampler ? (memory)->sampler->hook((memory)->sampler, __VA_ARGS__) : NULL)

static struct memory_probe *memory_of(struct probe *probe)
{
    return CONTAINER_OF(probe, struct memory_probe, probe);
}

static pk_error *write_event(struct memory_probe *memory, struct writer *writer,
                             enum pk_memory_event id, struct outgoing_event event)
{
    static const struct pikes_event events[] = {PK_EACH_MEMORY_EVENT(PK_AS_EVENT)};
    TRY(writer_own_type(writer, PK_MEMORY_PROVIDER, &events[id], &memory->types[id]));
    event.type = memory->types[id];
    return writer_event(writer, &event);
}

static pk_error *write_fault(void *context, struct writer *writer, struct event_sample *sample)
{
    struct {
        struct pk_memory_fault fault;
        char path;
    } payload = {{.address = sample->address,
                  .count = sample->period,
                  .bytes = sample->period * (uint64_t)getpagesize(),
                  .duration_ns = PK_FAULT_UNKNOWN_DURATION,
                  .is_major = (uint8_t)sample->event}};
    sample->outgoing.payload = MAP_KEY(payload);
    return write_event(context, writer, PK_MEMORY_FAULT, sample->outgoing);
}

static pk_error *write_measurements(struct memory_probe *memory, struct recorder *recorder)
{
    struct event_batch *batch = &memory->batch;
    batch->events.count = 0;
    buffer_clear(&batch->payloads);
    TRY(watcher_take(&memory->watcher, batch));
    struct origin *origin = &memory->origin;
    for (size_t i = 0, offset = 0; i < batch->events.count; i++) {
        const struct queued_event *queued = &batch->events.items[i];
        struct bytes payload = bytes_of(batch->payloads.data + offset, queued->payload_size);
        offset += payload.size;
        if (!queued->id) {
            TRY(recorder_note_unobserved(recorder, "memory", queued->pid, queued->name,
                                         "its mappings cannot be read (%s)", payload.data));
            continue;
        }
        if (origin->pid != queued->pid || strcmp(origin->process_name, queued->name) != 0) {
            *origin = (struct origin){.pid = queued->pid, .tid = queued->pid};
            memcpy(origin->process_name, queued->name, sizeof queued->name);
            memcpy(origin->thread_name, queued->name, sizeof queued->name);
        }
        TRY(write_event(memory, &recorder->writer, queued->id,
                        (struct outgoing_event){.time = queued->time + recorder->timeline.boot_time,
                                                .origin = origin,
                                                .payload = payload}));
    }
    return NULL;
}

/* Takes over the error. */
static pk_error *do_without_sampler(struct memory_probe *memory, const struct recorder *recorder,
                                    pk_error *why)
{
    if (!why || why->kind == ERROR_KIND_NO_MEMORY)
        return why;
    if (!memory->watcher.is_brief)
        warning_send(&recorder->notes, "%s; page faults will be counted, but have no stacks",
                     why->message);
    error_destroy(why);
    memory->sampler->destroy(memory->sampler);
    memory->sampler = NULL;
    return NULL;
}

static pk_error *reserve(struct probe *probe, struct recorder *recorder,
                         const struct probe_target *target)
{
    struct memory_probe *memory = memory_of(probe);
    return do_without_sampler(memory, recorder, SAMPLER_CALL(memory, reserve, recorder, target));
}

static pk_error *start_watcher(struct memory_probe *memory)
{
    memory->watcher.counts_faults = !memory->sampler;
    return watcher_start(&memory->watcher);
}

static pk_error *start(struct probe *probe, struct recorder *recorder,
                       const struct probe_target *target)
{
    static const struct preloaded_agent agent = {.name = "memory", .source = "memory"};
    /* A process that cannot be joined is still measured. */
    static const struct preloaded_agent joining = {.name = "memory", .can_join = true};
    struct memory_probe *memory = memory_of(probe);
    memory->watcher.target = target;
    if (memory->watcher.cgroup && access(memory->watcher.cgroup, R_OK) != 0)
        return error_errno(errno, "--cgroup %s", memory->watcher.cgroup);
    TRY(do_without_sampler(memory, recorder, SAMPLER_CALL(memory, start, recorder, target)));
    if (memory->watcher.is_brief)
        return target->command ? NULL : start_watcher(memory);
    if (target->environment)
        TRY(preload_add(target->environment, target->command ? &agent : &joining));
    if (!target->command)
        return start_watcher(memory);
    return error_prefix(segment_share(target->environment, PK_MEMORY_VARIABLE,
                                      sizeof *memory->watcher.requests,
                                      (void **)&memory->watcher.requests, NULL),
                        "--memory");
}

static pk_error *attach(struct probe *probe, struct recorder *recorder, pid_t child)
{
    struct memory_probe *memory = memory_of(probe);
    TRY(do_without_sampler(memory, recorder, SAMPLER_CALL(memory, attach, recorder, child)));
    memory->watcher.command = (uint32_t)child;
    return start_watcher(memory);
}

static pk_error *work(struct probe *probe, struct recorder *recorder)
{
    TRY(write_measurements(memory_of(probe), recorder));
    return SAMPLER_CALL(memory_of(probe), work, recorder);
}

static pk_error *stop(struct probe *probe, struct recorder *recorder)
{
    watcher_stop(&memory_of(probe)->watcher);
    return SAMPLER_CALL(memory_of(probe), stop, recorder);
}

static pk_error *finish(struct probe *probe, struct recorder *recorder)
{
    TRY(write_measurements(memory_of(probe), recorder));
    return SAMPLER_CALL(memory_of(probe), finish, recorder);
}

static void destroy(struct probe *probe)
{
    struct memory_probe *memory = memory_of(probe);
    if (memory->sampler)
        memory->sampler->destroy(memory->sampler);
    watcher_deinit(&memory->watcher);
    if (memory->watcher.requests != &memory->unshared)
        shmdt(memory->watcher.requests);
    event_batch_deinit(&memory->batch);
    free(memory);
}

static struct sampled_event fault_event(uint64_t config, uint64_t period)
{
    return (struct sampled_event){.name = "--memory",
                                  .attributes = {.type = PERF_TYPE_SOFTWARE,
                                                 .config = config,
                                                 .sample_period = period,
                                                 .sample_stack_user = FAULT_STACK_SIZE}};
}

pk_error *memory_probe_create(const struct memory_options *chosen, struct probe **out)
{
    struct memory_probe *memory = malloc(sizeof *memory);
    TRY_ALLOC(memory);
    *memory = (struct memory_probe){
        .probe = {.provider = PK_MEMORY_PROVIDER,
                  .buffer_size = MEMORY_BUFFER_SIZE,
                  .reserve = reserve,
                  .start = start,
                  .attach = attach,
                  .work = work,
                  .stop = stop,
                  .finish = finish,
                  .destroy = destroy},
        .faults = {fault_event(PERF_COUNT_SW_PAGE_FAULTS_MIN, chosen->fault_period),
                   fault_event(PERF_COUNT_SW_PAGE_FAULTS_MAJ, 1)},
        .watcher = {.is_brief = chosen->is_brief,
                    .takes_children = chosen->takes_children,
                    .cgroup = chosen->cgroup,
                    .requests = &memory->unshared,
                    .lock = PTHREAD_MUTEX_INITIALIZER}};
    struct sampler_options options = {.events = memory->faults,
                                      .event_count = COUNT_OF(memory->faults),
                                      .interval = (int64_t)chosen->fault_period * SHORTEST_FAULT_NS,
                                      .is_bounded = true,
                                      .cgroup = chosen->cgroup,
                                      .write = write_fault,
                                      .context = memory};
    pk_error *error = sampler_create(&options, &memory->sampler);
    if (error)
        free(memory);
    else
        *out = &memory->probe;
    return error;
}
