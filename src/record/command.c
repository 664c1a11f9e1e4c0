/* The recorder's loop, and when it ends. */
#include "record/command.h"

#include "base/cleanup.h"
#include "base/timestamp.h"
#include "record/processes.h"
#include "wire/owner.h"

#include <signal.h>

/* For a descendant that outlives the command to register a provider, as a new daemon would. */
#define ORPHAN_GRACE (250 * NS_PER_MS)
#define ORPHAN_CHECK_INTERVAL (50 * NS_PER_MS)
/* Between SIGTERM and SIGKILL. */
#define TERMINATION_GRACE (5 * NS_PER_SECOND)

struct recording {
    struct recorder *recorder;
    struct command_run *run;
    struct processes processes;
    pk_error *failure; /* of a callback that cannot return one */

    int64_t deadline;   /* of --duration, or when the trigger fired */
    int64_t ended_at;   /* when the command was seen to have ended, or 0 */
    int64_t next_check; /* for descendants to wait for */
    bool has_said;      /* that it waits for them */
};

static void wake(void *context)
{
    struct recording *recording = context;
    pool_ring(&recording->recorder->pool);
}

static pk_error *attach(void *context, pid_t pid)
{
    struct recording *recording = context;
    PROBES_CALL(&recording->recorder->probes, attach, recording->recorder, pid);
    return processes_add_command(&recording->processes, pid);
}

static pk_error *note_collected(struct recording *recording, pid_t pid, int status,
                                const struct rusage *usage)
{
    struct pk_process_message message = {.sender = pk_owner_self(),
                                         .time = clock_now(CLOCK_BOOTTIME),
                                         .usage = pk_process_usage_of(usage),
                                         .news = PK_PROCESS_ENDED,
                                         .other = (uint32_t)pid,
                                         .value = status};
    PROBES_CALL(&recording->recorder->probes, hear, &message);
    return processes_add_ending(&recording->processes, pid, status);
}

