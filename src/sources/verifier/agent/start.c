/* Starts the checks: at the first hook, and again in each child. */
#include "agent/allocator/allocator.h"
#include "agent/allocator/handover.h"
#include "base/linux.h"
#include "sources/verifier/agent/core.h"
#include "sources/verifier/agent/traps/traps.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    START_WAIT_NS = 50 * 1000
};

static uint32_t not_started;
struct verifier verifier = {&not_started};
__thread struct verifier_thread verifier_thread;

static struct {
    pid_t starter; /* the process in which a thread is starting, or 0 */
    uint32_t generations;
    uint32_t finished; /* the generation whose last checks have begun */
} run;

static bool start_checks(bool is_forked)
{
    if (!verifier_take_slot() || !modules_start())
        return false;
    struct pk_verifier_process *process = verifier.process;
    verifier.settings = verifier.header->settings;
    process->hang = verifier.settings.hang;
    process->block_count = 1;
    nodes_start(is_forked);
    injection_start();
    /* Pairs with the tool's load: the slot is ready to be read. */
    STORE_RELEASE(&process->number, ADD(&verifier.header->processes, 1));
    if (!is_forked)
        signals_start();
    if (sync_start)
        sync_start(is_forked);
    if (io_start)
        io_start(is_forked);
    return true;
}

static void start_process(void)
{
    bool is_forked = run.generations;
    uint32_t *generation = verifier.generation;
    if (!is_forked) {
        verifier.page_size = (size_t)sysconf(_SC_PAGESIZE);
        pk_sandbox()->heap_holds = pk_server_holds;
        uint32_t *page = pk_region_map(verifier.page_size);
        if (page && madvise(page, verifier.page_size, MADV_WIPEONFORK) == 0)
            generation = page;
    }
    run.generations++;
    if (generation == &not_started || !start_checks(is_forked))
        verifier.settings.checks = 0;
    pool_start(is_forked);
    STORE_RELEASE(generation, run.generations);
    STORE_RELEASE(&verifier.generation, generation);
}

NOINLINE void verifier_catch_up(void)
{
    /* The loader may allocate before libc knows the environment. */
    if ((!environ && !run.generations) || pk_are_agents_quiet)
        return;
    int saved_errno = errno;
    verifier_thread.is_busy = true;
    for (pid_t self = getpid(); !LOAD_ACQUIRE(LOAD_ACQUIRE(&verifier.generation));) {
        if (EXCHANGE(&run.starter, self) != self)
            start_process();
        else
            pk_futex_wait(&(uint32_t){0}, 0, START_WAIT_NS);
    }
    verifier_thread.errno_at = &errno;
    verifier_thread.tid = (uint32_t)current_tid();
    verifier_thread.generation = *verifier.generation;
    verifier_thread.is_busy = false;
    errno = saved_errno;
}

static void load(void)
{
    bool is_on = verifier_enter(ANY_CHECK);
    operators_start();
    if (is_on) {
        verifier_follow_forks();
        modules_refresh();
        verifier_leave();
    }
}

static void finish(int status, void *unused)
{
    (void)status, (void)unused;
    if (!verifier_enter(ANY_CHECK))
        return;
    STORE(&run.finished, run.generations);
    modules_refresh();
    if (io_at_exit)
        io_at_exit();
    pool_at_exit(verifier_stack());
    verifier_leave();
}

/* A function that is registered now runs after the destructors of all the other libraries. */
static void finish_late(void)
{
    if (verifier_enter(ANY_CHECK)) {
        bool was_busy = EXCHANGE(&pk_busy, true);
        on_exit(finish, NULL);
        pk_busy = was_busy;
        verifier_leave();
    }
}

/* A child that has not started its checks has nothing of its own. */
static void end_abruptly(void)
{
    if (!LOAD(verifier.generation) || !verifier_enter(PK_CHECK_SPECIAL_POOL))
        return;
    if (EXCHANGE(&run.finished, run.generations) != run.generations)
        pool_at_abrupt_end();
    verifier_leave();
}

static void before_exit(int status)
{
    (void)status;
    end_abruptly();
}

/* After a fault the patterns would only repeat what the report of that has said. */
static void before_death(int signal, const ucontext_t *context)
{
    (void)context;
    if (signal != SIGSEGV && signal != SIGBUS)
        end_abruptly();
}

static void before_sandbox(const struct pk_sandbox *next)
{
    /* Any call that the traps do not know stops them, which they may not be able to do later. */
    if (traps.is_on)
        pk_syscall(SYS_seccomp, -1, 0, 0, 0, 0, 0);
    if (!pk_are_agents_quiet)
        return;
    pk_handover_prepare(next);
    STORE(&verifier.settings.checks, 0);
}

PK_AGENT(verifier) = {"verifier",
                      verifier_catch_up,
                      .load = load,
                      .unload = finish_late,
                      .before_exit = before_exit,
                      .before_death = before_death,
                      .before_sandbox = before_sandbox};
