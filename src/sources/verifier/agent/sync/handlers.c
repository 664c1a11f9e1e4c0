/* Runs the program's signal handlers at level 3, and shows it the actions that it installed. */
#include "agent/signals.h"
#include "sources/verifier/agent/core.h"
#include "sources/verifier/agent/io/io.h"
#include "wire/syscall.h"

typedef void handler(int number, siginfo_t *info, void *context);

/*
 * The kernel keeps the rest of each action. Nothing here changes for SIG_DFL or SIG_IGN, so the
 * child of a vfork can reset its signals without harm to its parent.
 */
static handler *handlers[NSIG];
static uint64_t without_info; /* the program did not ask for SA_SIGINFO */
static uint64_t interrupting; /* nor for SA_RESTART */
static uint64_t single_use;   /* it did ask for SA_RESETHAND */
static uintptr_t return_from_handler;
static pk_sigaction_function *next_sigaction;

/* Its return address marks a handler in a stack. Both kinds of handler can take these arguments. */
static NOINLINE void run_raised(int number, siginfo_t *info, void *context)
{
    STORE_RELAXED(&return_from_handler, (uintptr_t)__builtin_return_address(0));
    LOAD (&handlers[number])(number, info, context);
}

unsigned handlers_in(pk_stack stack)
{
    unsigned count = 0;
    while (stack) {
        struct pk_stack_node frame = pk_stack_read(stack);
        count += frame.address == LOAD_RELAXED(&return_from_handler);
        stack = frame.caller;
    }
    return count;
}

/* A signal that is blocked in the interrupted code was let in by a call such as sigsuspend. */
static bool is_asynchronous(int number, const ucontext_t *context)
{
    return number != SIGPIPE && number != SIGXFSZ && number != SIGTRAP && number != SIGSYS &&
           !sigismember(&context->uc_sigmask, number);
}

/* Such as the timer sampler's. */
static bool belongs_to_agent(int number)
{
    unsigned module =
        verifier_checks(PK_CHECK_IRQL) ? modules_find((uintptr_t)LOAD(&handlers[number])) : 0;
    return module && verifier_module((uint16_t)module)->role == PK_MODULE_AGENT;
}

/*
 * A handler that ran under the allocator's lock could fork, jump away or wait, and leave it held.
 * So the signal is sent again, and stays blocked until the lock is free. That would change the
 * order of real-time signals.
 */
static bool defer(int number, siginfo_t *info, ucontext_t *context)
{
    uint64_t bit = BIT(number - 1);
    if (number >= __SIGRTMIN || !is_asynchronous(number, context) || LOAD(&single_use) & bit ||
        pk_is_forbidden(SYS_rt_tgsigqueueinfo))
        return false;
    PK_SYSCALL(SYS_rt_sigprocmask, SIG_BLOCK, &bit, NULL, sizeof bit);
    if (PK_SYSCALL(SYS_rt_tgsigqueueinfo, PK_SYSCALL(SYS_getpid), PK_SYSCALL(SYS_gettid), number,
                   info) != 0)
        return false;
    *(uint64_t *)&context->uc_sigmask |= bit;
    SET_BITS(&verifier_thread.deferred_signals, bit);
    return true;
}

/* The verifier's own work is set aside meanwhile, since the handler may never return to it. */
static void on_signal(int number, siginfo_t *info, void *context)
{
    if (UNLIKELY(verifier_thread.holds_pool) && defer(number, info, context))
        return;
    bool was_busy = verifier_thread.is_busy;
    int outer_errno = verifier_thread.saved_errno;
    if (verifier_thread.generation && verifier_thread.generation == *verifier.generation)
        verifier_thread.is_busy = false;
    verifier_thread.interrupted_hooks += was_busy;
    struct paused_call paused;
    call_pause(&paused);
    if (is_asynchronous(number, context) && !belongs_to_agent(number) &&
        verifier_enter(PK_CHECK_IRQL)) {
        pk_stack stack = pk_stack_capture_context(context);
        struct running_handler running = {number, (uintptr_t)LOAD(&handlers[number])};
        level_handler(&running, true, stack);
        verifier_leave();
        run_raised(number, info, context);
        if (verifier_enter(PK_CHECK_IRQL)) {
            level_handler(&running, false, stack);
            verifier_leave();
        }
    } else {
        LOAD (&handlers[number])(number, info, context);
    }
    call_resume(&paused);
    verifier_thread.interrupted_hooks -= was_busy;
    verifier_thread.saved_errno = outer_errno;
    verifier_thread.is_busy = was_busy;
}

