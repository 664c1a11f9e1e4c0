/* Watches processes through /proc. */
#include "record/attached.h"

#include "base/proc.h"
#include "base/timestamp.h"
#include "record/interrupts.h"

#include <pwd.h>
#include <stdio.h>

struct process {
    bool is_running;
    unsigned long leader;
    unsigned long uid; /* effective */
};

static struct process look_up(pid_t pid)
{
    char *effective;
    AUTO_BUFFER struct buffer status = {0};
    const char *text = proc_read(&status, "/proc/%d/status", pid);
    const char *state = proc_after(text, "\nState:\t");
    strtoul(proc_after(text, "\nUid:"), &effective, 10);
    /* A process whose main thread has ended looks dead while its other threads go on. */
    bool has_others = strtoul(proc_after(text, "\nThreads:"), NULL, 10) > 1;
    return (struct process){*state && (has_others || !strchr("ZX", *state)),
                            strtoul(proc_after(text, "\nTgid:"), NULL, 10),
                            strtoul(effective, NULL, 10)};
}

pk_error *attached_check(pid_t pid)
{
    struct process process = look_up(pid);
    if (!process.is_running)
        return error_new("there is no process %d", pid);
    if (process.leader != (unsigned long)pid)
        return error_new("%d is a thread; its process is %lu", pid, process.leader);
    if (process.uid == geteuid())
        return NULL;
    char number[24];
    snprintf(number, sizeof number, "%lu", process.uid);
    const struct passwd *entry = getpwuid((uid_t)process.uid);
    const char *name = entry ? entry->pw_name : number;
    return error_new("process %d belongs to user %s; %s%s", pid, name,
                     getuid() ? "only root can record it, or " : "ask for it with --user ", name);
}

pk_error *attached_user(pid_t pid, struct user *out)
{
    char number[24];
    snprintf(number, sizeof number, "%lu", look_up(pid).uid);
    return user_find(getuid() == 0 ? number : NULL, out);
}

static pk_error *follow(struct recorder *recorder, const struct joining *joining, int64_t deadline)
{
    for (;;) {
        uint32_t doorbell = pool_doorbell(&recorder->pool);
        if (clock_now(CLOCK_MONOTONIC) >= deadline || interrupts_want_end() ||
            recorder_is_triggered(recorder))
            return NULL;
        TRY(recorder_work(recorder));
        if (joining && joining_is_over(joining))
            return NULL;
        recorder_rest(recorder, doorbell,
                      joining ? MIN(deadline, joining_next_work(joining)) : deadline);
    }
}

pk_error *attached_record(struct recorder *recorder, const struct joining *joining,
                          int64_t duration)
{
    int64_t now = clock_now(CLOCK_MONOTONIC);
    int64_t deadline = duration ? now + MIN(duration, INT64_MAX - now) : INT64_MAX;
    return recorder_stop(recorder, follow(recorder, joining, deadline));
}
