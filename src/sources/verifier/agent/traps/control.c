/*
 * Starts and stops the traps, and takes their signals. It works beneath libc and every hook: the
 * actions that it displaces are the kernel's, and go back there when the traps stop.
 */
#include "agent/allocator/allocator.h"
#include "agent/patch/symbols.h"
#include "sources/verifier/agent/traps/traps.h"

struct traps traps;

#ifdef __x86_64__

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

enum {
    SET_DISPATCH = 59, /* PR_SET_SYSCALL_USER_DISPATCH, of Linux 5.11 */
    HAS_RESTORER = 0x04000000,
    LEAST_STACK = 128 << 10,
    LOOK_INTERVAL_NS = 100 * 1000 * 1000,
    /* A run with many processes gives later ones less, but enough for a small test. */
    BUDGETS_FOR_A_HALVING = 2,
    MOST_HALVINGS = 5,
    SPENDING_STEP = 1000 * 1000,
};

/* Also what a stepped instruction may raise, whose handler must not find a step under way. */
#define TAKEN_SIGNALS (TRAP_SIGNALS | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGFPE))

struct kernel_action {
    const void *handler;
    uint64_t flags;
    const void *restorer;
    uint64_t mask;
};

static struct {
    uint64_t last_look;
    uint64_t published; /* how much of what was spent the run knows of */
    struct kernel_action displaced[SIGSYS + 1];
    uint32_t unmasked[NSIG]; /* what was taken out of each handler's mask */
} control;

struct status {
    uint64_t tracer, threads, filters, blocked, caught;
};

/* strtoull would read the locale, which may be in a trapped block. */
static uint64_t status_field(const char *text, const char *name, unsigned base)
{
    const char *at = strstr(text, name);
    uint64_t number = 0;
    for (at = at ? at + strlen(name) + 1 : ""; *at >= '0'; at++)
        number = number * base + (unsigned)(*at >= 'a' ? *at - 'a' + 10 : *at - '0');
    return number;
}

