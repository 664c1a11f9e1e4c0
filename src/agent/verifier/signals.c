/*
 * Stands in front of the program's handlers for the signals of a crash. A fault at a guard page
 * ends the program at that instruction. Any other signal goes where the program asked.
 */
#include "agent/verifier/core.h"

#include <pthread.h>
#include <string.h>

static const int crash_signals[] = {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL};

/* What the program believes to be installed. */
static struct sigaction wanted[NSIG];
static bool is_caught[NSIG];

static int real_sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    return PK_NEXT(sigaction)(number, action, old);
}

#if defined(__x86_64__)
static const char *access_of(const ucontext_t *context)
{
    return context->uc_mcontext.gregs[REG_ERR] & 2 ? "write" : "read";
}

static const uintptr_t *registers_of(const ucontext_t *context, size_t *count)
{
    *count = REG_RSP;
    return (const uintptr_t *)context->uc_mcontext.gregs;
}
#else
static const char *access_of(const ucontext_t *context)
{
    (void)context;
    return "access";
}

static const uintptr_t *registers_of(const ucontext_t *context, size_t *count)
{
    *count = COUNT_OF(context->uc_mcontext.regs);
    return (const uintptr_t *)context->uc_mcontext.regs;
}
#endif

static void report_crash(int number, const siginfo_t *info, pk_stack stack)
{
    const char *name;
    pk_stack failed = injection_last(&name);
    static bool has_reported; /* a handler of the program's may raise the signal again */
    if (!failed || EXCHANGE(&has_reported, true))
        return;
    struct finding finding = {PK_FINDING_CRASH_ON_FAILURE, stack, {{PK_ROLE_FAILED, failed}}};
    finding.module = verifier_node(failed)->owner;
    if (info->si_code <= 0) {
        verifier_report(&finding, "SIG%s after %s was made to fail", sigabbrev_np(number), name);
        return;
    }
    finding.address = (uintptr_t)info->si_addr;
    verifier_report(&finding, "SIG%s at address 0x%zx after %s was made to fail",
                    sigabbrev_np(number), (size_t)finding.address, name);
}

/*
 * True if the verifier stops the program. `is_fatal` says that the program would end anyway.
 * Using a null pointer is a crash also where the program has a handler for it.
 */
static bool examine(int number, const siginfo_t *info, const ucontext_t *context, bool is_fatal)
{
    bool was_busy = verifier_thread.is_busy, is_ours = false;
    int outer_errno = verifier_thread.saved_errno;
    verifier_thread.is_busy = false;
    if (verifier_enter(ANY_CHECK)) {
        uintptr_t address = (uintptr_t)info->si_addr;
        bool is_fault = number == SIGSEGV && info->si_code > 0;
        /* Such an address is outside the address space, so x86-64 does not say what it was. */
        bool is_wild = is_fault && (info->si_code == SI_KERNEL || address >> 48);
        size_t count;
        const uintptr_t *registers = registers_of(context, &count);
        is_ours = is_fault && pool_holds_guard(address);
        verifier_thread.is_ending = true;
        if (is_ours)
            pool_explain_fault(address, access_of(context), pk_stack_capture_context(context));
        else if (is_wild)
            is_ours = pool_explain_pattern(registers, count, pk_stack_capture_context(context));
        verifier_thread.is_ending = is_fatal;
        if (!is_ours && (is_fatal || (is_fault && !is_wild && address < verifier.page_size)))
            report_crash(number, info, pk_stack_capture_context(context));
        verifier_thread.is_ending = false;
        verifier_leave();
    }
    verifier_thread.saved_errno = outer_errno;
    verifier_thread.is_busy = was_busy;
    return is_ours;
}

/* A fault happens again when its instruction is retried, so the core dump shows the access. */
static void end_program(int number, const siginfo_t *info)
{
    real_sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    if (info->si_code <= 0)
        raise(number);
}

static int install(int number);

static void on_crash(int number, siginfo_t *info, void *context)
{
    struct sigaction action = wanted[number];
    if (action.sa_handler == SIG_IGN && info->si_code <= 0)
        return;
    bool is_fatal = action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN;
    if (examine(number, info, context, is_fatal) || is_fatal) {
        end_program(number, info);
        return;
    }
    if (action.sa_flags & (int)SA_RESETHAND) {
        wanted[number] = (struct sigaction){.sa_handler = SIG_DFL};
        install(number);
    }
    if (action.sa_flags & SA_SIGINFO)
        action.sa_sigaction(number, info, context);
    else
        action.sa_handler(number);
}

