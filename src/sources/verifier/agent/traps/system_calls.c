/*
 * Takes each system call while pages are trapped. One that is known to leave the traps alone is
 * made with the blocks that it names open. Any other stops the traps before it is made.
 */
#include "sources/verifier/agent/traps/traps.h"

#ifdef __x86_64__

#include "base/linux.h"
#include "runtime/sandbox/entering.h"

#include <linux/audit.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>

enum {
    CODE_DISPATCH = 2, /* SYS_USER_DISPATCH, which glibc's headers lack */
    INSTRUCTION_SIZE = 2,
    TERMINAL_REQUESTS = 'T',
};

#define CORE_SIGNALS                                                                           \
    (~ASYNCHRONOUS_SIGNALS | SIGNAL_BIT(SIGABRT) | SIGNAL_BIT(SIGQUIT) | SIGNAL_BIT(SIGXCPU) | \
     SIGNAL_BIT(SIGXFSZ))

enum treatment {
    STOPS,
    DIRECT,   /* it touches only what its arguments point to, and only until it returns */
    INDIRECT, /* it follows pointers that it finds there */
    MAPPING,  /* it changes the memory at its first argument */
    SPECIAL,
};

/* clang-format off */
#define D(name) [SYS_##name] = DIRECT
static const uint8_t treatments[] = {
    D(read), D(write), D(pread64), D(pwrite64), D(open), D(openat), D(creat), D(close), D(lseek),
    D(stat), D(fstat), D(lstat), D(newfstatat), D(statx), D(statfs), D(fstatfs), D(access),
    D(faccessat), D(readlink), D(readlinkat), D(getdents64), D(getcwd), D(chdir), D(fchdir),
    D(mkdir), D(mkdirat), D(rmdir), D(unlink), D(unlinkat), D(rename), D(renameat), D(renameat2),
    D(link), D(linkat), D(symlink), D(symlinkat), D(chmod), D(fchmod), D(fchmodat), D(chown),
    D(fchown), D(lchown), D(fchownat), D(umask), D(utimensat), D(truncate), D(ftruncate),
    D(fallocate), D(fadvise64), D(fsync), D(fdatasync), D(flock), D(fcntl), D(dup), D(dup2),
    D(dup3), D(pipe), D(pipe2), D(sendfile), D(copy_file_range), D(getxattr), D(lgetxattr),
    D(fgetxattr), D(memfd_create), D(eventfd2), D(timerfd_create), D(timerfd_settime),
    D(poll), D(select), D(epoll_create), D(epoll_create1), D(epoll_ctl), D(epoll_wait),
    D(socket), D(socketpair), D(bind), D(listen), D(accept), D(accept4), D(connect), D(shutdown),
    D(sendto), D(recvfrom), D(getsockname), D(getpeername),
    D(getpid), D(getppid), D(gettid), D(getpgrp), D(getpgid), D(getsid), D(setpgid), D(setsid),
    D(getuid), D(geteuid), D(getgid), D(getegid), D(getresuid), D(getresgid), D(getgroups),
    D(getrlimit), D(getrusage), D(times), D(sysinfo), D(uname), D(getrandom), D(getcpu),
    D(sched_yield), D(sched_getaffinity), D(sched_getscheduler), D(getpriority),
    D(time), D(gettimeofday), D(clock_gettime), D(clock_getres), D(nanosleep), D(clock_nanosleep),
    D(alarm), D(getitimer), D(setitimer), D(pause), D(restart_syscall), D(futex), D(wait4),
    D(waitid), D(kill), D(tgkill), D(rt_sigpending), D(brk), D(shmget), D(shmctl), D(sigaltstack), D(exit_group),
    D(listxattr), D(llistxattr), D(flistxattr), D(setxattr), D(lsetxattr), D(fsetxattr),
    D(mknod), D(mknodat), D(utime), D(utimes), D(sync), D(syncfs), D(readahead), D(splice), D(tee),
    D(inotify_init), D(inotify_init1), D(inotify_add_watch), D(inotify_rm_watch),
    D(timerfd_gettime), D(timer_create), D(timer_settime), D(timer_gettime), D(timer_delete),
    D(setpriority), D(sched_setaffinity), D(sched_getparam), D(sched_get_priority_min),
    D(sched_get_priority_max), D(capget), D(get_mempolicy), D(membarrier), D(close_range),
    D(faccessat2),

    [SYS_readv] = INDIRECT, [SYS_writev] = INDIRECT, [SYS_preadv] = INDIRECT,
    [SYS_pwritev] = INDIRECT, [SYS_sendmsg] = INDIRECT, [SYS_recvmsg] = INDIRECT,
    [SYS_sendmmsg] = INDIRECT, [SYS_recvmmsg] = INDIRECT, [SYS_preadv2] = INDIRECT,
    [SYS_pwritev2] = INDIRECT,

    [SYS_mmap] = MAPPING, [SYS_munmap] = MAPPING, [SYS_mremap] = MAPPING, [SYS_mprotect] = MAPPING,
    [SYS_madvise] = MAPPING, [SYS_msync] = MAPPING, [SYS_shmat] = MAPPING, [SYS_shmdt] = MAPPING,

    [SYS_ioctl] = SPECIAL, [SYS_prctl] = SPECIAL, [SYS_prlimit64] = SPECIAL, [SYS_ppoll] = SPECIAL,
    [SYS_pselect6] = SPECIAL, [SYS_epoll_pwait] = SPECIAL, [SYS_set_robust_list] = SPECIAL,
    [SYS_rt_tgsigqueueinfo] = SPECIAL, [SYS_setsockopt] = SPECIAL, [SYS_getsockopt] = SPECIAL,
};
#undef D
/* clang-format on */

