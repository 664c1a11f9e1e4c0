/*
 * Where the recorder may not use ptrace, a process that is ending holds its other threads itself.
 * Each waits in a signal handler, and tells the recorder where its registers and its stack are.
 */
#include "runtime/side_call.h"
#include "sources/heap/agent/context.h"
#include "sources/heap/agent/waiting.h"
#include "wire/atomic.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdalign.h>
#include <stdlib.h>

enum {
    /* libc's own, for setuid. It is the one signal that libc lets no thread block or wait for. */
    HOLDING_SIGNAL = 33,
    KERNEL_SIGSET_SIZE = 8,
    NAP_NS = 1000 * 1000,
    ROUNDS = 10000,
    /* After these, a thread that is still inside a hook may be waiting for a lock of ours. */
    PATIENT_ROUNDS = 200,
    LAST_NAP_NS = 2000 * 1000 * 1000,
};

struct kernel_action {
    void (*handler)(int signal, siginfo_t *info, void *context);
    unsigned long flags;
    void *restorer;
    uint64_t mask;
};

static struct kernel_action libc_action;
static uint32_t is_holding; /* a futex */
static bool is_out_of_patience;
static uint32_t held_count;
static pid_t holding_process, holder;

void pk_heap_say_held(struct pk_heap_held thread)
{
    thread.thread_pointer = (uintptr_t)__builtin_thread_pointer();
    PK_HEAP_WRITE(PK_HEAP_HELD, thread, NULL);
    ADD(&held_count, 1);
}

static void stand_still(void *interrupted)
{
    int saved_errno = errno;
    struct pk_heap_context context;
    pk_heap_read_context(&context, interrupted, 0);
    pk_heap_say_held(context.thread);
    while (LOAD(&is_holding))
        pk_futex_wait(&is_holding, 1, LAST_NAP_NS);
    /* The process ends before a sleeper sees EINTR, unless exit needs a lock that it has. */
    if (context.call_has_failed)
        pk_futex_wait(&(uint32_t){0}, 0, LAST_NAP_NS);
    errno = saved_errno;
}

static void hold(int signal, siginfo_t *info, void *context)
{
    /* A hook may have the allocator's lock, or a block in realloc. Its next call waits. */
    if (info->si_code != SI_QUEUE)
        libc_action.handler(signal, info, context);
    else if (LOAD(&is_holding) && (!pk_busy || LOAD(&is_out_of_patience)))
        pk_side_call(stand_still, context);
}

/* libc has set the signal up before its first thread, and its way to return is used again. */
static bool take_signal(void)
{
    if (syscall(SYS_rt_sigaction, HOLDING_SIGNAL, NULL, &libc_action, KERNEL_SIGSET_SIZE) != 0 ||
        !(libc_action.flags & SA_SIGINFO))
        return false;
    struct kernel_action ours = {hold, libc_action.flags | SA_RESTART | SA_ONSTACK,
                                 libc_action.restorer, UINT64_MAX};
    return syscall(SYS_rt_sigaction, HOLDING_SIGNAL, &ours, NULL, KERNEL_SIGSET_SIZE) == 0;
}

/* A first thread that has ended stays in the list, but has no program any more. */
static bool has_ended(pid_t tid)
{
    struct stat program;
    return tid == pk_heap.pid && pk_stat("/proc/self/exe", &program) == -ENOENT;
}

static bool signal_other(pid_t tid)
{
    siginfo_t info = {.si_signo = HOLDING_SIGNAL, .si_code = SI_QUEUE};
    return tid != holder &&
           syscall(SYS_rt_tgsigqueueinfo, getpid(), tid, HOLDING_SIGNAL, &info) == 0;
}

/* For a thread that is so often inside a hook that no signal finds it outside one. */
static void hold_self(void)
{
    /* The child of a fork has nobody to let it go. */
    if (!pk_busy && LOAD(&is_holding) && getpid() == holding_process)
        signal_other((pid_t)syscall(SYS_gettid));
}

/* Returns how many there are. Those that are held have the signal blocked. */
static uint32_t signal_others(void)
{
    int folder = open("/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return 0;
    alignas(struct dirent64) char entries[1024];
    uint32_t count = 0;
    for (long size; (size = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0;) {
        const struct dirent64 *entry;
        for (long at = 0; at < size; at += entry->d_reclen) {
            entry = (const struct dirent64 *)(entries + at);
            pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);
            count += tid > 0 && !has_ended(tid) && signal_other(tid);
        }
    }
    close(folder);
    return count;
}

void pk_heap_hold_threads(void)
{
    if (PK_HAS_ANY(&pk_sandbox()->forbidden, SYS_rt_sigaction, SYS_rt_sigreturn, SYS_getdents64,
                   SYS_rt_tgsigqueueinfo) ||
        !take_signal())
        return;
    holding_process = getpid();
    holder = (pid_t)syscall(SYS_gettid);
    STORE(&is_holding, 1);
    pk_blocks_interrupt(hold_self);
    /* Each signal is queued, so the rounds grow further apart. */
    for (int round = 0, next = 0; round < ROUNDS; round++) {
        STORE(&is_out_of_patience, round >= PATIENT_ROUNDS);
        uint32_t held = LOAD(&held_count);
        if (round == next && signal_others() <= held)
            return;
        next += round == next ? 1 + round / 8 : 0;
        pk_futex_wait(&is_holding, 1, NAP_NS);
    }
}

void pk_heap_release_threads(void)
{
    pk_blocks_interrupt(NULL);
    STORE(&is_holding, 0);
    syscall(SYS_futex, &is_holding, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}