static bool read_status(struct status *out)
{
    static char text[4096];
    long fd = GATE_SYSCALL(SYS_openat, AT_FDCWD, "/proc/self/status", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    long size = GATE_SYSCALL(SYS_read, fd, text, sizeof text - 1);
    GATE_SYSCALL(SYS_close, fd);
    text[MAX(size, 0)] = '\0';
    *out = (struct status){.tracer = status_field(text, "\nTracerPid:", 10),
                           .threads = status_field(text, "\nThreads:", 10),
                           .filters = status_field(text, "\nSeccomp_filters:", 10),
                           .blocked = status_field(text, "\nSigBlk:", 16),
                           .caught = status_field(text, "\nSigCgt:", 16)};
    return strstr(text, "\nSeccomp:") || strstr(text, "\nCpus_allowed:");
}

static uint64_t now(void)
{
    struct timespec time = {0};
    GATE_SYSCALL(SYS_clock_gettime, CLOCK_MONOTONIC_COARSE, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

/* A debugger that has attached would stop at every trap, and swallow the steps. */
static void look_for_debugger(void)
{
    uint64_t time = now();
    if (time - control.last_look < LOOK_INTERVAL_NS)
        return;
    control.last_look = time;
    struct status status;
    if (read_status(&status) && status.tracer)
        traps_stop(PK_TRAPS_DEBUGGER);
}

static void check_budget(void)
{
    if (traps.spent - control.published >= SPENDING_STEP) {
        ADD(&verifier.header->traps_spent, traps.spent - control.published);
        control.published = traps.spent;
    }
    if (traps.spent >= traps.budget)
        traps_stop(PK_TRAPS_BUDGET);
}

/* It waits until this handler has returned, and then meets the program's own action and context. */
static void pass_on(int number, siginfo_t *info)
{
    uint64_t signal = SIGNAL_BIT(number);
    traps_stop(PK_TRAPS_SIGNAL);
    GATE_SYSCALL(SYS_rt_sigprocmask, SIG_BLOCK, &signal, NULL, sizeof signal);
    GATE_SYSCALL(SYS_rt_tgsigqueueinfo, GATE_SYSCALL(SYS_getpid), GATE_SYSCALL(SYS_gettid), number,
                 info);
}

static void on_signal(int number, siginfo_t *info, void *argument)
{
    ucontext_t *context = argument;
    if ((number == SIGSEGV || number == SIGBUS) && accesses_recover(info, context))
        return;
    bool is_trap = (number == SIGSEGV && accesses_on_fault(info, context)) ||
                   (number == SIGTRAP && accesses_on_step(info, context)) ||
                   (number == SIGSYS && system_calls_on_trap(info, context));
    if (!is_trap)
        pass_on(number, info);
    if (traps.is_on && number != SIGTRAP)
        look_for_debugger();
    if (traps.is_on)
        check_budget();
    if (traps.is_on)
        return;
    /* The kernel takes these from the context when the handler returns. */
    accesses_end_step(context);
    *mask_of(context) |= traps.blocked;
}

static void swap_action(int number, const struct kernel_action *action, struct kernel_action *old)
{
    GATE_SYSCALL(SYS_rt_sigaction, number, action, old, sizeof action->mask);
}

static bool is_function(const void *handler)
{
    return handler != (const void *)SIG_DFL && handler != (const void *)SIG_IGN;
}

void traps_claim_signal(int number)
{
    if (number <= 0 || number >= NSIG)
        return;
    if (TAKEN_SIGNALS & SIGNAL_BIT(number)) {
        struct kernel_action ours = {(const void *)on_signal,
                                     SA_SIGINFO | SA_ONSTACK | SA_NODEFER | SA_RESTART |
                                         HAS_RESTORER,
                                     gate_return, ASYNCHRONOUS_SIGNALS};
        swap_action(number, &ours, &control.displaced[number]);
        return;
    }
    struct kernel_action action = {0};
    swap_action(number, NULL, &action);
    if (is_function(action.handler) && !(action.flags & SA_ONSTACK))
        pages_allow_for_handlers();
    control.unmasked[number] = is_function(action.handler) ? action.mask & TRAP_SIGNALS : 0;
    action.mask &= ~TRAP_SIGNALS;
    if (control.unmasked[number])
        swap_action(number, &action, NULL);
}

void traps_release_signal(int number)
{
    if (number <= 0 || number >= NSIG)
        return;
    if (TAKEN_SIGNALS & SIGNAL_BIT(number)) {
        swap_action(number, &control.displaced[number], NULL);
    } else if (control.unmasked[number]) {
        struct kernel_action action = {0};
        swap_action(number, NULL, &action);
        action.mask |= control.unmasked[number];
        swap_action(number, &action, NULL);
    }
}

bool traps_dispatch_calls(void)
{
    return !GATE_SYSCALL(SYS_prctl, SET_DISPATCH, 1, gate_start, gate_end - gate_start, NULL);
}

void traps_stop(enum pk_trap_limit why)
{
    if (!traps.is_on)
        return;
    traps.is_on = false;
    traps.limit = why;
    pages_give_up_all(why);
    GATE_SYSCALL(SYS_prctl, SET_DISPATCH, 0);
    for (int number = 1; number < NSIG; number++)
        traps_release_signal(number);
}

static enum pk_trap_limit find_obstacle(struct status *status)
{
    /* valgrind would pass the request on, and have its own system calls trapped. */
    const char *preloaded = getenv("LD_PRELOAD");
    if (preloaded && strstr(preloaded, "/vgpreload_"))
        return PK_TRAPS_DEBUGGER;
    if (!read_status(status))
        return PK_TRAPS_SYSTEM;
    /* A container's filter refuses a call. One that the program made might end the process. */
    SWAP_IF(&verifier.header->seccomp_filters, 0, (uint32_t)status->filters + 1);
    if (status->filters >= LOAD(&verifier.header->seccomp_filters))
        return PK_TRAPS_SYSTEM;
    if (status->tracer)
        return PK_TRAPS_DEBUGGER;
    if (status->threads != 1)
        return PK_TRAPS_THREAD;
    /* The handlers run on the interposer's signal stack, unless a library has set its own. */
    GATE_SYSCALL(SYS_sigaltstack, NULL, &traps.stack);
    bool has_stack = !traps.stack.ss_flags && traps.stack.ss_size >= LEAST_STACK;
    return !has_stack || status->blocked & TRAP_SIGNALS ? PK_TRAPS_SIGNAL : PK_TRAPS_UNLIMITED;
}

static enum pk_trap_limit start(void)
{
    uint64_t budget = verifier.settings.trap_budget;
    if (!budget)
        return PK_TRAPS_BUDGET;
    struct status status;
    enum pk_trap_limit obstacle = find_obstacle(&status);
    if (obstacle)
        return obstacle;
    accesses_start();
    traps.inspects_others = pk_module_imports(pk_first_module(), "ptrace") ||
                            pk_module_imports(pk_first_module(), "process_vm_readv") ||
                            pk_module_imports(pk_first_module(), "process_vm_writev");
    control.last_look = now();
    uint64_t halvings = LOAD(&verifier.header->traps_spent) / budget / BUDGETS_FOR_A_HALVING;
    traps.budget = budget >> MIN(halvings, MOST_HALVINGS);

    uint64_t blocked = ASYNCHRONOUS_SIGNALS;
    GATE_SYSCALL(SYS_rt_sigprocmask, SIG_BLOCK, &blocked, NULL, sizeof blocked);
    traps.is_on = traps_dispatch_calls();
    for (uint64_t signals = status.caught | TAKEN_SIGNALS; signals && traps.is_on;)
        traps_claim_signal((int)pk_take_bit(&signals) + 1);
    GATE_SYSCALL(SYS_rt_sigprocmask, SIG_SETMASK, &status.blocked, NULL, sizeof blocked);
    if (traps.is_on)
        string_calls_start();
    return traps.is_on ? PK_TRAPS_UNLIMITED : PK_TRAPS_SYSTEM;
}

#else

static enum pk_trap_limit start(void)
{
    return PK_TRAPS_SYSTEM;
}

#endif

bool traps_stack_holds(uintptr_t address)
{
    return traps.spent && address - (uintptr_t)traps.stack.ss_sp < traps.stack.ss_size;
}

/* Before the program's own code runs: what it did unseen could not be known later. */
__attribute__((constructor)) static void start_traps(void)
{
    pk_agents_start();
    if (!verifier_enter(PK_CHECK_SPECIAL_POOL))
        return;
    if (verifier.settings.guard_mode != PK_GUARD_NONE && pk_blocks_are_served())
        traps.limit = start();
    verifier_leave();
}