/* Its arrival is all that it takes to end a blocked call. */
static void on_cancel(int number)
{
    (void)number;
}

static void set_bit(uint64_t *bits, int number, bool is_set)
{
    if (is_set)
        SET_BITS(bits, BIT(number - 1));
    else
        CLEAR_BITS(bits, BIT(number - 1));
}

static void disguise(struct sigaction *action, handler *wanted, bool is_without_info)
{
    if (action->sa_handler == on_cancel)
        action->sa_handler = SIG_DFL;
    /* A handler that has run once leaves its flags. */
    if (action->sa_sigaction == on_signal)
        action->sa_sigaction = wanted;
    else if (action->sa_handler != SIG_DFL || !(action->sa_flags & (int)SA_RESETHAND))
        return;
    action->sa_flags &= is_without_info ? ~SA_SIGINFO : ~0;
}

static bool is_crash_signal(int number)
{
    return number == SIGSEGV || number == SIGBUS || number == SIGABRT || number == SIGFPE ||
           number == SIGILL;
}

static int sync_sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    if (number <= 0 || number >= NSIG || is_crash_signal(number) ||
        !verifier_checks(PK_CHECK_IRQL | PK_CHECK_HANG | PK_CHECK_PENDING))
        return next_sigaction(number, action, old);
    handler *before = LOAD(&handlers[number]);
    bool was_without_info = LOAD(&without_info) & BIT(number - 1);
    struct sigaction ours;
    if (action) {
        ours = *action;
        action = &ours;
        if (number == PK_CANCEL_SIGNAL && verifier.settings.watches_peers) {
            STORE(&verifier.process->watch.takes_cancel_signal, ours.sa_handler == SIG_DFL);
            if (ours.sa_handler == SIG_DFL)
                ours = (struct sigaction){.sa_handler = on_cancel};
        }
        /* A function such as sigset reads actions behind the hooks, and may hand ours back. */
        if (ours.sa_handler != SIG_DFL && ours.sa_handler != SIG_IGN &&
            ours.sa_handler != on_cancel && ours.sa_sigaction != on_signal) {
            STORE(&handlers[number], ours.sa_sigaction);
            set_bit(&without_info, number, !(ours.sa_flags & SA_SIGINFO));
            set_bit(&single_use, number, ours.sa_flags & (int)SA_RESETHAND);
            set_bit(&interrupting, number, !(ours.sa_flags & SA_RESTART));
            ours.sa_sigaction = on_signal;
        }
        ours.sa_flags |= ours.sa_sigaction == on_signal ? SA_SIGINFO : 0;
    }
    int result = next_sigaction(number, action, old);
    if (result == 0 && old)
        disguise(old, before, was_without_info);
    return result;
}

void handlers_start(void)
{
    struct sigaction action;
    if (!next_sigaction)
        next_sigaction = pk_sigaction_wrap(sync_sigaction);
    if (verifier.settings.watches_peers && sync_sigaction(PK_CANCEL_SIGNAL, NULL, &action) == 0 &&
        action.sa_handler == SIG_DFL)
        sync_sigaction(PK_CANCEL_SIGNAL, &action, NULL);
}

bool handlers_interrupt_calls(void)
{
    uint64_t candidates = LOAD(&interrupting), blocked = 0;
    if (candidates)
        syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &blocked, sizeof blocked);
    for (candidates &= ~blocked; candidates;) {
        struct sigaction action;
        if (next_sigaction((int)pk_take_bit(&candidates) + 1, NULL, &action) == 0 &&
            action.sa_sigaction == on_signal)
            return true;
    }
    return false;
}
