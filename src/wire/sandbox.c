/* The state of a process's sandbox, and the questions about it that need more than a load. */
#include "wire/sandbox.h"

#include "wire/atomic.h"

#include <sys/prctl.h>

struct pk_sandbox pk_own_sandbox;

bool pk_call_set_has_any(const struct pk_call_set *set, const short *numbers)
{
    while (*numbers >= 0 && !pk_call_set_has(set, *numbers))
        numbers++;
    return *numbers >= 0;
}

static int seccomp_mode(void)
{
    long mode = PK_SYSCALL(SYS_prctl, PR_GET_SECCOMP);
    return mode > 0 ? 1 + (int)mode : 1;
}

void pk_sandbox_init(void)
{
    if (!pk_is_sandboxed() && !LOAD(&pk_sandbox()->first_seccomp_mode))
        STORE(&pk_sandbox()->first_seccomp_mode, seccomp_mode());
}

bool pk_may_have_unseen_filter(void)
{
    const struct pk_sandbox *sandbox = pk_sandbox();
    if (sandbox->before_change || pk_is_sandboxed())
        return false;
    return seccomp_mode() != (LOAD(&sandbox->first_seccomp_mode) ?: 1);
}

void pk_keep_unlocked(struct pk_range range)
{
    struct pk_range *unlocked = pk_sandbox()->unlocked;
    for (unsigned i = 0; i < PK_UNLOCKED_RANGES; i++) {
        if (SWAP_IF(&unlocked[i].start, 0, range.start)) {
            STORE(&unlocked[i].end, range.end);
            return;
        }
    }
}

void pk_forget_unlocked(struct pk_range range)
{
    struct pk_range *unlocked = pk_sandbox()->unlocked;
    for (unsigned i = 0; i < PK_UNLOCKED_RANGES; i++) {
        if (LOAD(&unlocked[i].start) == range.start && SWAP_IF(&unlocked[i].end, range.end, 0))
            STORE(&unlocked[i].start, 0);
    }
}
