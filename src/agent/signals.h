/*
 * Stands between the program and its signals. It sees each signal that is about to end the process
 * and lets agents look at others first, while the program sees only the actions that it has set.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

#pragma GCC visibility push(hidden)

/* NULL, or why sigaction could not be hooked. It may be repeated. */
const char *pk_signals_start(void);
/* Arranges for a fatal signal to need no call that will be forbidden. */
struct pk_sandbox;
void pk_signals_before_sandbox(const struct pk_sandbox *next);

enum pk_signal_outcome {
    PK_SIGNAL_PASS_ON, /* to where the program asked */
    PK_SIGNAL_HANDLED,
    PK_SIGNAL_ENDS_PROGRAM, /* also if the program has a handler */
};

/* It runs with signals blocked. `is_fatal` says that passing the signal on ends the program. */
typedef enum pk_signal_outcome pk_signal_examiner(int number, siginfo_t *info, ucontext_t *context,
                                                  bool is_fatal);

/* Has the examiner see that signal first. Call these three before there are threads. */
void pk_signal_examine(int number, pk_signal_examiner *examiner);
/* Leaves the signal out of the masks that the program sets. */
void pk_signal_keep_unblocked(int number);

typedef int pk_sigaction_function(int number, const struct sigaction *action,
                                  struct sigaction *old);
/* Has the program's calls of sigaction and its kin go to `filter`, which calls what this gives. */
pk_sigaction_function *pk_sigaction_wrap(pk_sigaction_function *filter);

#pragma GCC visibility pop

/* Whether an instruction raised the signal, and will again when the handler returns. */
static inline bool pk_signal_is_fault(int number, const siginfo_t *info)
{
    return info->si_code > 0 &&
           (number == SIGSEGV || number == SIGBUS || number == SIGFPE || number == SIGILL);
}

#if defined(__x86_64__)
#define pk_context_pc(context) ((uintptr_t)(context)->uc_mcontext.gregs[REG_RIP])
#define pk_context_sp(context) ((uintptr_t)(context)->uc_mcontext.gregs[REG_RSP])
#else
#define pk_context_pc(context) ((uintptr_t)(context)->uc_mcontext.pc)
#define pk_context_sp(context) ((uintptr_t)(context)->uc_mcontext.sp)
#endif
