/* Examines the signals of a crash. A fault at a guard page ends the program at that instruction. */
#include "agent/signals.h"
#include "base/linux.h"
#include "sources/verifier/agent/core.h"

#include <string.h>

static const int crash_signals[] = {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL};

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
        verifier_report(&finding, "SIG%s after %s was made to fail", signal_abbreviation(number),
                        name);
        return;
    }
    finding.address = (uintptr_t)info->si_addr;
    verifier_report(&finding, "SIG%s at address 0x%zx after %s was made to fail",
                    signal_abbreviation(number), (size_t)finding.address, name);
}

/* Using a null pointer is a crash also where the program has a handler for it. */
static enum pk_signal_outcome examine(int number, siginfo_t *info, ucontext_t *context,
                                      bool is_fatal)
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
    return is_ours ? PK_SIGNAL_ENDS_PROGRAM : PK_SIGNAL_PASS_ON;
}

void signals_start(void)
{
    size_t count = verifier_checks(PK_CHECK_FAULTS) ? COUNT_OF(crash_signals)
                                                    : verifier_checks(PK_CHECK_SPECIAL_POOL);
    for (size_t i = 0; i < count; i++)
        pk_signal_examine(crash_signals[i], examine);
    /* The kernel ends a thread that faults with SIGSEGV blocked, and no handler could say why. */
    if (count)
        pk_signal_keep_unblocked(SIGSEGV);
}