struct system_call {
    long number;
    long arguments[6];
};

/* Whether the traps can live with a call that has these arguments. */
static bool is_harmless(const struct system_call *call)
{
    const long *arguments = call->arguments;
    switch (call->number) {
    case SYS_ioctl:
        return (uint32_t)arguments[1] >> 8 == TERMINAL_REQUESTS;
    case SYS_prctl:
        return arguments[0] == PR_GET_NAME || arguments[0] == PR_SET_NAME ||
               arguments[0] == PR_SET_NO_NEW_PRIVS;
    case SYS_prlimit64: /* under a lower limit on data, a page might not open again */
        return !arguments[2] || arguments[1] != RLIMIT_DATA;
    case SYS_set_robust_list: /* the kernel reads it when the process ends */
        return !pages_find((uintptr_t)arguments[0]);
    case SYS_rt_tgsigqueueinfo: /* this is how the interposer ends a process */
        return !(BIT((unsigned)(arguments[2] - 1) % 64) & CORE_SIGNALS);
    case SYS_setsockopt: /* such a value has no room for a pointer */
        return (socklen_t)arguments[4] <= sizeof(int);
    case SYS_getsockopt:
        return (int)arguments[1] == SOL_SOCKET;
    case SYS_ppoll: /* these take a signal mask, under which a handler would run */
        return !arguments[3];
    case SYS_epoll_pwait:
        return !arguments[4];
    default:
        return !arguments[5];
    }
}

/* Code that may only be run could not be read to see what it does. */
static bool disturbs_traps(const struct system_call *call)
{
    bool protects = call->number == SYS_mmap || call->number == SYS_mprotect;
    return (protects && call->arguments[2] == PROT_EXEC) ||
           (!verifier_thread.holds_pool && pages_find((uintptr_t)call->arguments[0]));
}

static enum treatment treatment_of(const struct system_call *call)
{
    enum treatment treatment =
        (size_t)call->number < COUNT_OF(treatments) ? treatments[call->number] : STOPS;
    if (treatment == SPECIAL)
        return is_harmless(call) ? DIRECT : STOPS;
    return treatment == MAPPING && disturbs_traps(call) ? STOPS : treatment;
}

static bool lend_arguments(const struct system_call *call)
{
    bool has_lent = false;
    for (size_t i = 0; i < COUNT_OF(call->arguments); i++)
        has_lent |= pages_lend((uintptr_t)call->arguments[i]);
    return has_lent;
}

/* Only for a call that does not wait: signals are blocked. */
static long make_here(const struct system_call *call)
{
    const long *a = call->arguments;
    lend_arguments(call);
    long result = gate_syscall(call->number, a[0], a[1], a[2], a[3], a[4], a[5]);
    pages_take_back();
    return result;
}

/* On the program's own stack and with its own mask, so that its handlers run as they would. */
static void make_at_gate(greg_t *registers, bool has_lent)
{
    registers[REG_RSP] -= RED_ZONE + (greg_t)sizeof(greg_t);
    *(greg_t *)registers[REG_RSP] = registers[REG_RIP];
    registers[REG_RIP] = (greg_t)(has_lent ? gate_call_and_trap : gate_call);
}

/*
 * A program that blocks every signal only believes that it has blocked those of the traps. SIGILL,
 * which really is blocked then, marks such a mask when it comes back from a handler's frame.
 */
static bool blocks_everything(uint64_t mask)
{
    return mask & SIGNAL_BIT(SIGILL);
}

/* The kernel checks the arguments first, with a request that changes nothing. */
static bool change_mask(const struct system_call *call, ucontext_t *context)
{
    int how = (int)call->arguments[0];
    const uint64_t *set = (const uint64_t *)call->arguments[1];
    uint64_t *old = (uint64_t *)call->arguments[2];
    uint64_t before = *mask_of(context) | traps.blocked, mask = before, own;
    /* This is a common way to ask whether an address is readable. */
    if (set && (how < SIG_BLOCK || how > SIG_SETMASK)) {
        context->uc_mcontext.gregs[REG_RAX] = make_here(call);
        return true;
    }
    if (call->arguments[3] != sizeof mask)
        return false;
    lend_arguments(call);
    bool is_valid = !GATE_SYSCALL(SYS_rt_sigprocmask, SIG_BLOCK, set, &own, sizeof mask);
    if (is_valid && set) {
        GATE_SYSCALL(SYS_rt_sigprocmask, SIG_SETMASK, &own, NULL, sizeof mask);
        mask = how == SIG_BLOCK ? before | *set : how == SIG_UNBLOCK ? before & ~*set : *set;
    }
    if (!is_valid || (mask & TRAP_SIGNALS && !blocks_everything(mask)) ||
        (old && GATE_SYSCALL(SYS_rt_sigprocmask, SIG_BLOCK, NULL, old, sizeof mask)))
        return false;
    if (old)
        *old = before;
    pages_take_back();
    traps.blocked = mask & TRAP_SIGNALS;
    *mask_of(context) = mask & ~TRAP_SIGNALS;
    context->uc_mcontext.gregs[REG_RAX] = 0;
    return true;
}

