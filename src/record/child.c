/* The command stays in our process group, so the terminal's signals reach it without our help. */
#include "record/child.h"

#include "base/timestamp.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum handling {
    FORWARD = 1,
    INTERRUPTS = 2, /* the user wants the recording to end */
};

/* SIGPIPE and SIGXFSZ are caught so that a write that fails is an error, not the end of us. */
static const struct {
    int number;
    int handling;
} signals[] = {
    {SIGHUP, FORWARD | INTERRUPTS},
    {SIGINT, FORWARD | INTERRUPTS},
    {SIGQUIT, FORWARD | INTERRUPTS},
    {SIGTERM, FORWARD | INTERRUPTS},
    {SIGUSR1, FORWARD},
    {SIGUSR2, FORWARD},
    {SIGALRM, FORWARD},
    {SIGWINCH, FORWARD},
    {SIGCHLD, 0},
    {SIGPIPE, 0},
    {SIGXFSZ, 0},
};

static struct {
    volatile sig_atomic_t target; /* the command's pid, until it is collected */
    volatile sig_atomic_t interrupted;
    int64_t last_interrupt;
    void (*wake)(void *context);
    void *context;
    bool installed;
    struct sigaction actions_before[COUNT_OF(signals)];
    sigset_t handled, mask_before;
} state;

static void on_signal(int number, siginfo_t *info, void *unused)
{
    (void)unused;
    int saved_errno = errno, handling = 0;
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        handling |= signals[i].number == number ? signals[i].handling : 0;
    /* The kernel signals the whole group, except that a hangup goes to a session's leader alone. */
    bool only_for_us = info->si_code == SI_KERNEL ? number == SIGHUP && getsid(0) == getpid()
                                                  : info->si_pid != state.target;
    if ((handling & FORWARD) && only_for_us && state.target)
        kill(state.target, number);
    if (handling & INTERRUPTS) {
        state.interrupted = 1;
        __atomic_store_n(&state.last_interrupt, clock_now(CLOCK_MONOTONIC), __ATOMIC_RELAXED);
    }
    state.wake(state.context);
    errno = saved_errno;
}

/* Leaves the signals blocked. */
static void install_handlers(void)
{
    struct sigaction action = {.sa_sigaction = on_signal,
                               .sa_flags = SA_SIGINFO | SA_RESTART | SA_NOCLDSTOP};
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        sigaddset(&action.sa_mask, signals[i].number);
    state.handled = action.sa_mask;
    sigprocmask(SIG_BLOCK, &state.handled, &state.mask_before);
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        sigaction(signals[i].number, &action, &state.actions_before[i]);
    state.installed = true;
}

static void restore_handlers(void)
{
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        sigaction(signals[i].number, &state.actions_before[i], NULL);
    sigprocmask(SIG_SETMASK, &state.mask_before, NULL);
    state.installed = false;
}

static _Noreturn void become_command(const struct child_options *options, int socket)
{
    char go;
    if (read(socket, &go, 1) != 1)
        _exit(126);
    if (state.installed)
        restore_handlers();
    if ((!options->prepare || options->prepare(options->context)) &&
        environment_apply(options->environment))
        execvp(options->command[0], options->command);
    int failure = errno;
    _exit(write(socket, &failure, sizeof failure) < 0 ? 126 : 127);
}

/* The socket closes at exec, so whatever comes back through it is the reason why that failed. */
pk_error *child_spawn(const struct child_options *options, pid_t *pid)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_errno(errno, "cannot run %s", options->command[0]);
    *pid = fork();
    int failure = *pid < 0 ? errno : 0;
    close(ends[*pid != 0]);
    if (*pid == 0)
        become_command(options, ends[1]);
    pk_error *error = failure || !options->attach ? NULL : options->attach(options->context, *pid);
    if (!failure && !error && send(ends[0], "", 1, MSG_NOSIGNAL) == 1 &&
        read(ends[0], &failure, sizeof failure) <= 0)
        failure = 0;
    shutdown(ends[0], SHUT_RDWR);
    close(ends[0]);
    if ((failure || error) && *pid > 0)
        waitpid(*pid, NULL, 0);
    return failure ? error_errno(failure, "cannot run %s", options->command[0]) : error;
}

pk_error *child_start(struct child *child, const struct child_options *options)
{
    *child = (struct child){.collected = options->collected};
    state.wake = options->wake;
    state.context = options->context;
    state.interrupted = 0;
    /* Orphans become ours, so that we know when no descendant is left. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    install_handlers();
    pk_error *error = child_spawn(options, &child->pid);
    state.target = error ? 0 : child->pid;
    sigprocmask(SIG_UNBLOCK, &state.handled, NULL);
    return error;
}

void child_deinit(struct child *child)
{
    (void)child;
    state.target = 0;
    if (state.installed)
        restore_handlers();
    prctl(PR_SET_CHILD_SUBREAPER, 0);
}

void child_poll(struct child *child)
{
    enum {
        MOST_STOPS = 100
    };
    for (int stops = 0;;) {
        /* Looking first keeps the pid ours until the handler has stopped forwarding to it. */
        siginfo_t info = {0};
        child->has_orphans =
            waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WNOTHREAD) == 0;
        if (!info.si_pid)
            return;
        /* A child that another of our threads traces is reported here too when it stops. */
        if (info.si_code == CLD_TRAPPED && ++stops < MOST_STOPS && sched_yield() == 0)
            continue;
        if (info.si_code == CLD_TRAPPED)
            return;
        if (info.si_pid == state.target) {
            state.target = 0;
            child->has_ended = true;
            child->ended_by = info.si_code == CLD_EXITED ? 0 : info.si_status;
            child->status = child->ended_by ? 128 + child->ended_by : info.si_status;
        }
        int status;
        struct rusage usage;
        if (wait4(info.si_pid, &status, 0, &usage) > 0)
            child->collected(state.context, info.si_pid, status, &usage);
    }
}

bool child_take_interrupt(void)
{
    return __atomic_exchange_n(&state.interrupted, 0, __ATOMIC_RELAXED);
}

int64_t child_last_interrupt(void)
{
    return __atomic_load_n(&state.last_interrupt, __ATOMIC_RELAXED);
}

bool child_wait(struct child *child, int64_t deadline)
{
    for (child_poll(child); !child->has_ended && clock_now(CLOCK_MONOTONIC) < deadline;
         child_poll(child))
        nanosleep(&(struct timespec){0, 50 * NS_PER_MS}, NULL);
    return child->has_ended;
}
