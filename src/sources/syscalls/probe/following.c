/* Waits for the stops of the calling thread's tracees, and passes their signals on. */
#include "sources/syscalls/probe/following.h"

#include "base/proc.h"
#include "wire/atomic.h"

#include <sched.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

enum {
    CALL_STOP = SIGTRAP | 0x80,
    ONLY_OURS = __WALL | __WNOTHREAD,
    STOPS_PER_MOVE = 64,
    PROCESSOR_FIELD = 39, /* of /proc/PID/stat */
};

/* A new thread can stop before its parent has said so. It then waits here, with no tracee. */
struct followed {
    uint32_t tid;
    struct tracee *tracee;
    int early_stop;
};

struct following {
    struct tracing *tracing;
    ARRAY(struct followed) threads;
    cpu_set_t allowed; /* the processors that the tracer may use */
    unsigned stops;    /* since the last exec */
};

int following_seize(uint32_t tid)
{
    long options = PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEEXEC | PTRACE_O_TRACECLONE |
                   PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK;
    return ptrace(PTRACE_SEIZE, tid, NULL, options) || ptrace(PTRACE_INTERRUPT, tid, NULL, NULL)
               ? errno
               : 0;
}

static struct followed *find(struct following *following, uint32_t tid)
{
    for (size_t i = 0; i < following->threads.count; i++) {
        if (following->threads.items[i].tid == tid)
            return &following->threads.items[i];
    }
    return NULL;
}

static void drop(struct following *following, uint32_t tid)
{
    struct followed *thread = find(following, tid);
    if (!thread)
        return;
    tracee_destroy(thread->tracee);
    *thread = following->threads.items[--following->threads.count];
}

/* NULL if memory ran out. */
static struct followed *find_or_add(struct following *following, uint32_t tid)
{
    struct followed *thread = find(following, tid);
    return thread || !ARRAY_PUSH(&following->threads, (struct followed){.tid = tid})
               ? thread
               : find(following, tid);
}

static void resume(uint32_t tid, int stop)
{
    int signal = stop & 0xff, event = stop >> 8;
    if (event == PTRACE_EVENT_STOP && signal != SIGTRAP)
        ptrace(PTRACE_LISTEN, tid, NULL, NULL); /* its process stays stopped until a SIGCONT */
    else
        ptrace(PTRACE_SYSCALL, tid, NULL, (long)(event || signal == CALL_STOP ? 0 : signal));
}

static pk_error *adopt(struct following *following, uint32_t tid, enum tracee_stage stage,
                       const struct tracee *parent)
{
    struct followed *thread = find_or_add(following, tid);
    TRY_ALLOC(thread);
    tracee_destroy(thread->tracee);
    TRY_ALLOC(thread->tracee = tracee_create(following->tracing, tid, stage, parent));
    if (thread->early_stop)
        resume(tid, thread->early_stop);
    thread->early_stop = 0;
    return NULL;
}

static uint32_t event_message(uint32_t tid)
{
    unsigned long message = tid;
    ptrace(PTRACE_GETEVENTMSG, tid, NULL, &message);
    return (uint32_t)message;
}

/* A lone thread's processor is free at each of its stops, and waking another takes far longer. */
static void move_beside(const struct following *following, uint32_t tid)
{
    AUTO_BUFFER struct buffer text = {0};
    const char *field = following->threads.count == 1
                            ? strrchr(proc_read(&text, "/proc/%u/task/%u/stat", tid, tid), ')')
                            : NULL;
    for (int number = 2; field && number < PROCESSOR_FIELD; number++)
        field = strchr(field + 1, ' ');
    cpu_set_t one = {0};
    if (field)
        CPU_SET(strtoul(field, NULL, 10), &one);
    CPU_AND(&one, &one, &following->allowed);
    sched_setaffinity(0, sizeof one, CPU_COUNT(&one) ? &one : &following->allowed);
}

