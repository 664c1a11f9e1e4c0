/* The recorder's loop, and when it ends. */
#include "record/command.h"

#include "base/timestamp.h"
#include "record/outcome.h"

#include <signal.h>

/* For a descendant that outlives the command to register a provider, as a new daemon would. */
#define ORPHAN_GRACE (250 * NS_PER_MS)
#define ORPHAN_CHECK_INTERVAL (50 * NS_PER_MS)
/* Between SIGTERM and SIGKILL. */
#define TERMINATION_GRACE (5 * NS_PER_SECOND)

struct lingering {
    int64_t last_reason; /* when the command ended, or a traced descendant was last seen */
    int64_t next_check;
    bool has_said;
};

static void wake(void *context)
{
    struct recorder *recorder = context;
    pool_ring(&recorder->pool);
}

static pk_error *attach(void *context, pid_t pid)
{
    struct recorder *recorder = context;
    PROBES_CALL(&recorder->probes, attach, recorder, pid);
    return NULL;
}

static pid_t next_traced_process(const struct session *session, uint32_t *position)
{
    for (const struct pk_slot *slot; (slot = session_next_slot(session, position));) {
        pid_t pid = session_slot_process(session, slot);
        if (pid)
            return pid;
    }
    return 0;
}

/* Descendants that use no provider, such as a build's cache server, are not waited for. */
static bool should_linger(const struct recorder *recorder, struct command_run *run,
                          struct lingering *lingering, int64_t now)
{
    if (!run->child.has_orphans)
        return false;
    if (!lingering->last_reason) {
        child_take_interrupt();
        lingering->last_reason = now;
    }
    if (child_take_interrupt())
        return false;
    if (now < lingering->next_check)
        return true;
    lingering->next_check = now + ORPHAN_CHECK_INTERVAL;
    bool is_past_grace = now > lingering->last_reason + ORPHAN_GRACE;
    pid_t pid = next_traced_process(&recorder->session, &(uint32_t){0});
    if (pid && is_past_grace && !lingering->has_said) {
        warning_send(&run->notes, "%s has ended; still recording process %d (Ctrl-C stops)",
                     run->command[0], pid);
        lingering->has_said = true;
    }
    return pid || !is_past_grace;
}

static pk_error *follow(struct recorder *recorder, struct command_run *run, int64_t deadline)
{
    TRY(output_place(&recorder->output));
    struct lingering lingering = {0};
    for (;;) {
        uint32_t doorbell = pool_doorbell(&recorder->pool);
        child_poll(&run->child);
        int64_t now = clock_now(CLOCK_MONOTONIC);
        if (now >= deadline ||
            (run->child.has_ended && !should_linger(recorder, run, &lingering, now)))
            return NULL;
        TRY(recorder_work(recorder));
        recorder_rest(recorder, doorbell,
                      run->child.has_ended ? MIN(deadline, lingering.next_check) : deadline);
    }
}

static void terminate(const struct recorder *recorder, struct command_run *run)
{
    uint32_t position = 0;
    for (pid_t pid, last = 0; (pid = next_traced_process(&recorder->session, &position));
         last = pid) {
        if (pid != run->child.pid && pid != last)
            kill(pid, SIGTERM);
    }
    if (run->child.has_ended)
        return;
    run->ran_out_of_time = true;
    kill(run->child.pid, SIGTERM);
    if (!child_wait(&run->child, clock_now(CLOCK_MONOTONIC) + TERMINATION_GRACE))
        kill(run->child.pid, SIGKILL);
    child_wait(&run->child, INT64_MAX);
}

static pk_error *note_ending(struct recorder *recorder, const struct command_run *run)
{
    const struct child *child = &run->child;
    if (!child->has_ended)
        return recorder_note_time_up(recorder, (uint32_t)child->pid, run->command[0]);
    return recorder_note_ending(recorder, (uint32_t)child->pid, run->command[0], child->status,
                                child->ended_by);
}

static pk_error *record_started(struct recorder *recorder, struct command_run *run)
{
    int64_t now = clock_now(CLOCK_MONOTONIC);
    int64_t deadline = run->duration ? now + MIN(run->duration, INT64_MAX - now) : INT64_MAX;
    run->has_started = true;
    pk_error *error = follow(recorder, run, deadline);
    error = recorder_stop(recorder, error ?: note_ending(recorder, run));
    if (error && !run->child.has_ended && clock_now(CLOCK_MONOTONIC) < deadline)
        warning_send(&run->notes, "%s; the recording has stopped, and %s goes on", error->message,
                     run->command[0]);
    child_wait(&run->child, deadline);
    if (clock_now(CLOCK_MONOTONIC) >= deadline)
        terminate(recorder, run);
    return error;
}

pk_error *record_command(struct recorder *recorder, struct command_run *run)
{
    TRY(session_export(&recorder->session));
    struct child_options options = {run->command, &run->environment, wake, attach, recorder};
    pk_error *error = child_start(&run->child, &options);
    if (!error)
        error = record_started(recorder, run);
    child_deinit(&run->child);
    return error;
}
