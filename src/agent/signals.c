/*
 * Hooks libc's sigaction itself, which signal, sigset and abort call too. The program's action is
 * kept here only while the kernel has `dispatch` in its place.
 */
#include "agent/signals.h"

#include "agent/agent.h"
#include "agent/patch/detour.h"
#include "agent/signal_stack.h"
#include "agent/syscalls/syscalls.h"
#include "base/bytes.h"
#include "base/macros.h"
#include "wire/atomic.h"

#include <errno.h>
#include <pthread.h>

enum {
    MOST_EXAMINERS = 4,
    FIRST_LIBC_SIGNAL = 32, /* this and the next are libc's own */
};

#define SIGNAL_BIT(number) BIT((unsigned)((number)-1) % 64)

/* Those that cannot be caught, and those whose default action does not end the process. */
#define NOT_CAUGHT                                                                           \
    (SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP) | SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGCONT) | \
     SIGNAL_BIT(SIGTSTP) | SIGNAL_BIT(SIGTTIN) | SIGNAL_BIT(SIGTTOU) | SIGNAL_BIT(SIGURG) |  \
     SIGNAL_BIT(SIGWINCH) | SIGNAL_BIT(FIRST_LIBC_SIGNAL) | SIGNAL_BIT(FIRST_LIBC_SIGNAL + 1))

/* Both kinds of handler can take these arguments. */
typedef void handler(int number, siginfo_t *info, void *context);

struct action {
    handler *handler;
    int flags;
    uint64_t mask;
};

static struct action wanted[NSIG];
static struct {
    pk_signal_examiner *examine;
    uint64_t signals;
} examiners[MOST_EXAMINERS];
static uint64_t examined, unblocked;
/* The sandbox forbids sigaction, so the kernel has to put the default action back by itself. */
static bool is_one_shot;

static int change_action(int number, const struct sigaction *action, struct sigaction *old);
static pk_sigaction_function *real_sigaction, *first_filter = change_action;

static bool is_default(struct action action)
{
    return (uintptr_t)action.handler == (uintptr_t)SIG_DFL;
}

static bool is_ignored(struct action action)
{
    return (uintptr_t)action.handler == (uintptr_t)SIG_IGN;
}

/* With only the calls that the manual lists. */
static void end_in_handler(int number)
{
    uint64_t mask = SIGNAL_BIT(number);
    /* Our handler is still in place for these, but a fault while SIGSEGV is blocked passes it by.
     */
    if (is_one_shot && examined & mask) {
        volatile char *volatile nowhere = NULL;
        *nowhere = 0; /* NOLINT(clang-analyzer-core.NullDereference) */
    }
    PK_SYSCALL(SYS_tgkill, getpid(), PK_SYSCALL(SYS_gettid), number);
    PK_SYSCALL(SYS_rt_sigprocmask, SIG_UNBLOCK, &mask, NULL, sizeof mask);
}

/* The signal comes again when the handler returns, so a core dump shows the program's own state. */
static NOINLINE void end_program(int number, const siginfo_t *info, ucontext_t *context)
{
    static const struct sigaction default_action = {.sa_handler = SIG_DFL};
    pk_syscalls_are_own = true;
    pk_agents_before_death(number, info, context);
    if (!pk_is_forbidden(SYS_rt_sigaction))
        real_sigaction(number, &default_action, NULL);
    if (PK_HAS_ANY(&pk_sandbox()->forbidden, SYS_rt_sigaction, SYS_rt_sigreturn,
                   SYS_rt_tgsigqueueinfo))
        end_in_handler(number);
    sigdelset(&context->uc_sigmask, number);
    /* Another thread may have mapped the address meanwhile, so a fault is raised too. */
    if (syscall(SYS_rt_tgsigqueueinfo, getpid(), syscall(SYS_gettid), number, info) != 0)
        syscall(SYS_tgkill, getpid(), syscall(SYS_gettid), number);
}

static enum pk_signal_outcome examine(int number, siginfo_t *info, ucontext_t *context,
                                      bool is_fatal)
{
    enum pk_signal_outcome outcome = PK_SIGNAL_PASS_ON;
    int saved_errno = errno;
    for (size_t i = 0; i < MOST_EXAMINERS && outcome == PK_SIGNAL_PASS_ON; i++) {
        if (examiners[i].signals & SIGNAL_BIT(number))
            outcome = examiners[i].examine(number, info, context, is_fatal);
    }
    errno = saved_errno;
    return outcome;
}

/* What the kernel would have blocked for the program's handler. */
static void set_handler_mask(int number, struct action action, const ucontext_t *context)
{
    uint64_t mask = (load_u64(&context->uc_sigmask) | action.mask) & ~unblocked;
    /* A handler that faults must end the program, and not run again. */
    if (!(action.flags & SA_NODEFER) && (number == SIGSEGV || !(unblocked & SIGNAL_BIT(number))))
        mask |= SIGNAL_BIT(number);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
}

static NOINLINE void reset_action(int number, struct action action)
{
    struct sigaction reset = {.sa_handler = SIG_DFL, .sa_flags = action.flags};
    store_u64(&reset.sa_mask, action.mask);
    change_action(number, &reset, NULL);
}