static pk_error *handle_stop(struct following *following, uint32_t tid, int stop)
{
    int event = stop >> 8;
    uint32_t former = event == PTRACE_EVENT_EXEC ? event_message(tid) : tid;
    /* The thread that made an exec has taken the id of its process. */
    if (former != tid && find(following, former)) {
        drop(following, tid);
        find(following, former)->tid = tid;
    }
    struct followed *thread = find_or_add(following, tid);
    TRY_ALLOC(thread);
    following->stops = event == PTRACE_EVENT_EXEC ? 0 : following->stops + 1;
    if (following->stops % STOPS_PER_MOVE == 0)
        move_beside(following, tid);
    struct tracee *tracee = thread->tracee;
    if (!tracee) {
        thread->early_stop = stop;
    } else if (stop == CALL_STOP && !tracee_stopped_in_call(following->tracing, tracee)) {
        ptrace(PTRACE_DETACH, tid, NULL, NULL);
        drop(following, tid);
    } else {
        if (event == PTRACE_EVENT_EXEC)
            tracee_replaced_program(following->tracing, tracee);
        else if (event && event != PTRACE_EVENT_STOP)
            TRY(adopt(following, event_message(tid), tracee->stage, tracee));
        else if (!event && stop != CALL_STOP)
            restart_stopped_for_signal(&tracee->restart, tid, stop);
        resume(tid, stop);
    }
    return NULL;
}

static bool is_recorders_child(uint32_t tid)
{
    AUTO_BUFFER struct buffer text = {0};
    const char *status = proc_read(&text, "/proc/%u/status", tid);
    return proc_number(status, "\nTgid:", 10) == tid &&
           proc_number(status, "\nPPid:", 10) == (uint64_t)getpid();
}

/* A parent that is killed as it starts a thread or a process never says so. */
static pk_error *adopt_strays(struct following *following)
{
    for (size_t i = 0; i < following->threads.count; i++) {
        const struct tracee *tracee = following->threads.items[i].tracee;
        if (tracee && tracee->is_in_call && tracee->call.signature &&
            pk_signature_starts_task(tracee->call.signature))
            return NULL;
    }
    for (size_t i = 0; i < following->threads.count; i++) {
        if (!following->threads.items[i].tracee)
            TRY(adopt(following, following->threads.items[i].tid, STAGE_NO_AGENT, NULL));
    }
    return NULL;
}

/* The recorder's own thread collects its children. Others reach their parents through this wait. */
static pk_error *handle_end(struct following *following, uint32_t tid)
{
    drop(following, tid);
    if (is_recorders_child(tid))
        nanosleep(&(struct timespec){.tv_nsec = 200 * 1000}, NULL);
    else
        waitid(P_PID, tid, &(siginfo_t){0}, WEXITED | WNOHANG | ONLY_OURS);
    return adopt_strays(following);
}

static pk_error *follow(struct following *following, const bool *should_stop)
{
    while (!LOAD(should_stop)) {
        siginfo_t seen, taken = {0};
        if (waitid(P_ALL, 0, &seen, WEXITED | WSTOPPED | WNOWAIT | ONLY_OURS) != 0) {
            if (errno == EINTR)
                continue;
            break;
        }
        uint32_t tid = (uint32_t)seen.si_pid;
        if (seen.si_code != CLD_TRAPPED && seen.si_code != CLD_STOPPED)
            TRY(handle_end(following, tid));
        else if (waitid(P_PID, tid, &taken, WSTOPPED | WNOHANG | ONLY_OURS) == 0 && taken.si_pid)
            TRY(handle_stop(following, tid, taken.si_status));
    }
    return NULL;
}

bool following_run(struct tracing *tracing, uint32_t tid, enum tracee_stage stage,
                   const bool *should_stop)
{
    struct following following = {.tracing = tracing};
    sched_getaffinity(0, sizeof following.allowed, &following.allowed);
    pk_error *error = adopt(&following, tid, stage, NULL) ?: follow(&following, should_stop);
    sched_setaffinity(0, sizeof following.allowed, &following.allowed);
    bool is_done = !error;
    call_queue_fail(&tracing->queue, error);
    while (following.threads.count)
        drop(&following, following.threads.items->tid);
    ARRAY_DEINIT(&following.threads);
    return is_done && !LOAD(should_stop);
}
