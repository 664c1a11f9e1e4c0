/* Stops and resumes threads. It collects no status: the command's belongs to record/child.c. */
#include "sources/heap/probe/threads.h"

#include "base/proc.h"
#include "base/timestamp.h"
#include "record/perf/procfs.h"
#include "sources/heap/probe/identity.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#define STOP_PATIENCE (10 * NS_PER_SECOND)

enum {
    POLL_NS = 50 * 1000
};

static bool has_ended(pid_t pid, pid_t tid)
{
    char state = proc_thread_state((uint32_t)pid, (uint32_t)tid);
    return !state || state == 'Z' || state == 'X';
}

pid_t threads_any(pid_t pid)
{
    AUTO_ARRAY thread_list all = {0};
    error_destroy(procfs_threads((uint32_t)pid, &all));
    for (size_t i = 0; i < all.count; i++) {
        if (!has_ended(pid, (pid_t)all.items[i]))
            return (pid_t)all.items[i];
    }
    return 0;
}

pid_t threads_find(const struct held_threads *threads, uint32_t own_tid)
{
    if (!threads->is_in_other_namespace)
        return (pid_t)own_tid;
    AUTO_ARRAY thread_list all = {0};
    error_destroy(procfs_threads((uint32_t)threads->pid, &all));
    for (size_t i = 0; i < all.count; i++) {
        if (identity_own_id((pid_t)all.items[i]) == own_tid)
            return (pid_t)all.items[i];
    }
    return 0;
}

static bool is_known(const struct held_threads *threads, pid_t tid)
{
    for (size_t i = 0; i < threads->all.count; i++) {
        if (threads->all.items[i].tid == tid)
            return true;
    }
    return false;
}

static pk_error *seize_new(struct held_threads *threads)
{
    AUTO_ARRAY thread_list all = {0};
    TRY(procfs_threads((uint32_t)threads->pid, &all));
    for (size_t i = 0; i < all.count; i++) {
        pid_t tid = (pid_t)all.items[i];
        if (is_known(threads, tid))
            continue;
        TRY_ALLOC(ARRAY_RESERVE(&threads->all, threads->all.count + 1));
        if (ptrace(PTRACE_SEIZE, tid, NULL, NULL) == 0) {
            uint32_t own = threads->is_in_other_namespace ? identity_own_id(tid) : (uint32_t)tid;
            threads->all.items[threads->all.count++] = (struct held_thread){tid, own};
            continue;
        }
        int failure = errno;
        if (has_ended(threads->pid, tid))
            continue;
        threads->was_refused = true;
        return error_errno(failure, "its threads cannot be stopped, as under a debugger");
    }
    return NULL;
}

static pk_error *await_stop(const struct held_threads *threads, struct held_thread *thread,
                            int64_t deadline)
{
    thread->stack_start = thread->word_count = 0;
    for (;;) {
        siginfo_t info = {0};
        waitid(P_PID, (id_t)thread->tid, &info, WSTOPPED | WNOHANG | WNOWAIT | __WALL);
        if (info.si_pid && info.si_code == CLD_TRAPPED) {
            thread->signal = info.si_status >> 8 ? 0 : info.si_status;
            thread->is_stopped = thread_read_registers(thread, threads);
        }
        if (thread->is_stopped || has_ended(threads->pid, thread->tid))
            return NULL;
        if (clock_now(CLOCK_MONOTONIC) > deadline)
            return error_new("one of its threads did not stop");
        nanosleep(&(struct timespec){0, POLL_NS}, NULL);
    }
}

static bool is_running(const struct held_thread *thread)
{
    return !thread->is_stopped && !thread->is_waiting;
}

pk_error *threads_stop(struct held_threads *threads)
{
    int64_t deadline = clock_now(CLOCK_MONOTONIC) + STOP_PATIENCE;
    for (size_t done = 0;; done = threads->all.count) {
        TRY(seize_new(threads));
        if (done == threads->all.count)
            return NULL;
        for (size_t i = done; i < threads->all.count; i++) {
            if (is_running(&threads->all.items[i]))
                ptrace(PTRACE_INTERRUPT, threads->all.items[i].tid, NULL, NULL);
        }
        for (size_t i = done; i < threads->all.count; i++) {
            if (is_running(&threads->all.items[i]))
                TRY(await_stop(threads, &threads->all.items[i], deadline));
        }
    }
}

static void resume(struct held_threads *threads, pid_t tid, enum __ptrace_request request)
{
    for (size_t i = 0; i < threads->all.count; i++) {
        struct held_thread *thread = &threads->all.items[i];
        if (!thread->is_stopped || (tid && thread->tid != tid))
            continue;
        ptrace(request, thread->tid, NULL, (void *)(intptr_t)thread->signal);
        thread->is_stopped = false;
    }
}

void threads_continue(struct held_threads *threads, pid_t tid)
{
    resume(threads, tid, PTRACE_CONT);
}

void threads_deinit(struct held_threads *threads)
{
    resume(threads, 0, PTRACE_DETACH);
    ARRAY_DEINIT(&threads->all);
}
