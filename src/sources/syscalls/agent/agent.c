/* Starts the agent of --syscalls, and has the recorder follow what the patches cannot show. */
#include "sources/syscalls/agent/calls.h"

#include "agent/agent.h"
#include "agent/patch/symbols.h"
#include "agent/requests.h"
#include "agent/segment.h"
#include "base/macros.h"
#include "sources/syscalls/agent/descriptors.h"
#include "sources/syscalls/wire/shared.h"
#include "wire/atomic.h"
#include "wire/hash.h"

#include <stdio.h>
#include <sys/auxv.h>

#define SOURCE "syscalls"

static struct pk_syscalls_shared *shared;
static bool has_started, needs_tracer, has_tracer;

/* Where the hash of the module's file is kept, or would be. NULL if the file is gone. */
static uint64_t *plain_module_entry(const struct link_map *module, uint64_t *hash)
{
    struct stat status;
    if (pk_stat(*module->l_name ? module->l_name : "/proc/self/exe", &status) != 0)
        return NULL;
    uint64_t identity[] = {status.st_dev, status.st_ino, (uint64_t)status.st_ctim.tv_sec,
                           (uint64_t)status.st_ctim.tv_nsec,
                           (uintptr_t)module->l_ld - module->l_addr};
    *hash = pk_hash_bytes(0, identity, sizeof identity) | 1;
    return &shared->plain_modules[(*hash >> 1) % PK_PLAIN_MODULES];
}

static bool should_search(const struct link_map *module)
{
    uint64_t hash, *entry = plain_module_entry(module, &hash);
    return !entry || LOAD_RELAXED(entry) != hash;
}

static void tell_of_missed_calls(const struct link_map *module)
{
    char reason[512];
    snprintf(reason, sizeof reason, "some system calls of %s cannot be seen",
             module && *module->l_name ? module->l_name : "its code");
    pk_agent_unobserved(SOURCE, reason);
}

static void searched(const struct link_map *module, unsigned found, unsigned missed)
{
    uint64_t hash, *entry = found ? NULL : plain_module_entry(module, &hash);
    if (entry)
        STORE_RELAXED(entry, hash);
    if (!missed || has_tracer)
        return;
    /* A sanitizer's search for leaks uses ptrace itself. A late module has threads beside it. */
    if (has_started || pk_is_joined() || pk_module_is_sanitizer(module))
        tell_of_missed_calls(module);
    else
        needs_tracer = true;
}

static void write_request(int index, const void *is_for_exec)
{
    struct stat status = {0};
    pk_stat("/proc/self/ns/pid", &status);
    shared->asked[index] = (struct pk_trace_request){(uint32_t)PK_SYSCALL(SYS_gettid),
                                                     status.st_ino, *(const bool *)is_for_exec};
}

/* Asks the recorder to follow this thread with ptrace. */
static bool request_tracing(bool is_for_exec)
{
    return pk_request(&shared->requests, write_request, &is_for_exec);
}

static bool is_missing_file(const struct pk_system_call *call)
{
    struct stat status;
    return call->number == SYS_execve &&
           pk_stat((const char *)call->arguments[0], &status) == -ENOENT;
}

static NOINLINE void before_exec(const struct pk_system_call *call)
{
    if (!has_tracer && !pk_is_joined() && pk_calls_are_on() && !is_missing_file(call) &&
        !request_tracing(true))
        pk_agent_unobserved(SOURCE, "it starts a program that the recorder cannot follow with "
                                    "ptrace, so the calls that load it are missing, or all of its "
                                    "calls if it is static");
}

static uint64_t before(const struct pk_system_call *call)
{
    if (UNLIKELY(call->number == SYS_execve || call->number == SYS_execveat))
        before_exec(call);
    return pk_call_begin(call);
}

static void start(void)
{
    static short numbers[PK_SYSTEM_CALLS + 1];
    static struct pk_syscall_observer observer = {.before = before,
                                                  .after = pk_call_end,
                                                  .wants_all_modules = true,
                                                  .should_search = should_search,
                                                  .searched = searched};
    shared = pk_segment_join(PK_SYSCALLS_VARIABLE, sizeof *shared);
    if (!shared || !pk_calls_register(&shared->chosen)) {
        pk_agent_unobserved(SOURCE, "it could not join the recording");
        return;
    }
    /* Descriptors have come and gone since the last join. */
    if (has_started)
        pk_descriptors_forget_range(0, UINT_MAX);
    size_t count = 0;
    for (int number = 0; number < PK_SYSTEM_CALLS; number++) {
        if (pk_call_is_needed(number))
            numbers[count++] = (short)number;
    }
    numbers[count] = -1;
    observer.numbers = count < PK_SYSTEM_CALLS ? numbers : NULL;
    pk_syscalls_observe(&observer);
}

static void started(void)
{
    has_started = true;
    if (needs_tracer && !(has_tracer = request_tracing(false)))
        tell_of_missed_calls(NULL);
}

static void before_sandbox(const struct pk_sandbox *next)
{
    (void)next;
    if (pk_are_agents_quiet && shared)
        pk_calls_unregister();
}

PK_AGENT(syscalls) = {.name = SOURCE,
                      .start = start,
                      .started = started,
                      .before_sandbox = before_sandbox,
                      .leave = pk_calls_unregister};
