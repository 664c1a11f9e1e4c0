/* What a scan needs of a stopped thread, on x86-64 and AArch64. */
#include "sources/heap/probe/threads.h"

#include "base/macros.h"
#include "wire/maps.h"

#include <elf.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>

/* Appends a register set to the thread's words. */
static bool read_set(struct held_thread *thread, uintptr_t set)
{
    struct iovec room = {thread->words + thread->word_count,
                         (PK_HEAP_REGISTER_WORDS - thread->word_count) * sizeof(uint64_t)};
    if (ptrace(PTRACE_GETREGSET, thread->tid, (void *)set, &room) != 0)
        return false;
    thread->word_count += room.iov_len / sizeof(uint64_t);
    return true;
}

#if defined(__x86_64__)

enum {
    RED_ZONE = 128,
    KERNEL_ERESTARTNOHAND = 514,
    KERNEL_ERESTART_RESTARTBLOCK = 516,
};

/* Before glibc 2.34, threads wait in libpthread too. */
static bool is_in_libc(const struct held_threads *threads, pid_t tid, uint64_t pc)
{
    if (pc >= threads->libc.start && pc < threads->libc.end)
        return true;
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/maps", tid);
    CLEANUP(pk_maps_close) struct pk_mapping line;
    for (pk_maps_open(&line, path); pk_maps_next(&line) && line.start <= pc;) {
        if (pc < line.end)
            return strstr(line.path, "/libpthread");
    }
    return false;
}

bool thread_read_registers(struct held_thread *thread, const struct held_threads *threads)
{
    thread->word_count = 0;
    if (!read_set(thread, NT_PRSTATUS))
        return false;
    struct user_regs_struct registers = *(const struct user_regs_struct *)thread->words;
    bool is_in_call = (int64_t)registers.orig_rax >= 0;
    /* Across a call into libc, the red zone and the vector registers hold only what is left over.
     */
    bool has_leftovers = is_in_call && is_in_libc(threads, thread->tid, registers.rip);
    thread->stack_start = registers.rsp - (has_leftovers ? 0 : RED_ZONE);
    thread->thread_pointer = registers.fs_base;
    if (!has_leftovers && !read_set(thread, NT_X86_XSTATE))
        read_set(thread, NT_PRFPREG);
    /* A stop alone would make epoll_wait and a few others fail. A signal's handler still does. */
    bool would_fail = (int64_t)registers.rax == -EINTR && registers.orig_rax != SYS_close;
    /* A sleep would go on through restart_syscall, for which a seccomp filter may kill. */
    bool may_start_over =
        threads->is_ending && (int64_t)registers.rax == -KERNEL_ERESTART_RESTARTBLOCK;
    if (is_in_call && (would_fail || may_start_over)) {
        registers.rax = (uint64_t)-KERNEL_ERESTARTNOHAND;
        ptrace(PTRACE_SETREGS, thread->tid, NULL, &registers);
    }
    return true;
}

#else

bool thread_read_registers(struct held_thread *thread, const struct held_threads *threads)
{
    thread->word_count = 0;
    if (!read_set(thread, NT_PRSTATUS))
        return false;
    thread->stack_start = ((const struct user_regs_struct *)thread->words)->sp;
    (void)threads;
    ptrace(PTRACE_GETREGSET, thread->tid, (void *)NT_ARM_TLS,
           &(struct iovec){&thread->thread_pointer, sizeof thread->thread_pointer});
    read_set(thread, NT_PRFPREG);
    return true;
}

#endif
