/* Starts the heap agent, and follows forks. */
#include "sources/heap/agent/agent.h"

#include "agent/patch/symbols.h"
#include "agent/process/forks.h"
#include "runtime/thread.h"
#include "sources/heap/agent/clearing.h"
#include "sources/heap/agent/sampling.h"
#include "sources/heap/agent/waiting.h"
#include "wire/hash.h"
#include "wire/owner.h"

#include <gnu/libc-version.h>
#include <link.h>
#include <stdlib.h>

enum {
    LONGEST_TEXT = 4096,
    START_FRAMES_SIZE = 16 << 10,
};

struct pk_heap pk_heap = {PIKES_PROVIDER_INIT,
                          .events = {PK_EACH_HEAP_EVENT_OF_PROGRAM(PK_AS_EVENT)}};

static struct pk_heap_start start;
static __thread uint32_t fork_number;

bool pk_heap_write(enum pk_heap_event id, struct bytes fixed, const char *text, pk_stack stack)
{
    size_t length = text ? strnlen(text, LONGEST_TEXT) : 0;
    size_t size = fixed.size + (text ? length + 1 : 0);
    struct pikes_event *event = &pk_heap.events[id];
    struct pikes_write write;
    unsigned char *to = stack ? pk_write_begin_stack(&write, &pk_heap.provider, event, size, stack)
                              : pikes_write_begin(&write, &pk_heap.provider, event, size);
    bool is_written = to != NULL;
    for (; to; to = pikes_write_next(&write)) {
        memcpy(to, fixed.data, fixed.size);
        if (text)
            *(char *)mempcpy(to + fixed.size, text, length) = 0;
    }
    return is_written && !write.status;
}

static void announce(void)
{
    static uint64_t mark;
    if (pk_are_agents_quiet)
        return;
    pid_t pid = getpid();
    mark = pk_hash_word(pk_clock_read(PK_CLOCK_MONOTONIC), (uint64_t)pid) | 1;
    start.owner = pk_process_owner();
    start.mark = mark;
    start.mark_address = (uintptr_t)&mark;
    PK_HEAP_WRITE(PK_HEAP_START, start, "");
    /* Last, since a signal may ask for a scan from here on. */
    pk_heap.pid = pid;
}

/* Registered early, so it is among the last before a fork, as the child's is among the first. */
static void before_fork(void)
{
    static uint32_t forks;
    fork_number = ADD(&forks, 1);
    PK_HEAP_WRITE(PK_HEAP_FORK, fork_number, NULL);
}

static void after_fork_in_child(void)
{
    start.parent = (uint32_t)pk_heap.pid;
    start.fork = fork_number;
    start.had_threads = !pk_is_single_threaded();
    pk_heap.was_forked_from_threads |= start.had_threads;
    announce();
    pk_sampling_reseed(start.mark);
}

/* The child of a vfork has no heap of its own. Any other kind of fork wipes the process word. */
static void tell_of_exec(enum pk_heap_exec_step step, const char *path)
{
    struct pk_heap_exec exec = {(uint32_t)getpid(), step};
    if (exec.pid == pk_owner_pid(LOAD_RELAXED(pk_process_word)))
        PK_HEAP_WRITE(PK_HEAP_EXEC, exec, path);
}

static void before_exec(const char *path)
{
    tell_of_exec(PK_EXEC_TRYING, path);
}

static void after_failed_exec(void)
{
    tell_of_exec(PK_EXEC_FAILED, "");
}

static void start_agent(void)
{
    struct pk_extent ours = pk_extent_of(&start), libc = pk_extent_of(gnu_get_libc_version());
    start = (struct pk_heap_start){.libc_start = libc.start,
                                   .libc_end = libc.end,
                                   .uses_libc_malloc = pk_blocks_come_from_libc()};
    pk_heap.libc = libc;
    if (pk_libpthread())
        pk_heap.libpthread = pk_extent_of(pk_libpthread()->l_ld);
    pk_heap_prepare_clearing();
    uint32_t window = pk_heap_find_scanner();
    pikes_register(&pk_heap.provider, &(struct pikes_provider_options){
                                          sizeof(struct pikes_provider_options), PK_HEAP_PROVIDER});
    if (!pk_heap_is_on())
        pk_agent_unobserved("heap", "it could not join the recording");
    pk_on_every_fork(before_fork, after_fork_in_child);
    announce();
    pk_heap_observer.arena(ours.start, ours.end - ours.start, true);
    pk_sampling_start(window, start.mark);
    pk_blocks_observe(window ? &pk_sampling_observer : &pk_heap_observer);
}

/* Starting has freed blocks, and left their addresses, which the program's blocks will have next.
 */
static NOINLINE void wipe_start_frames(void)
{
    char frames[START_FRAMES_SIZE];
    explicit_bzero(frames, sizeof frames);
}

static void load_agent(void)
{
    pk_heap_prepare_exit();
    wipe_start_frames();
}

static void before_sandbox(const struct pk_sandbox *next)
{
    (void)next;
    if (pk_are_agents_quiet)
        pikes_unregister(&pk_heap.provider);
}

static void leave(void)
{
    pk_heap.pid = 0;
    pikes_unregister(&pk_heap.provider);
}

PK_AGENT(heap) = {"heap",
                  start_agent,
                  .load = load_agent,
                  .before_exec = before_exec,
                  .after_failed_exec = after_failed_exec,
                  .before_exit = pk_heap_before_exit,
                  .before_sandbox = before_sandbox,
                  .leave = leave,
                  .before_death = pk_heap_before_death};
