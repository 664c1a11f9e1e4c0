/* Writes an event, with its stack, for each system call that maps or unmaps memory. */
#include "agent/agent.h"

#include "agent/process/forks.h"
#include "agent/syscalls/syscalls.h"
#include "base/bytes.h"
#include "base/linux.h"
#include "runtime/side_call.h"
#include "sources/memory/agent/requests.h"
#include "sources/memory/events.h"
#include "wire/atomic.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

static struct pikes_provider provider = PIKES_PROVIDER_INIT;
static struct pikes_event events[] = {PK_EACH_MEMORY_EVENT(PK_AS_EVENT)};
static uint64_t page_size;
static uint64_t heap_end; /* the break, rounded up. Whoever moves the break has a lock for it. */
static uint32_t own_pid;
static __thread uint32_t fork_number;

static bool is_on(void)
{
    return !pk_are_agents_quiet && LOAD_RELAXED(&provider.gate)[PIKES_INFO];
}

/* `text` is NULL if the event has none. */
static void write_event(enum pk_memory_event id, struct bytes fixed, const char *text,
                        pk_stack stack)
{
    size_t text_size = text ? strlen(text) + 1 : 0, size = fixed.size + text_size;
    struct pikes_write write;
    unsigned char *to = stack ? pk_write_begin_stack(&write, &provider, &events[id], size, stack)
                              : pikes_write_begin(&write, &provider, &events[id], size);
    for (; to; to = pikes_write_next(&write))
        memcpy(mempcpy(to, fixed.data, fixed.size), text ?: "", text_size);
}

#define WRITE(id, payload, text, stack) \
    write_event(id, bytes_of(&(payload), sizeof(payload)), text, stack)

static uint64_t whole_pages(long size)
{
    return ((uint64_t)size + page_size - 1) & -page_size;
}

struct mapped_file {
    struct pk_memory_map map;
    int fd;
    pk_stack stack;
};

static void write_mapped_file(void *argument)
{
    static const char folder[] = "/proc/thread-self/fd/";
    struct mapped_file *file = argument;
    char link[sizeof folder + sizeof "4294967295"], path[PATH_MAX];
    char *at = link + sizeof link - 1;
    *at = 0;
    for (unsigned left = (unsigned)file->fd; left || !*at; left /= 10)
        *--at = (char)('0' + left % 10);
    at = memcpy(at - strlen(folder), folder, strlen(folder));
    long length = PK_SYSCALL(SYS_readlinkat, AT_FDCWD, at, path, sizeof path - 1);
    path[length > 0 ? length : 0] = 0;
    WRITE(PK_MEMORY_MAP, file->map, path, file->stack);
}

static void after_mmap(const struct pk_system_call *call)
{
    long flags = call->arguments[3];
    struct pk_memory_map map = {.address = (uint64_t)call->result,
                                .size = whole_pages(call->arguments[1]),
                                .kind = !(flags & MAP_ANONYMOUS)              ? PK_MEMORY_FILE
                                        : flags & (MAP_STACK | MAP_GROWSDOWN) ? PK_MEMORY_STACK
                                        : flags & MAP_SHARED                  ? PK_MEMORY_SHARED
                                                             : PK_MEMORY_ANONYMOUS};
    pk_stack stack = pk_stack_capture(call->caller);
    if (map.kind == PK_MEMORY_FILE)
        pk_side_call(write_mapped_file, &(struct mapped_file){map, (int)call->arguments[4], stack});
    else
        WRITE(PK_MEMORY_MAP, map, "", stack);
}

static void after_mremap(const struct pk_system_call *call, int64_t start)
{
    struct pk_memory_remap remap = {
        .address = (uint64_t)call->result,
        .size = whole_pages(call->arguments[2]),
        .old_address = (uint64_t)call->arguments[0],
        .old_size = call->arguments[3] & MREMAP_DONTUNMAP ? 0 : whole_pages(call->arguments[1])};
    pk_stack stack = pk_stack_capture(call->caller);
    remap.duration_ns = (uint64_t)(pk_boot_time() - start);
    WRITE(PK_MEMORY_REMAP, remap, NULL, stack);
}

/* The result is the break, whether or not it could be moved. */
static void after_brk(const struct pk_system_call *call)
{
    uint64_t end = whole_pages(call->result), old = EXCHANGE(&heap_end, end);
    struct pk_memory_map grown = {.address = old, .size = end - old, .kind = PK_MEMORY_HEAP};
    struct pk_memory_unmap shrunk = {.address = end, .size = old - end};
    if (end > old)
        WRITE(PK_MEMORY_MAP, grown, "", pk_stack_capture(call->caller));
    else if (end < old)
        WRITE(PK_MEMORY_UNMAP, shrunk, NULL, PK_STACK_NONE);
}

