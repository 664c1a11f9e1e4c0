/* A blocked trap would come late and from the wrong place, so the signal is never blocked. */
#include "sources/refs/agent/watch/trap.h"

#include "agent/signals.h"
#include "base/bytes.h"

enum {
    CODE_PERF = 6 /* TRAP_PERF, which glibc's headers lack */
};

static pk_trap_handler *on_watchpoint;

static enum pk_signal_outcome examine(int number, siginfo_t *info, ucontext_t *context,
                                      bool is_fatal)
{
    (void)number, (void)is_fatal;
    if (info->si_code != CODE_PERF)
        return PK_SIGNAL_PASS_ON;
    /* si_perf_data follows si_addr. */
    on_watchpoint((uintptr_t)info->si_addr, load_u64(&info->si_addr + 1), context);
    return PK_SIGNAL_HANDLED;
}

void pk_trap_take(pk_trap_handler *handler)
{
    on_watchpoint = handler;
    pk_signal_examine(SIGTRAP, examine);
    pk_signal_keep_unblocked(SIGTRAP);
}
