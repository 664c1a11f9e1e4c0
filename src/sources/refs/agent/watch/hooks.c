/* Where objects come from: the allocator, and libgobject. */
#include "agent/allocator/allocator.h"
#include "base/macros.h"
#include "sources/refs/agent/gobject/library.h"
#include "sources/refs/agent/watch/counter.h"

#include <sys/syscall.h>

static bool is_on;

static void note_block(void *block, size_t size, size_t known, const struct pk_caller *caller)
{
    (void)known;
    pk_counter_made(PK_REFS_BLOCK, (uintptr_t)block, size, pk_stack_capture(*caller));
}

static void forget_block(void *block, const struct pk_caller *caller)
{
    pk_counter_freed((uintptr_t)block, *caller);
}

/* A counted object cannot move, so a block that is resized is none. */
static const struct pk_block_observer observer = {
    .allocated = note_block, .freeing = forget_block, .resizing = forget_block};

static struct gobject *(*real_create)(gtype type);
static void (*real_free)(struct gobject *instance);

static struct gobject *hook_create(gtype type)
{
    struct gobject *instance = real_create(type);
    if (instance && pk_gobject.fundamental(type) == GTYPE_OBJECT)
        pk_counter_made(PK_REFS_GOBJECT, (uintptr_t)instance, sizeof *instance,
                        pk_stack_capture(PK_CALLER));
    return instance;
}

static void hook_free(struct gobject *instance)
{
    pk_counter_freed((uintptr_t)instance, PK_CALLER);
    real_free(instance);
}

static const struct pk_detour detours[] = {
    {"g_type_create_instance", (void *)hook_create, (void **)&real_create},
    {"g_type_free_instance", (void *)hook_free, (void **)&real_free},
};

static void start(void)
{
    if ((is_on = pk_counters_start()))
        pk_blocks_observe(&observer);
}

static bool has_started(void)
{
    return is_on;
}

static void module_loaded(const struct link_map *module)
{
    pk_gobject_notice(module, has_started, detours, COUNT_OF(detours));
}

static void load(void)
{
    pk_gobject_look(has_started, detours, COUNT_OF(detours));
}

static void unload(void)
{
    if (is_on)
        pk_counters_finish();
}

static void before_sandbox(const struct pk_sandbox *next)
{
    bool lacks_calls =
        PK_HAS_ANY(&next->forbidden, SYS_rt_sigreturn, SYS_ioctl, SYS_fcntl, SYS_perf_event_open,
                   SYS_process_vm_readv, SYS_socket, SYS_connect, SYS_sendto);
    if (!is_on || !(lacks_calls || pk_are_agents_quiet))
        return;
    if (!pk_are_agents_quiet)
        pk_agent_unobserved("refs", "its seccomp filter forbids the calls of the watchpoints");
    is_on = false;
    pk_counters_stop();
}

PK_AGENT(watch) = {"watch",
                   start,
                   .before_sandbox = before_sandbox,
                   .load = load,
                   .module_loaded = module_loaded,
                   .unload = unload};
