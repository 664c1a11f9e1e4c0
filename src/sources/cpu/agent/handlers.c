/* Masks belong to the process and stacks to its threads, so one small stack decides for all. */
#include "sources/cpu/agent/handlers.h"

#include "agent/signals.h"
#include "sources/cpu/agent/signal.h"
#include "wire/atomic.h"

enum {
    /* A sample's signal frame takes up to a sixth of this. */
    ROOMY_STACK = 32 << 10
};

static pk_sigaction_function *next_sigaction;
static bool has_small_stack;
static bool has_masked; /* a handler that may last; one for a crash does not */

bool pk_handlers_mask_samples(void)
{
    return LOAD(&has_masked);
}

static int mask_samples(int number, const struct sigaction *action, struct sigaction *old)
{
    struct sigaction masked;
    if (action && action->sa_flags & SA_ONSTACK) {
        masked = *action;
        bool is_tight = LOAD(&has_small_stack);
        pk_signal_put_in_set(&masked.sa_mask, is_tight);
        if (is_tight && number != SIGSEGV && number != SIGBUS)
            STORE(&has_masked, true);
        action = &masked;
    }
    int result = next_sigaction(number, action, old);
    if (result == 0 && old && old->sa_flags & SA_ONSTACK)
        pk_signal_put_in_set(&old->sa_mask, false);
    return result;
}

void pk_handlers_note_stack(void)
{
    stack_t now = {0};
    if (PK_SYSCALL(SYS_sigaltstack, NULL, &now) != 0 || now.ss_flags & SS_DISABLE ||
        now.ss_size >= ROOMY_STACK || EXCHANGE(&has_small_stack, true))
        return;
    int saved_errno = errno;
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_flags & SA_ONSTACK &&
            action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN)
            sigaction(number, &action, NULL);
    }
    errno = saved_errno;
}

void pk_handlers_start(void)
{
    next_sigaction = pk_sigaction_wrap(mask_samples);
}
