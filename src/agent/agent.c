/* Starts the agents that are on, and tells them of new modules and of the process's end. */
#include "agent/agent.h"

#include "agent/inherited_filters.h"
#include "agent/patch/detour.h"
#include "agent/process/children.h"
#include "agent/process/environment.h"
#include "agent/process/forks.h"
#include "agent/process/process_log.h"
#include "agent/sandbox.h"
#include "agent/signals.h"
#include "agent/syscalls/syscalls.h"
#include "base/macros.h"
#include "runtime/side_call.h"
#include "wire/agents.h"
#include "wire/atomic.h"
#include "wire/syscall.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__thread bool pk_busy;
bool pk_are_agents_quiet;
bool pk_is_libc_freed;
const uint32_t *pk_joined_recorder;

/* The linker defines these. */
extern const struct pk_agent __start_pk_agents[], __stop_pk_agents[];

static bool has_started;
static uint64_t enabled; /* a bit for each agent */
static pid_t own_pid;
static struct pk_extent own_code;

#define EACH_AGENT(function, ...)                                                \
    for (uint64_t left_ = enabled; left_;) {                                     \
        const struct pk_agent *agent_ = &__start_pk_agents[pk_take_bit(&left_)]; \
        if (agent_->function)                                                    \
            agent_->function(__VA_ARGS__);                                       \
    }

static bool is_listed(const char *list, const char *name)
{
    while (list && *list) {
        size_t length = strcspn(list, ",");
        if (length == strlen(name) && memcmp(list, name, length) == 0)
            return true;
        list += length + (list[length] != 0);
    }
    return false;
}

static void note_pid(void)
{
    own_pid = pk_are_agents_quiet ? 0 : (pid_t)PK_SYSCALL(SYS_getpid);
}

bool pk_is_vfork_child(void)
{
    return own_pid && pk_syscall(SYS_getpid, 0, 0, 0, 0, 0, 0) != own_pid;
}

void pk_agents_before_exit(int status)
{
    if (!pk_is_vfork_child())
        EACH_AGENT(before_exit, status)
}

static _Noreturn void hook_exit(int status)
{
    pk_agents_before_exit(status);
    for (;;)
        pk_syscall_observed(PK_CALLER, SYS_exit_group, (long[6]){status});
}

static void choose_agents(void)
{
    note_pid();
    pk_on_every_fork(NULL, note_pid);
    own_code = pk_extent_of(&own_code);
    pk_next_find_all();
    const char *list = secure_getenv(PK_AGENTS_VARIABLE);
    for (const struct pk_agent *agent = __start_pk_agents; agent < __stop_pk_agents; agent++) {
        if (!agent->name || is_listed(list, agent->name))
            enabled |= BIT(agent - __start_pk_agents);
    }
}

static const char *hook_exits(void)
{
    return pk_detours_install(pk_libc(), &(struct pk_detour){"_exit", (void *)hook_exit}, 1);
}

static void start(void)
{
    if (!pk_filters_inherit()) {
        pk_are_agents_quiet = true;
        pk_next_find_all();
        pk_environment_restore();
        return;
    }
    choose_agents();
    bool has_log = pk_process_log_start();
    const char *obstacle = pk_signals_start() ?: hook_exits();
    if (!obstacle && has_log)
        obstacle = pk_exec_hooks_install() ?: pk_syscall_hook_install() ?: pk_wait_hooks_install();
    EACH_AGENT(start)
    pk_syscalls_start();
    EACH_AGENT(started)
    if (pk_is_sandboxed())
        pk_sandbox_tell_agents(pk_sandbox());
    pk_environment_restore();
    if (obstacle)
        pk_detour_tell_failure("", pk_libc(), obstacle);
}

struct own_work {
    int saved_errno;
    bool was_busy;
    bool were_calls_own;
};

static struct own_work begin_own_work(void)
{
    struct own_work work = {errno, pk_busy, pk_syscalls_are_own};
    pk_busy = pk_syscalls_are_own = true;
    return work;
}

static void end_own_work(const struct own_work *work)
{
    pk_busy = work->was_busy;
    pk_syscalls_are_own = work->were_calls_own;
    errno = work->saved_errno;
}

#define OWN_WORK \
    CLEANUP(end_own_work) __attribute__((unused)) struct own_work work_ = begin_own_work()

void pk_agents_start(void)
{
    /* No thread can have been started yet, since that allocates. */
    if (has_started || !environ || pk_is_joined())
        return;
    has_started = true;
    OWN_WORK;
    start();
}

/* Signals stay the program's own, since their actions could not be given back safely. */
void pk_agents_join(void)
{
    OWN_WORK;
    pk_syscalls_forget();
    choose_agents();
    const char *obstacle = hook_exits()                 ?: pk_exec_hooks_install()
                           ?: pk_syscall_hook_install() ?: pk_sandbox_hook_install();
    EACH_AGENT(start)
    pk_syscalls_start();
    EACH_AGENT(started)
    if (obstacle)
        pk_detour_tell_failure("", pk_libc(), obstacle);
}

void pk_agents_leave(void)
{
    OWN_WORK;
    STORE(&pk_are_agents_quiet, true);
    EACH_AGENT(leave)
    STORE(&enabled, 0);
    note_pid();
}

void pk_agents_before_exec(const char *path)
{
    EACH_AGENT(before_exec, path)
}

void pk_agents_after_failed_exec(void)
{
    EACH_AGENT(after_failed_exec)
}

void pk_agents_before_sandbox(const struct pk_sandbox *next, bool go_quiet)
{
    OWN_WORK;
    if (go_quiet && pk_is_joined())
        pk_join_leave();
    STORE(&pk_are_agents_quiet, go_quiet);
    EACH_AGENT(before_sandbox, next)
    if (go_quiet) {
        STORE(&enabled, 0);
        note_pid();
    }
}

struct crash {
    int signal;
    uintptr_t pc;
};

static void tell_of_own_crash(void *argument)
{
    const struct crash *crash = argument;
    const struct link_map *module = pk_module_holding((const void *)crash->pc);
    const char *slash = module ? strrchr(module->l_name, '/') : NULL;
    char reason[256];
    snprintf(
        reason, sizeof reason,
        "it got signal %d inside pikes' own code, at %s+0x%zx; unless it had damaged memory or "
        "used up its stack, that is a bug in pikes",
        crash->signal, slash ? slash + 1 : "", crash->pc - (module ? module->l_addr : 0));
    pk_agent_unobserved("", reason);
}

void pk_agents_before_death(int signal, const siginfo_t *info, const ucontext_t *context)
{
    if (pk_is_vfork_child())
        return;
    struct crash crash = {signal, pk_context_pc(context)};
    if (pk_signal_is_fault(signal, info) && (pk_extent_holds(&own_code, (const void *)crash.pc) ||
                                             pk_is_on_side_stack(pk_context_sp(context))))
        pk_side_call(tell_of_own_crash, &crash);
    EACH_AGENT(before_death, signal, context)
}

PK_HOOK void __gmon_start__(void);

/* Each module calls this before its constructors, whether it came at the start or by dlopen. */
void __gmon_start__(void)
{
    pk_agents_start();
    OWN_WORK;
    const struct link_map *module = pk_module_holding(__builtin_return_address(0));
    if (!module)
        return;
    pk_syscalls_module_loaded(module);
    EACH_AGENT(module_loaded, module)
}

__attribute__((constructor)) static void load(void)
{
    pk_agents_start();
    OWN_WORK;
    EACH_AGENT(load)
}

__attribute__((destructor)) static void unload(void)
{
    EACH_AGENT(unload)
}
