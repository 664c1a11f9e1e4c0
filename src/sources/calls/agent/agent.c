/* Starts the agent of --calls, and asks the recorder what to hook in each module. */
#include "agent/agent.h"

#include "agent/patch/symbols.h"
#include "agent/requests.h"
#include "agent/segment.h"
#include "runtime/loader.h"
#include "runtime/stack.h"
#include "sources/calls/agent/patching.h"

#include <stdio.h>
#include <sys/auxv.h>

#ifdef __x86_64__

static const struct link_map *last_at_start;

static void write_request(int index, const void *header)
{
    struct pk_module_request *request = &pk_calls_shared->asked[index];
    const struct pk_module *module = pk_module_at((uintptr_t)header);
    request->key = pk_module_key(header);
    snprintf(request->path, sizeof request->path, "%s", module ? module->path : "");
}

static void hook_module(const struct link_map *module)
{
    struct pk_image image;
    if (module == pk_own_module() || !pk_loader_find((uintptr_t)module->l_ld, &image) ||
        (uintptr_t)image.header == getauxval(AT_SYSINFO_EHDR))
        return;
    uint64_t key = pk_module_key(image.header);
    const struct pk_point_module *entry = pk_point_module_of(pk_calls_shared, key);
    /* The recorder has read the modules of a process that it joins, which must not be held up. */
    if (entry && !LOAD_ACQUIRE(&entry->key) && !pk_is_joined() &&
        pk_request(&pk_calls_shared->requests, write_request, image.header))
        entry = pk_point_module_of(pk_calls_shared, key);
    if (!entry || LOAD_ACQUIRE(&entry->key) != key) {
        char reason[512];
        snprintf(reason, sizeof reason, "the recorder could not read the functions of %s",
                 *module->l_name ? module->l_name : "its executable");
        pk_agent_unobserved("calls", reason);
    } else if (entry->count) {
        pk_points_hook(module, key, &pk_calls_shared->points[entry->first], entry->count);
    }
}

static void start(void)
{
    struct pk_calls_shared *shared = pk_segment_join(PK_CALLS_VARIABLE, sizeof *shared);
    if (!shared) {
        pk_agent_unobserved("calls", "it could not join the recording");
        return;
    }
    pk_calls_shared = shared;
    pk_thunks_publish();
    for (const struct link_map *module = pk_first_module(); module; module = module->l_next)
        hook_module(last_at_start = module);
}

static void module_loaded(const struct link_map *module)
{
    if (pk_module_follows(module, last_at_start))
        hook_module(module);
}

static void before_sandbox(const struct pk_sandbox *next)
{
    (void)next;
    if (pk_are_agents_quiet)
        pk_points_turn_off();
}

PK_AGENT(function_calls) = {.name = "functions",
                            .start = start,
                            .module_loaded = module_loaded,
                            .before_sandbox = before_sandbox,
                            .leave = pk_points_turn_off};

#endif
