/* No stop is ever collected, so a signal that a thread was about to get outlives a killed pikes. */
#include "record/join/hold.h"

#ifdef __x86_64__

#include "base/cleanup.h"
#include "base/proc.h"
#include "base/timestamp.h"
#include "record/join/interrupted.h"

#include <errno.h>
#include <sys/file.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

/* For a thread that was asked to stop: until it does, its call cannot be mended. */
#define STRAGGLER_PATIENCE (5 * NS_PER_SECOND)

enum {
    SHORTEST_NAP_NS = 15 * 1000,
    LONGEST_NAP_NS = 1000 * 1000,
};

static bool has_ended(pid_t tid)
{
    AUTO_BUFFER struct buffer text = {0};
    return strchr("ZX", *proc_stat_field(proc_read(&text, "/proc/%d/task/%d/stat", tid, tid), 3));
}

pid_t hold_any_thread(pid_t pid)
{
    thread_list tids = {0};
    AUTO_BUFFER struct buffer text = {0};
    if (*proc_stat_field(proc_read(&text, "/proc/%d/stat", pid), 3) == 'Z')
        error_destroy(procfs_threads((uint32_t)pid, &tids));
    pid = tids.count > 1 ? (pid_t)tids.items[1] : pid;
    ARRAY_DEINIT(&tids);
    return pid;
}

/* The kernel lists threads in the order of their start, so the search goes on from the last. */
static pk_error *add_new(struct hold *hold, const thread_list *tids)
{
    size_t known = hold->threads.count, next = 0;
    for (size_t i = 0; i < tids->count; i++) {
        size_t tried = 0;
        while (tried < known && hold->threads.items[next++ % known]->tid != (pid_t)tids->items[i])
            tried++;
        if (tried < known)
            continue;
        TRY_ALLOC(ARRAY_RESERVE(&hold->threads, hold->threads.count + 1));
        struct held *thread = calloc(1, sizeof *thread);
        TRY_ALLOC(thread);
        thread->tid = (pid_t)tids->items[i];
        hold->threads.items[hold->threads.count++] = thread;
    }
    return NULL;
}

pk_error *hold_init(struct hold *hold, pid_t pid, const struct process_image *image)
{
    *hold = (struct hold){.pid = pid, .image = image};
    AUTO_ARRAY thread_list tids = {0};
    TRY(procfs_threads((uint32_t)pid, &tids));
    TRY(filters_init(&hold->filters, &tids));
    /* Two runs of pikes would share the stub, and one would remove it under the other. */
    if (flock(image->memory, LOCK_EX | LOCK_NB) != 0)
        return not_now("another pikes has hold of it");
    TRY(stub_init(image, &hold->stub));
    TRY(add_new(hold, &tids));
    interrupted_prepare(hold);
    return NULL;
}

bool hold_await(struct held *thread, int64_t deadline, siginfo_t *out)
{
    for (int64_t start = clock_now(CLOCK_MONOTONIC);;) {
        out->si_pid = 0;
        int result =
            waitid(P_PID, (id_t)thread->tid, out, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL);
        if (!result && out->si_pid && out->si_code == CLD_TRAPPED)
            return true;
        int64_t now = clock_now(CLOCK_MONOTONIC);
        /* The first thread's end is not reported while there are others. */
        if (result || out->si_pid || (now - start > LONGEST_NAP_NS && has_ended(thread->tid)))
            thread->state = HELD_GONE;
        if (thread->state == HELD_GONE || now >= deadline)
            return false;
        nanosleep(&(struct timespec){0, MIN(SHORTEST_NAP_NS + (now - start) / 16, LONGEST_NAP_NS)},
                  NULL);
    }
}

static pk_error *ask(struct held *thread)
{
    if (thread->state != HELD_NOT)
        return NULL;
    if (holder_is_orphan())
        return error_new("pikes has been killed");
    if (ptrace(PTRACE_SEIZE, thread->tid, NULL, NULL) == 0) {
        ptrace(PTRACE_INTERRUPT, thread->tid, NULL, NULL);
        thread->state = HELD_ASKED;
        return NULL;
    }
    if (has_ended(thread->tid)) {
        thread->state = HELD_GONE;
        return NULL;
    }
    AUTO_BUFFER struct buffer text = {0};
    if (proc_number(proc_read(&text, "/proc/%d/status", thread->tid), "\nTracerPid:", 10))
        return not_now("a debugger or tracer has hold of it");
    return not_now("this user may not debug it");
}

static pk_error *await_stop(struct hold *hold, struct held *thread, int64_t deadline)
{
    siginfo_t stop;
    if (thread->state != HELD_ASKED)
        return NULL;
    if (!hold_await(thread, deadline, &stop))
        return thread->state == HELD_GONE ? NULL : not_now("one of its threads does not stop");
    bool is_event = stop.si_status >> 8;
    thread->signal = is_event ? 0 : stop.si_status;
    thread->is_suspended = is_event && (stop.si_status & 0xff) != SIGTRAP;
    if (ptrace(PTRACE_GETREGS, thread->tid, NULL, &thread->registers) != 0) {
        thread->state = HELD_GONE;
        return NULL;
    }
    thread->state = HELD_STOPPED;
    if (hold->filters.are_unread)
        filters_read(&hold->filters, thread->tid);
    if (interrupted_mend(hold, thread))
        ptrace(PTRACE_SETREGS, thread->tid, NULL, &thread->registers);
    return NULL;
}

pk_error *hold_stop(struct hold *hold, struct held *thread, int64_t patience)
{
    TRY(ask(thread));
    return await_stop(hold, thread, clock_now(CLOCK_MONOTONIC) + patience);
}

pk_error *hold_stop_all(struct hold *hold, int64_t patience)
{
    AUTO_ARRAY thread_list tids = {0};
    int64_t deadline = clock_now(CLOCK_MONOTONIC) + patience;
    for (size_t done = 0; done < hold->threads.count;) {
        for (size_t i = done; i < hold->threads.count; i++)
            TRY(ask(hold->threads.items[i]));
        for (; done < hold->threads.count; done++)
            TRY(await_stop(hold, hold->threads.items[done], deadline));
        TRY(procfs_threads((uint32_t)hold->pid, &tids));
        TRY(add_new(hold, &tids));
    }
    return NULL;
}

void hold_release(struct held *thread)
{
    if (thread->state != HELD_STOPPED)
        return;
    ptrace(PTRACE_DETACH, thread->tid, NULL, (void *)(intptr_t)thread->signal);
    /* A wait that starts over has what is left of its timeout. */
    *thread = (struct held){.tid = thread->tid};
}

bool hold_release_all(struct hold *hold, const struct held *kept)
{
    bool has_straggler = false;
    for (size_t i = 0; i < hold->threads.count; i++) {
        struct held *thread = hold->threads.items[i];
        if (thread == kept)
            continue;
        error_destroy(await_stop(hold, thread, 0));
        hold_release(thread);
        has_straggler |= thread->state == HELD_ASKED;
    }
    return has_straggler;
}

void hold_deinit(struct hold *hold)
{
    int64_t deadline = clock_now(CLOCK_MONOTONIC) + STRAGGLER_PATIENCE;
    while (hold_release_all(hold, NULL) && clock_now(CLOCK_MONOTONIC) < deadline)
        nanosleep(&(struct timespec){0, 10L * SHORTEST_NAP_NS}, NULL);
    stub_remove(hold->image, &hold->stub);
    hold->stub.is_there = false;
    for (size_t i = 0; i < hold->threads.count; i++)
        free(hold->threads.items[i]);
    ARRAY_DEINIT(&hold->threads);
}

#endif