static bool releases_memory(const struct pk_system_call *call)
{
    const long *arguments = call->arguments;
    switch (call->number) {
    case SYS_munmap:
        return true;
    case SYS_brk:
        return arguments[0] && whole_pages(arguments[0]) < LOAD_RELAXED(&heap_end);
    case SYS_mremap:
        return (uint64_t)arguments[2] < (uint64_t)arguments[1];
    case SYS_madvise:
        return arguments[2] == MADV_DONTNEED || arguments[2] == MADV_REMOVE;
    default:
        return false;
    }
}

/* A vfork child's mappings are its parent's, but its pid is not. */
static uint64_t before(const struct pk_system_call *call)
{
    if (!is_on())
        return 0;
    if (releases_memory(call) && !call->may_be_vfork_child)
        pk_measure_before_release();
    struct pk_memory_unmap unmap = {(uint64_t)call->arguments[0], whole_pages(call->arguments[1])};
    if (call->number == SYS_munmap && unmap.address % page_size == 0)
        WRITE(PK_MEMORY_UNMAP, unmap, NULL, PK_STACK_NONE);
    return call->number == SYS_mremap ? (uint64_t)pk_boot_time() : 0;
}

static void after(const struct pk_system_call *call, uint64_t start)
{
    if (!is_on() || pk_syscall_failed(call->result))
        return;
    if (call->number == SYS_mmap)
        after_mmap(call);
    else if (call->number == SYS_mremap)
        after_mremap(call, (int64_t)start);
    else if (call->number == SYS_brk)
        after_brk(call);
}

static void before_fork(void)
{
    static uint32_t forks;
    fork_number = ADD(&forks, 1);
    if (is_on())
        WRITE(PK_MEMORY_FORK, fork_number, NULL, PK_STACK_NONE);
}

static void announce(void)
{
    if (!is_on())
        return;
    struct pk_memory_start start = {
        .parent = own_pid, .fork = fork_number, .is_joined = pk_is_joined()};
    own_pid = (uint32_t)PK_SYSCALL(SYS_getpid);
    WRITE(PK_MEMORY_START, start, NULL, PK_STACK_NONE);
}

static void tell_of_exec(uint8_t has_failed)
{
    if (is_on() && PK_SYSCALL(SYS_getpid) == own_pid)
        WRITE(PK_MEMORY_EXEC, has_failed, NULL, PK_STACK_NONE);
}

static void before_exec(const char *path)
{
    (void)path;
    tell_of_exec(false);
}

static void after_failed_exec(void)
{
    tell_of_exec(true);
}

static void searched(const struct link_map *module, unsigned found, unsigned missed)
{
    (void)module;
    if (found && missed == found)
        pk_agent_unobserved("memory",
                            "its system calls cannot be seen, so mappings have no stacks");
}

static void start_agent(void)
{
    static const short numbers[] = {SYS_mmap, SYS_munmap, SYS_mremap, SYS_brk, SYS_madvise, -1};
    static const struct pk_syscall_observer observer = {
        .numbers = numbers, .before = before, .after = after, .searched = searched};
    pikes_register(&provider, &(struct pikes_provider_options){
                                  sizeof(struct pikes_provider_options), PK_MEMORY_PROVIDER});
    if (!is_on()) {
        pk_agent_unobserved("memory", "it could not join the recording");
        return;
    }
    page_size = getauxval(AT_PAGESZ);
    heap_end = whole_pages(PK_SYSCALL(SYS_brk, 0));
    own_pid = 0;
    if (!pk_is_joined())
        pk_measure_prepare();
    pk_on_every_fork(before_fork, announce);
    announce();
    pk_syscalls_observe(&observer);
}

static void at_end(void)
{
    if (is_on())
        pk_measure_last();
}

static void before_exit(int status)
{
    (void)status;
    at_end();
}

static void before_death(int signal, const ucontext_t *context)
{
    (void)signal;
    (void)context;
    at_end();
}

static void leave(void)
{
    pikes_unregister(&provider);
}

static void before_sandbox(const struct pk_sandbox *next)
{
    (void)next;
    if (pk_are_agents_quiet)
        leave();
}

/* `unload` comes before the scan for leaks, which ends the record of the heap. */
PK_AGENT(memory) = {.name = "memory",
                    .start = start_agent,
                    .unload = at_end,
                    .before_exec = before_exec,
                    .after_failed_exec = after_failed_exec,
                    .before_exit = before_exit,
                    .before_death = before_death,
                    .before_sandbox = before_sandbox,
                    .leave = leave};
