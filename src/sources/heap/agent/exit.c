/* The ways in which a process ends, at each of which it is scanned: exit, _exit and a signal. */
#include "runtime/side_call.h"
#include "sources/heap/agent/context.h"
#include "sources/heap/agent/waiting.h"
#include "wire/atomic.h"
#include "wire/syscall.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

enum {
    NAP_NS = 200 * 1000,
    ENDING_THREAD_NAPS = 2000,
    /* The kernel gives /proc/self/task two links, and one more for each thread. */
    LINKS_WHEN_ALONE = 3,
    EXIT_CODE_SIZE = 48,
    SEARCHED_WORDS = 256,
    SAVED_REGISTERS = 6,
};

int __cxa_atexit(void (*handler)(void *), void *argument, void *module);

static struct {
    uintptr_t exit;
    void (*free_libc)(void);
    void (*free_cxx)(void);
    const unsigned *thread_count;
} libc;

/* A thread that has been joined takes a moment more to leave the kernel's list. */
static bool is_alone(void)
{
    if (pk_is_single_threaded())
        return true;
    struct stat tasks = {0};
    for (int naps = 0; naps < ENDING_THREAD_NAPS && pk_stat("/proc/self/task", &tasks) == 0;
         naps++) {
        if (tasks.st_nlink == LINKS_WHEN_ALONE)
            return true;
        if (!libc.thread_count || LOAD(libc.thread_count) != 1)
            break;
        pk_futex_wait(&(uint32_t){0}, 0, NAP_NS);
    }
    return false;
}

/*
 * The frames below exit's lie where the program's own have been, and still hold its pointers. So
 * the roots start at the registers that were saved just under the address that returns to exit.
 */
static const void *above_exit(const uintptr_t *frame)
{
    for (size_t i = SAVED_REGISTERS; i < SEARCHED_WORDS; i++) {
        if (frame[i] - libc.exit - 1 < EXIT_CODE_SIZE)
            return &frame[i - SAVED_REGISTERS];
    }
    return frame;
}

static void await_scan_from(void *stack)
{
    pk_heap_await_scan((struct pk_heap_held){.stack = (uintptr_t)stack}, false);
}

static void free_library_blocks(void *unused)
{
    (void)unused;
    pk_is_libc_freed = true;
    if (libc.free_cxx)
        libc.free_cxx();
    if (libc.free_libc)
        libc.free_libc();
}

/*
 * The libraries free their own buffers and caches on request. That is safe only if no other thread
 * runs, none had a lock at a fork, and none of the program's code follows, also in a signal
 * handler.
 */
static void at_exit(void *unused)
{
    (void)unused;
    if (pk_are_agents_quiet)
        return;
    if (pk_heap_has_scanner() && !pk_busy && !pk_heap.was_forked_from_threads && is_alone()) {
        /* As exit would next. It may block, or raise SIGPIPE. */
        fcloseall();
        uint64_t all = UINT64_MAX;
        PK_SYSCALL(SYS_rt_sigprocmask, SIG_BLOCK, &all, NULL, sizeof all);
        pk_side_call(free_library_blocks, NULL);
    }
    pk_side_call(await_scan_from, (void *)above_exit(__builtin_frame_address(0)));
}

static NOINLINE void await_scan_of_callers(void)
{
    pk_side_call(await_scan_from, __builtin_dwarf_cfa());
    /* Not a tail call, which would put new frames where the roots start. */
    __asm__ volatile("");
}

NOINLINE void pk_heap_before_exit(int status)
{
    (void)status;
    __builtin_unwind_init();
    await_scan_of_callers();
    __asm__ volatile("");
}

struct death {
    int signal;
    const ucontext_t *context;
};

static void await_scan_of_context(void *argument)
{
    const struct death *death = argument;
    struct pk_heap_context context;
    pk_heap_read_context(&context, death->context, death->signal);
    pk_heap_await_scan(context.thread, true);
}

void pk_heap_before_death(int signal, const ucontext_t *context)
{
    pk_side_call(await_scan_of_context, &(struct death){signal, context});
}

void pk_heap_prepare_exit(void)
{
    static bool is_prepared;
    if (!pk_heap.pid || EXCHANGE(&is_prepared, true))
        return;
    bool was_busy = pk_busy;
    pk_busy = true;
    libc.exit = (uintptr_t)pk_next("exit");
    libc.free_libc = (void (*)(void))pk_next("__libc_freeres");
    libc.free_cxx = (void (*)(void))pk_next("_ZN9__gnu_cxx9__freeresEv");
    libc.thread_count = pk_next("__nptl_nthreads");
    /* With no module, and before the loader's own handler is added, so it runs after that. */
    __cxa_atexit(at_exit, NULL, NULL);
    pk_busy = was_busy;
}

/* A library's constructor may run before ours, and our handler must still run after its one. */
PK_HOOK int on_exit(void (*handler)(int status, void *argument), void *argument)
{
    pk_agents_start();
    pk_heap_prepare_exit();
    return PK_NEXT(on_exit)(handler, argument);
}
