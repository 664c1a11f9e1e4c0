/* Sets up --syscalls: the agent writes most events, and the tracer those from before it starts. */
#include "sources/syscalls/probe/probe.h"

#include "base/file.h"
#include "record/outcome.h"
#include "record/preload.h"
#include "record/segment.h"
#include "sources/syscalls/probe/tracer.h"

#include <sys/shm.h>

struct syscalls_probe {
    struct probe probe;
    const struct probe_target *target;
    struct tracer tracer;
};

static struct tracer *tracer_of(struct probe *probe)
{
    return &CONTAINER_OF(probe, struct syscalls_probe, probe)->tracer;
}

static pk_error *start(struct probe *probe, struct recorder *recorder,
                       const struct probe_target *target)
{
    (void)recorder;
    if (!target->environment)
        return error_usage("--syscalls needs \"-- COMMAND\", -p PID or -a");
    CONTAINER_OF(probe, struct syscalls_probe, probe)->target = target;
    struct tracer *tracer = tracer_of(probe);
    static const struct preloaded_agent agent = {
        .name = "syscalls", .source = "syscalls", .has_stand_in = true, .can_join = true};
    TRY(preload_add(target->environment, &agent));
    TRY(segment_share(target->environment, PK_SYSCALLS_VARIABLE, sizeof *tracer->shared,
                      (void **)&tracer->shared, &tracer->segment));
    tracer->shared->chosen = tracer->tracing.chosen;
    return NULL;
}

static pk_error *attach(struct probe *probe, struct recorder *recorder, pid_t child)
{
    const struct probe_target *target = CONTAINER_OF(probe, struct syscalls_probe, probe)->target;
    struct tracer *tracer = tracer_of(probe);
    if (!(tracer->tracing.library = realpath(target->environment->library, NULL)))
        return error_errno(errno, "%s", target->environment->library);
    int failure;
    file_allow_many_descriptors();
    TRY(tracer_start(tracer, child, &failure));
    if (!failure)
        return NULL;
    return recorder_note_unobserved(recorder, "syscalls", (uint32_t)child, target->command[0],
                                    "ptrace is refused (%s), so the calls that load it are "
                                    "missing, or all of its calls if it is static",
                                    strerror(failure));
}

static pk_error *work(struct probe *probe, struct recorder *recorder)
{
    pk_requests_beat(&tracer_of(probe)->shared->requests);
    return call_queue_write(&tracer_of(probe)->tracing.queue, recorder);
}

static pk_error *stop(struct probe *probe, struct recorder *recorder)
{
    tracer_stop(tracer_of(probe));
    return work(probe, recorder);
}

static void destroy(struct probe *probe)
{
    struct tracer *tracer = tracer_of(probe);
    tracer_stop(tracer);
    call_queue_deinit(&tracer->tracing.queue);
    free((char *)tracer->tracing.library);
    if (tracer->shared)
        shmdt(tracer->shared);
    free(CONTAINER_OF(probe, struct syscalls_probe, probe));
}

pk_error *syscalls_probe_create(const struct pk_call_set *chosen, struct probe **out)
{
    struct syscalls_probe *syscalls = malloc(sizeof *syscalls);
    TRY_ALLOC(syscalls);
    *syscalls = (struct syscalls_probe){
        .probe = {.provider = PK_SYSCALLS_PROVIDER,
                  .start = start,
                  .attach = attach,
                  .work = work,
                  .stop = stop,
                  .destroy = destroy},
        .tracer = {.tracing = {.queue.lock = PTHREAD_MUTEX_INITIALIZER, .chosen = *chosen},
                   .lock = PTHREAD_MUTEX_INITIALIZER}};
    *out = &syscalls->probe;
    return NULL;
}
