/* As in posix_spawn, a thread lends the new process its stack and its thread-local state. */
#include "record/join/holder.h"

#include "base/thread.h"
#include "wire/atomic.h"

#include <errno.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum {
    STACK_SIZE = 512 << 10,
    /* No longer, since a thread that was killed may have had a lock which the holder needs. */
    GRACE_SECONDS = 1,
};

struct call {
    holder_function *function;
    void *context;
    pk_error *result;
};

static struct {
    struct call work;
    struct call *back; /* NULL when the work is done */
    sem_t for_caller, for_holder;
    bool is_orphan;
} holder;

/* The signal comes again for each of pikes' threads that the holder is handed on to. */
static void start_grace(int signal)
{
    (void)signal;
    if (!EXCHANGE(&holder.is_orphan, true))
        alarm(GRACE_SECONDS);
}

bool holder_is_orphan(void)
{
    return LOAD(&holder.is_orphan);
}

static int hold(void *unused)
{
    (void)unused;
    /* Out of reach of Ctrl-Z, and of a kill of the job. */
    setpgid(0, 0);
    /* The terminal's may have come before that. */
    signal(SIGHUP, SIG_IGN);
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGALRM);
    sigaddset(&wanted, SIGHUP);
    signal(SIGALRM, SIG_DFL);
    sigaction(SIGHUP, &(struct sigaction){.sa_handler = start_grace}, NULL);
    sigprocmask(SIG_UNBLOCK, &wanted, NULL);
    prctl(PR_SET_PDEATHSIG, SIGHUP);
    prctl(PR_SET_TIMERSLACK, 1);
    holder.work.result = holder.work.function(holder.work.context);
    return 0;
}

static void *lend(void *unused)
{
    char stack[STACK_SIZE] __attribute__((aligned(16)));
    int status = 0;
    pid_t pid = clone(hold, stack + sizeof stack, CLONE_VM | CLONE_VFORK | CLONE_FILES, NULL);
    if (pid < 0)
        holder.work.result = error_errno(errno, "pikes cannot start a process");
    else
        waitpid(pid, &status, __WALL);
    /* It may have died in the middle of a change to our memory. */
    if (WIFSIGNALED(status))
        kill(getpid(), SIGKILL);
    holder.back = NULL;
    sem_post(&holder.for_caller);
    return unused;
}

pk_error *holder_run(holder_function *function, void *context)
{
    holder.work = (struct call){.function = function, .context = context};
    sem_init(&holder.for_caller, 0, 0);
    sem_init(&holder.for_holder, 0, 0);
    pthread_t thread;
    TRY(start_quiet_thread(&thread, lend, NULL));
    for (;;) {
        while (sem_wait(&holder.for_caller) != 0)
            continue;
        struct call *back = holder.back;
        if (!back)
            break;
        back->result = back->function(back->context);
        sem_post(&holder.for_holder);
    }
    pthread_join(thread, NULL);
    return holder.work.result;
}

pk_error *holder_call_back(holder_function *function, void *context)
{
    struct call call = {.function = function, .context = context};
    holder.back = &call;
    sem_post(&holder.for_caller);
    while (!holder_is_orphan()) {
        if (sem_wait(&holder.for_holder) == 0)
            return call.result;
    }
    return error_new("pikes has been killed");
}
