/*
 * Runs the threads that trace programs at their agents' request. Only the thread that has seized a
 * program can wait for it, so each request takes a thread. One more is always idle, for the next
 * request.
 */
#include "sources/syscalls/probe/tracer.h"

#include "base/cleanup.h"
#include "base/thread.h"
#include "record/perf/ring_reader.h"
#include "sources/syscalls/probe/following.h"
#include "wire/atomic.h"
#include "wire/maps.h"

#include <signal.h>

/* It ends a thread's wait. */
#define INTERRUPT SIGURG

static void *serve(void *argument);

static pk_error *add_thread(struct tracer *tracer)
{
    pk_error *error = NULL;
    pthread_mutex_lock(&tracer->lock);
    if (!LOAD(&tracer->should_stop) && tracer->thread_count < MOST_TRACER_THREADS) {
        ADD(&tracer->idle_count, 1);
        error = start_quiet_thread(&tracer->threads[tracer->thread_count], serve, tracer);
        tracer->thread_count += !error;
    }
    pthread_mutex_unlock(&tracer->lock);
    return error;
}

/* A program can write any id there, so only one that has the segment is believed. */
static bool is_recorded(const struct tracer *tracer, uint32_t tid, uint64_t pid_namespace)
{
    struct stat own;
    if (pid_namespace && (stat("/proc/self/ns/pid", &own) != 0 || own.st_ino != pid_namespace))
        return false;
    CLEANUP(pk_maps_close) struct pk_mapping mapping;
    for (bool is_open = pk_maps_open_process(&mapping, (int)tid);
         is_open && pk_maps_next(&mapping);) {
        if (pk_mapping_is_segment(&mapping) && mapping.inode == (uint64_t)tracer->segment)
            return true;
    }
    return false;
}

/* False if the thread must end, to let go of what it follows. */
static bool answer(struct tracer *tracer, uint32_t *state, struct pk_trace_request request)
{
    bool is_command = state == &tracer->command_state;
    enum tracee_stage stage = is_command            ? STAGE_COMMAND
                              : request.is_for_exec ? STAGE_BEFORE_EXEC
                                                    : STAGE_BESIDE_AGENT;
    int failure = is_command || is_recorded(tracer, request.tid, request.pid_namespace)
                      ? following_seize(request.tid)
                      : ESRCH;
    if (is_command)
        tracer->command_failure = failure;
    /* One that has given up waiting is somewhere else by now. */
    bool is_awaited = pk_request_answer(state, !failure);
    return failure || (is_awaited &&
                       following_run(&tracer->tracing, request.tid, stage, &tracer->should_stop));
}

static void *serve(void *argument)
{
    struct tracer *tracer = argument;
    struct pk_syscalls_shared *shared = tracer->shared;
    /* The program stands still for as long as this thread waits for a processor. */
    thread_ask_for_promptness();
    sigset_t interrupt;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, INTERRUPT);
    pthread_sigmask(SIG_UNBLOCK, &interrupt, NULL);
    while (!LOAD(&tracer->should_stop)) {
        uint32_t *state = &tracer->command_state;
        struct pk_trace_request request = {.tid = tracer->command};
        if (!SWAP_IF(state, PK_REQUEST_ASKED, PK_REQUEST_TAKEN)) {
            int index = pk_requests_take(&shared->requests, NS_PER_SECOND);
            if (index < 0)
                continue;
            state = &shared->requests.states[index];
            request = shared->asked[index];
        }
        if (ADD(&tracer->idle_count, -1u) == 0)
            call_queue_fail(&tracer->tracing.queue, add_thread(tracer));
        if (!answer(tracer, state, request))
            break;
        ADD(&tracer->idle_count, 1);
    }
    return NULL;
}

static void do_nothing(int signal)
{
    (void)signal;
}

pk_error *tracer_start(struct tracer *tracer, pid_t command, int *failure)
{
    sigaction(INTERRUPT, &(struct sigaction){.sa_handler = do_nothing}, NULL);
    tracer->command = (uint32_t)command;
    tracer->command_state = PK_REQUEST_ASKED;
    STORE(&tracer->shared->requests.status, PK_REQUESTS_OPEN);
    TRY(add_thread(tracer));
    for (uint32_t state; (state = LOAD(&tracer->command_state)) < PK_REQUEST_GRANTED;)
        pk_futex_wait(&tracer->command_state, state, NS_PER_SECOND);
    *failure = tracer->command_failure;
    return NULL;
}

void tracer_stop(struct tracer *tracer)
{
    pthread_mutex_lock(&tracer->lock);
    STORE(&tracer->should_stop, true);
    pthread_mutex_unlock(&tracer->lock);
    if (tracer->shared)
        STORE(&tracer->shared->requests.status, PK_REQUESTS_CLOSED);
    for (; tracer->thread_count; tracer->thread_count--) {
        pthread_t thread = tracer->threads[tracer->thread_count - 1];
        /* A signal that comes just before the thread waits is lost. */
        for (int failure = ETIMEDOUT; failure == ETIMEDOUT;) {
            pthread_kill(thread, INTERRUPT);
            int64_t until = clock_now(CLOCK_REALTIME) + 5 * NS_PER_MS;
            failure = pthread_timedjoin_np(
                thread, NULL, &(struct timespec){until / NS_PER_SECOND, until % NS_PER_SECOND});
        }
    }
}