static bool return_from_handler(greg_t *registers)
{
    uint64_t mask = *mask_of((ucontext_t *)registers[REG_RSP]);
    if (mask & TRAP_SIGNALS || !blocks_everything(mask))
        traps.blocked = 0;
    if (mask & TRAP_SIGNALS)
        return false;
    registers[REG_RIP] = (greg_t)gate_return;
    return true;
}

static bool is_plain_fork(const struct system_call *call)
{
    return !(call->arguments[0] & ~(long)(CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID | CSIGNAL)) &&
           !call->arguments[1];
}

/* PK_TRAPS_UNLIMITED if it has taken care of the call. */
static enum pk_trap_limit take(const struct system_call *call, ucontext_t *context)
{
    greg_t *registers = context->uc_mcontext.gregs;
    switch (call->number) {
    case SYS_rt_sigprocmask:
        return change_mask(call, context) ? PK_TRAPS_UNLIMITED : PK_TRAPS_SIGNAL;
    case SYS_rt_sigreturn:
        return return_from_handler(registers) ? PK_TRAPS_UNLIMITED : PK_TRAPS_SIGNAL;
    case SYS_rt_sigaction:
        traps_release_signal((int)call->arguments[0]);
        registers[REG_RAX] = make_here(call);
        traps_claim_signal((int)call->arguments[0]);
        return PK_TRAPS_UNLIMITED;
    case SYS_sigaltstack: /* the program's own may be too small for the traps */
        if (call->arguments[0])
            return PK_TRAPS_SIGNAL;
        break;
    case SYS_clone:
        if (!is_plain_fork(call))
            return call->arguments[0] & CLONE_THREAD ? PK_TRAPS_THREAD : PK_TRAPS_PROGRAM;
        /* It would find the child's pages unreadable, and see the signals of its traps. */
        if (traps.inspects_others)
            return PK_TRAPS_DEBUGGER;
        if (!(registers[REG_RAX] = make_here(call)) && !traps_dispatch_calls())
            traps_stop(PK_TRAPS_SYSTEM);
        return PK_TRAPS_UNLIMITED;
    case SYS_clone3: /* its flags are in memory that may not be readable */
        return pk_is_single_threaded() ? PK_TRAPS_PROGRAM : PK_TRAPS_THREAD;
    case SYS_vfork:
    case SYS_execve:
    case SYS_execveat:
        return PK_TRAPS_PROGRAM;
    default:
        break;
    }
    enum treatment treatment = treatment_of(call);
    if (treatment == STOPS)
        return PK_TRAPS_SYSTEM_CALL;
    if (treatment == MAPPING && !verifier_thread.holds_pool)
        accesses_forget_code();
    make_at_gate(registers, treatment == INDIRECT ? pages_lend_all()
                                                  : treatment == DIRECT && lend_arguments(call));
    return PK_TRAPS_UNLIMITED;
}

bool system_calls_on_trap(const siginfo_t *info, ucontext_t *context)
{
    greg_t *registers = context->uc_mcontext.gregs;
    if (info->si_code != CODE_DISPATCH)
        return false;
    traps.spent += COST_OF_SIGNAL;
    if (registers[REG_RIP] == (greg_t)gate_after_call) {
        pages_take_back();
        return true;
    }
    /* Any loan is to a call that a handler has interrupted, and that may start again. */
    pages_give_up_lent();
    struct trapped_block *stack = pages_find((uintptr_t)registers[REG_RSP]);
    if (stack)
        pages_give_up(stack, PK_TRAPS_BUDGET);
    struct system_call call = {info->si_syscall,
                               {registers[REG_RDI], registers[REG_RSI], registers[REG_RDX],
                                registers[REG_R10], registers[REG_R8], registers[REG_R9]}};
    enum pk_trap_limit limit =
        info->si_arch == AUDIT_ARCH_X86_64 ? take(&call, context) : PK_TRAPS_SYSTEM_CALL;
    if (limit) {
        traps_stop(limit);
        /* A filter that is set without libc passes no hook. */
        if ((call.number == SYS_seccomp || call.number == SYS_prctl) && !pk_is_sandboxed())
            pk_sandbox_expect(call.number, call.arguments[0], call.arguments[1], call.arguments[2]);
        registers[REG_RIP] -= INSTRUCTION_SIZE;
    }
    return true;
}

#endif