static void collected(void *context, pid_t pid, int status, const struct rusage *usage)
{
    struct recording *recording = context;
    recording->failure =
        error_first(recording->failure, note_collected(recording, pid, status, usage));
    recording->next_check = 0;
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

static void say_why_waiting(struct recording *recording, pid_t pid)
{
    pid = pid ?: processes_next_running(&recording->processes, &(size_t){0});
    if (pid)
        warning_send(&recording->run->notes,
                     "%s has ended; still recording process %d (Ctrl-C stops)",
                     recording->run->command[0], pid);
    recording->has_said = pid != 0;
}

/* A descendant with no provider and no checks, such as a build's cache server, is not waited for.
 */
static pk_error *should_linger(struct recording *recording, int64_t now, bool *out)
{
    if (!recording->ended_at) {
        child_take_interrupt();
        recording->ended_at = now;
    }
    *out = recording->run->child.has_orphans && !child_take_interrupt();
    if (!*out || now < recording->next_check)
        return NULL;
    recording->next_check = now + ORPHAN_CHECK_INTERVAL;
    if (now <= recording->ended_at + ORPHAN_GRACE)
        return NULL;
    TRY(processes_any_running(&recording->processes, out));
    pid_t pid = *out ? 0 : next_traced_process(&recording->recorder->session, &(uint32_t){0});
    *out |= pid != 0;
    if (*out && !recording->has_said)
        say_why_waiting(recording, pid);
    return NULL;
}

static pk_error *follow(struct recording *recording, int64_t deadline)
{
    struct recorder *recorder = recording->recorder;
    struct child *child = &recording->run->child;
    for (;;) {
        uint32_t doorbell = pool_doorbell(&recorder->pool);
        child_poll(child);
        TRY(TAKE_POINTER(recording->failure));
        int64_t now = clock_now(CLOCK_MONOTONIC);
        if (recorder_is_triggered(recorder) && recording->deadline > now)
            deadline = recording->deadline = now;
        bool goes_on = now < deadline;
        if (goes_on && child->has_ended)
            TRY(should_linger(recording, now, &goes_on));
        if (!goes_on)
            return NULL;
        TRY(recorder_work(recorder));
        recorder_rest(recorder, doorbell,
                      child->has_ended ? MIN(deadline, recording->next_check) : deadline);
    }
}

/* Each gets one SIGTERM, since many programs take a second as an order to skip their shutdown. */
static void ask_to_end(struct recording *recording)
{
    struct child *child = &recording->run->child;
    AUTO_MAP struct map asked = {0};
    size_t checked = 0;
    uint32_t traced = 0;
    for (pid_t pid; (pid = processes_next_running(&recording->processes, &checked)) ||
                    (pid = next_traced_process(&recording->recorder->session, &traced));) {
        if (pid != child->pid && !map_get(&asked, MAP_KEY(pid))) {
            kill(pid, SIGTERM);
            map_put(&asked, MAP_KEY(pid), recording);
        }
    }
    recording->processes.is_ending_them = recording->has_said = true;
    recording->run->ran_out_of_time = !child->has_ended;
    if (!child->has_ended)
        kill(child->pid, SIGTERM);
}

static pk_error *note_ending(struct recorder *recorder, const struct command_run *run)
{
    const struct child *child = &run->child;
    struct trace_note note = {.kind = NOTE_TIME_UP,
                              .program = run->command[0],
                              .pid = (uint32_t)child->pid,
                              .processes = 1};
    if (child->has_ended) {
        note.kind = child->ended_by ? NOTE_KILLED : NOTE_EXITED;
        note.number = (uint32_t)(child->ended_by ?: child->status);
    }
    return writer_note(&recorder->writer, &note);
}

/* When the time is up, only a recording whose agents need it goes on through the shutdown. */
static pk_error *record_to_end(struct recording *recording, int64_t *kill_time)
{
    TRY(output_place(&recording->recorder->output));
    TRY(follow(recording, recording->deadline));
    TRY(note_ending(recording->recorder, recording->run));
    TRY(processes_work(&recording->processes));
    int64_t now = clock_now(CLOCK_MONOTONIC);
    if (now >= recording->deadline && recording->processes.need_their_end) {
        ask_to_end(recording);
        *kill_time = now + TERMINATION_GRACE;
        TRY(follow(recording, *kill_time));
    }
    return processes_finish(&recording->processes);
}

static pk_error *record_started(struct recording *recording)
{
    struct command_run *run = recording->run;
    int64_t now = clock_now(CLOCK_MONOTONIC), kill_time = 0;
    recording->deadline = run->duration ? now + MIN(run->duration, INT64_MAX - now) : INT64_MAX;
    run->has_started = true;
    recording->recorder->drain.processes = &recording->processes;
    pk_error *error = record_to_end(recording, &kill_time);
    recording->recorder->drain.processes = NULL;
    int64_t deadline = recording->deadline;
    error = recorder_stop(recording->recorder, error);
    processes_deinit(&recording->processes);
    if (error && !run->child.has_ended && clock_now(CLOCK_MONOTONIC) < deadline)
        warning_send(&run->notes, "%s; the recording has stopped, and %s goes on", error->message,
                     run->command[0]);
    child_wait(&run->child, deadline);
    if (!kill_time && clock_now(CLOCK_MONOTONIC) >= deadline) {
        ask_to_end(recording);
        kill_time = clock_now(CLOCK_MONOTONIC) + TERMINATION_GRACE;
    }
    if (!child_wait(&run->child, kill_time))
        kill(run->child.pid, SIGKILL);
    child_wait(&run->child, INT64_MAX);
    return error;
}

pk_error *record_command(struct recorder *recorder, struct command_run *run)
{
    TRY(session_export(&recorder->session));
    struct recording recording = {recorder, run};
    struct child_options options = {.command = run->command,
                                    .environment = &run->environment,
                                    .wake = wake,
                                    .attach = attach,
                                    .collected = collected,
                                    .context = &recording};
    pk_error *error =
        processes_init(&recording.processes, run->command, &run->environment, &recorder->writer);
    recording.processes.probes = &recorder->probes;
    error = error ?: child_start(&run->child, &options);
    error = error ?: record_started(&recording);
    child_deinit(&run->child);
    processes_deinit(&recording.processes);
    error_destroy(recording.failure);
    return error;
}
