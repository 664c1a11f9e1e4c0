/* Sees the program confine itself, and stops the agents if that leaves them too little. */
#include "agent/sandbox.h"

#include "agent/agent.h"
#include "agent/inherited_filters.h"
#include "agent/patch/detour.h"
#include "agent/signals.h"
#include "base/macros.h"
#include "runtime/sandbox/entering.h"
#include "runtime/sandbox/filter.h"
#include "runtime/sandbox/memory_locks.h"
#include "wire/syscall.h"

#include <unistd.h>

#define CALL(name, is_vital)                                      \
    {                                                             \
        SYS_##name, is_vital, "its seccomp filter forbids " #name \
    }

/* What the manual lists, but for `stat`, which is only ever made through PK_SYSCALL. */
static const struct {
    short number;
    bool is_vital; /* the others may fail, as long as they do not kill */
    const char *reason;
} needed[] = {
    CALL(mmap, true),    CALL(munmap, true),         CALL(futex, true),    CALL(gettid, true),
    CALL(getpid, true),  CALL(rt_sigprocmask, true), CALL(madvise, false), CALL(shmctl, false),
    CALL(shmat, false),  CALL(tgkill, false),        CALL(prctl, false),   CALL(msync, false),
    CALL(openat, false), CALL(read, false),          CALL(fstat, false),   CALL(close, false),
};

/* NULL if the agents can go on. */
static const char *find_obstacle(const struct pk_sandbox *next)
{
    if (next->has_no_clock)
        return pk_call_set_has(&next->fatal, SYS_exit_group) ? "it entered strict seccomp mode"
                                                             : "it turned off the cycle counter";
    for (size_t i = 0; i < COUNT_OF(needed); i++) {
        if (pk_call_set_has(needed[i].is_vital ? &next->forbidden : &next->fatal, needed[i].number))
            return needed[i].reason;
    }
    return NULL;
}

void pk_sandbox_tell_agents(const struct pk_sandbox *next)
{
    const char *obstacle = find_obstacle(next);
    if (obstacle)
        pk_agent_unobserved("", obstacle);
    pk_agents_before_sandbox(next, obstacle);
    if (!pk_is_joined())
        pk_signals_before_sandbox(next);
}

static void before_change(const struct pk_sandbox *next)
{
    pk_agents_start();
    if (pk_are_agents_quiet || pk_is_vfork_child())
        return;
    pk_filters_count_one();
    pk_sandbox_tell_agents(next);
}

struct pk_sandbox pikes_hook_sandbox_1 = {.before_change = before_change};

static void start(void)
{
    struct pk_extent own = pk_extent_of(&pikes_hook_sandbox_1);
    uintptr_t page = (uintptr_t)getpagesize();
    if (!pk_is_joined())
        pk_keep_unlocked((struct pk_range){own.start & -page, (own.end + page - 1) & -page});
}

PK_AGENT(sandbox) = {.start = start};

static int hook_prctl(int option, long b, long c, long d, long e)
{
    return (int)pk_sandbox_forward(SYS_prctl, option, b, c, d, e);
}

const char *pk_sandbox_hook_install(void)
{
    return pk_detours_install(pk_libc(), &(struct pk_detour){"prctl", (void *)hook_prctl}, 1);
}

__attribute__((used)) long pk_confine_by_number(long number, long a, long b, long c, long d, long e)
{
    if (number == SYS_mlockall)
        return pk_lock_all((int)a);
    return number == SYS_munlockall ? pk_unlock_all() : pk_sandbox_forward(number, a, b, c, d, e);
}

/* Agents make these through libc as they start, where no check can leave them out. */
bool pk_sandbox_admits_new_agents(void)
{
    return !pk_are_agents_quiet &&
           !PK_HAS_ANY(&pk_sandbox()->fatal, SYS_rt_sigaction, SYS_rt_sigreturn, SYS_sigaltstack,
                       SYS_geteuid, SYS_getppid, SYS_prlimit64, SYS_mremap, SYS_mprotect,
                       SYS_newfstatat, SYS_clock_gettime, SYS_getdents64, PK_PATCHING_CALLS);
}