/* An ignored signal stays ignored across exec only if it really is. */
static int install(int number)
{
    struct sigaction action = wanted[number];
    if (action.sa_handler == SIG_IGN && number != SIGSEGV)
        return real_sigaction(number, &action, NULL);
    action.sa_sigaction = on_crash;
    action.sa_flags = (action.sa_flags & ~(int)SA_RESETHAND) | SA_SIGINFO;
    return real_sigaction(number, &action, NULL);
}

void signals_start(void)
{
    size_t count = verifier_checks(PK_CHECK_FAULTS) ? COUNT_OF(crash_signals)
                                                    : verifier_checks(PK_CHECK_SPECIAL_POOL);
    for (size_t i = 0; i < count; i++) {
        int number = crash_signals[i];
        is_caught[number] = !real_sigaction(number, NULL, &wanted[number]) && !install(number);
    }
}

static bool is_crash_signal(int number)
{
    for (size_t i = 0; i < COUNT_OF(crash_signals); i++) {
        if (crash_signals[i] == number)
            return true;
    }
    return false;
}

static int set_action(int number, const struct sigaction *action, struct sigaction *old)
{
    if (!verifier_enter(ANY_CHECK))
        return real_sigaction(number, action, old);
    verifier_leave();
    if (!is_crash_signal(number))
        return (sync_sigaction ? sync_sigaction : real_sigaction)(number, action, old);
    if (!is_caught[number])
        return real_sigaction(number, action, old);
    struct sigaction before = wanted[number];
    if (action)
        wanted[number] = *action;
    if (old)
        *old = before;
    return action ? install(number) : 0;
}

PK_HOOK int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    return set_action(number, action, old);
}

static sighandler_t set_handler(int number, sighandler_t handler, unsigned flags)
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = (int)flags}, old;
    if (handler == SIG_ERR) {
        errno = EINVAL;
        return SIG_ERR;
    }
    return set_action(number, &action, &old) == 0 ? old.sa_handler : SIG_ERR;
}

/* The signals for which the program has asked that calls be interrupted. */
static uint64_t interrupting;

PK_HOOK int siginterrupt(int number, int interrupts)
{
    struct sigaction action;
    if (set_action(number, NULL, &action) != 0)
        return -1;
    if (interrupts)
        SET_BITS(&interrupting, BIT(number - 1));
    else
        CLEAR_BITS(&interrupting, BIT(number - 1));
    action.sa_flags = (action.sa_flags & ~SA_RESTART) | (interrupts ? 0 : SA_RESTART);
    return set_action(number, &action, NULL);
}

PK_HOOK sighandler_t signal(int number, sighandler_t handler)
{
    bool interrupts = LOAD(&interrupting) & BIT((unsigned)(number - 1) % 64);
    return set_handler(number, handler, interrupts ? 0 : SA_RESTART);
}

PK_HOOK sighandler_t sysv_signal(int number, sighandler_t handler)
{
    return set_handler(number, handler, SA_RESETHAND | SA_NODEFER);
}

/* What `signal` means in strict C. */
PK_HOOK sighandler_t __sysv_signal(int number, sighandler_t handler) /* NOLINT */
{
    return set_handler(number, handler, SA_RESETHAND | SA_NODEFER);
}

/* The kernel ends a thread that faults with SIGSEGV blocked, and no handler could say why. */
static const sigset_t *without_faults(int how, const sigset_t *set, sigset_t *copy)
{
    if (!set || how == SIG_UNBLOCK || !is_caught[SIGSEGV] || verifier_thread.is_busy)
        return set;
    *copy = *set;
    sigdelset(copy, SIGSEGV);
    return copy;
}

PK_HOOK int pthread_sigmask(int how, const sigset_t *set, sigset_t *old)
{
    sigset_t copy;
    return PK_NEXT(pthread_sigmask)(how, without_faults(how, set, &copy), old);
}

PK_HOOK int sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
    sigset_t copy;
    return PK_NEXT(sigprocmask)(how, without_faults(how, set, &copy), old);
}