static void dispatch(int number, siginfo_t *info, void *context)
{
    struct action action = wanted[number];
    /* The kernel's own signals cannot be ignored, and no other ends the first process. */
    bool is_forced = pk_signal_is_fault(number, info) || (number == SIGTRAP && info->si_code > 0);
    bool has_handler = !is_default(action) && !is_ignored(action);
    bool is_fatal = !has_handler && (is_forced || (is_default(action) && getpid() != 1));
    enum pk_signal_outcome outcome = examine(number, info, context, is_fatal);
    if (outcome == PK_SIGNAL_HANDLED)
        return;
    if (outcome == PK_SIGNAL_ENDS_PROGRAM || is_fatal) {
        end_program(number, info, context);
        return;
    }
    if (!has_handler)
        return;
    if (action.flags & (int)SA_RESETHAND && is_one_shot)
        wanted[number] = (struct action){0};
    else if (action.flags & (int)SA_RESETHAND)
        reset_action(number, action);
    if (examined & SIGNAL_BIT(number))
        set_handler_mask(number, action, context);
    action.handler(number, info, context);
}

/* An ignored signal stays ignored across exec only if it really is. */
static bool needs_dispatch(int number, struct action action)
{
    if (NOT_CAUGHT & SIGNAL_BIT(number) || pk_are_agents_quiet)
        return false;
    if (is_ignored(action))
        return unblocked & SIGNAL_BIT(number);
    /* No signal ends the first process, whose handler would be left with no way back. */
    if (is_one_shot && !(examined & SIGNAL_BIT(number)))
        return is_default(action) && getpid() != 1;
    return is_default(action) || action.flags & (int)SA_RESETHAND || examined & SIGNAL_BIT(number);
}

static NOINLINE int install_dispatch(int number, struct action action, struct sigaction *old)
{
    struct sigaction ours = {.sa_sigaction = dispatch, .sa_flags = SA_RESTART | SA_ONSTACK};
    bool has_handler = !is_default(action) && !is_ignored(action);
    if (has_handler)
        ours.sa_flags = action.flags & ~(int)SA_RESETHAND;
    ours.sa_flags |= SA_SIGINFO;
    if (is_one_shot && !(examined & SIGNAL_BIT(number)))
        ours.sa_flags |= (int)SA_RESETHAND;
    if (has_handler && !(examined & SIGNAL_BIT(number)))
        store_u64(&ours.sa_mask, action.mask);
    else
        sigfillset(&ours.sa_mask);
    wanted[number] = action;
    return real_sigaction(number, &ours, old);
}

static int change_action(int number, const struct sigaction *action, struct sigaction *old)
{
    if (number <= 0 || number >= NSIG)
        return real_sigaction(number, action, old);
    struct action before = wanted[number], next = {0};
    if (action)
        next = (struct action){action->sa_sigaction, action->sa_flags, load_u64(&action->sa_mask)};
    /* One who asked the kernel itself may hand `dispatch` back. */
    if (next.handler == dispatch)
        next = before;
    int result = action && needs_dispatch(number, next) && !pk_is_vfork_child()
                     ? install_dispatch(number, next, old)
                     : real_sigaction(number, action, old);
    if (result == 0 && old && old->sa_sigaction == dispatch) {
        old->sa_sigaction = before.handler;
        old->sa_flags = before.flags;
        store_u64(&old->sa_mask, before.mask);
    }
    return result;
}

static int hook_sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    return first_filter(number, action, old);
}

static void take_over(int number)
{
    struct sigaction action;
    if (!(NOT_CAUGHT & SIGNAL_BIT(number)) && change_action(number, NULL, &action) == 0)
        change_action(number, &action, NULL);
}

const char *pk_signals_start(void)
{
    static const char *obstacle;
    if (real_sigaction)
        return obstacle;
    real_sigaction = (pk_sigaction_function *)pk_function_find(pk_libc(), "sigaction").start;
    struct pk_detour detour = {"sigaction", (void *)hook_sigaction, (void **)&real_sigaction};
    if ((obstacle = pk_detours_install(pk_libc(), &detour, 1)))
        return obstacle;
    detour = (struct pk_detour){"sigaction", (void *)hook_sigaction};
    if (pk_libpthread() && (obstacle = pk_detours_install(pk_libpthread(), &detour, 1)))
        return obstacle;
    pk_signal_stack_init();
    for (int number = 1; number < NSIG; number++)
        take_over(number);
    return NULL;
}

void pk_signals_before_sandbox(const struct pk_sandbox *next)
{
    is_one_shot = pk_call_set_has(&next->forbidden, SYS_rt_sigaction);
    if (pk_are_agents_quiet)
        unblocked = 0;
    for (int number = 1; (is_one_shot || pk_are_agents_quiet) && number < NSIG; number++)
        take_over(number);
}

void pk_signal_examine(int number, pk_signal_examiner *examiner)
{
    size_t i = 0;
    while (i + 1 < MOST_EXAMINERS && examiners[i].examine && examiners[i].examine != examiner)
        i++;
    pk_signals_start();
    examiners[i].examine = examiner;
    examiners[i].signals |= SIGNAL_BIT(number);
    examined |= SIGNAL_BIT(number);
    take_over(number);
}

void pk_signal_keep_unblocked(int number)
{
    unblocked |= SIGNAL_BIT(number);
    take_over(number);
    syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &unblocked, NULL, sizeof unblocked);
}

pk_sigaction_function *pk_sigaction_wrap(pk_sigaction_function *filter)
{
    pk_signals_start();
    return EXCHANGE(&first_filter, filter);
}

static const sigset_t *without_unblocked(int how, const sigset_t *set, sigset_t *copy)
{
    if (!set || how == SIG_UNBLOCK || !unblocked)
        return set;
    *copy = *set;
    store_u64(copy, load_u64(set) & ~unblocked);
    return copy;
}

PK_HOOK int pthread_sigmask(int how, const sigset_t *set, sigset_t *old)
{
    sigset_t copy;
    return PK_NEXT(pthread_sigmask)(how, without_unblocked(how, set, &copy), old);
}

PK_HOOK int sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
    sigset_t copy;
    return PK_NEXT(sigprocmask)(how, without_unblocked(how, set, &copy), old);
}
