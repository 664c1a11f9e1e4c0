/* The functions themselves are patched, so that libc's own calls, such as stdio's, are seen too. */
#include "sources/cpu/agent/calls.h"

#include "agent/agent.h"
#include "agent/patch/detour.h"
#include "agent/process/children.h"
#include "base/macros.h"
#include "runtime/stack_tree.h"
#include "unwind/machine.h"
#include "wire/atomic.h"

/* Each takes up to six integers or pointers. Of names for one function, only one is listed. */
/* clang-format off */
#define EACH_FUNCTION(X)                                                                           \
    X(read) X(write) X(readv) X(writev) X(pread64) X(pwrite64) X(preadv) X(pwritev) X(preadv2)     \
    X(pwritev2) X(sendfile) X(splice) X(copy_file_range) X(getrandom) X(ioctl) X(fcntl) X(flock)   \
    X(open) X(openat) X(close) X(lseek) X(stat) X(lstat) X(fstat) X(fstatat) X(statx) X(access)    \
    X(getdents64) X(readlink) X(unlink) X(unlinkat) X(rename) X(mkdir) X(rmdir) X(ftruncate)       \
    X(fallocate) X(fsync) X(fdatasync) X(sync) X(syncfs) X(sync_file_range) X(msync)               \
    X(mmap) X(munmap) X(mremap) X(mprotect) X(madvise) X(brk)                                      \
    X(socket) X(accept) X(accept4) X(connect) X(shutdown) X(send) X(sendto) X(sendmsg) X(sendmmsg) \
    X(recv) X(recvfrom) X(recvmsg) X(recvmmsg)                                                     \
    X(poll) X(ppoll) X(select) X(pselect) X(epoll_wait) X(epoll_pwait) X(epoll_pwait2) X(epoll_ctl)\
    X(clock_nanosleep) X(pause) X(sigsuspend) X(sigtimedwait) X(sched_yield) X(waitpid) X(wait)    \
    X(getpid) X(getppid) X(getuid) X(getrusage) X(msgrcv) X(msgsnd) X(semtimedop)                  \
    X(mq_timedreceive) X(mq_timedsend)                                                             \
    X(pthread_cond_wait) X(pthread_cond_timedwait) X(pthread_cond_clockwait)                       \
    X(pthread_cond_signal) X(pthread_cond_broadcast) X(pthread_mutex_timedlock)                    \
    X(pthread_mutex_clocklock) X(pthread_rwlock_rdlock) X(pthread_rwlock_wrlock)                   \
    X(pthread_barrier_wait) X(pthread_join) X(pthread_timedjoin_np) X(sem_wait) X(sem_timedwait)   \
    X(sem_clockwait) X(sem_post) X(__lll_lock_wait_private) X(wait4) X(waitid) X(fork) X(pipe)     \
    X(dup) X(creat) X(uname) X(sysinfo) X(times) X(statfs) X(setsockopt) X(posix_fadvise)          \
    X(__open_nocancel) X(__read_nocancel) X(__write_nocancel) X(__close_nocancel)
/* clang-format on */

/* The calls of syscall() that are timed. Others may need the stack as their caller left it. */
static const short timed_numbers[] = {
    SYS_futex,        SYS_read,
    SYS_write,        SYS_pread64,
    SYS_pwrite64,     SYS_openat,
    SYS_close,        SYS_ioctl,
    SYS_fsync,        SYS_fdatasync,
    SYS_getdents64,   SYS_getrandom,
    SYS_nanosleep,    SYS_clock_nanosleep,
    SYS_ppoll,        SYS_epoll_pwait,
    SYS_sched_yield,  SYS_getpid,
    SYS_getppid,      SYS_gettid,
    SYS_getuid,       SYS_io_submit,
    SYS_io_getevents, 426 /* io_uring_enter, on every processor */,
};

#define PARAMETERS long a, long b, long c, long d, long e, long f
#define ARGUMENTS a, b, c, d, e, f

struct timed_function {
    long (*original)(PARAMETERS);
    uintptr_t address;
};

static struct pk_call_observer observer;
/* libc's own, since a program may bring another that shows a false time. */
static int (*read_clock)(clockid_t clock, struct timespec *out);
static __thread struct {
    bool is_observing;
    int64_t told_until;
    struct pk_timed_call open; /* unless the observer keeps it */
} thread;

int64_t pk_calls_now(void)
{
    struct timespec now = {0};
    read_clock(CLOCK_BOOTTIME, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

pk_stack pk_unknown_stack(void)
{
    struct pk_frame room[1];
    uint64_t hash[1];
    return pk_stack_intern(room, 0, true, hash);
}

bool pk_timed_call_holds(const struct pk_timed_call *call, pk_stack stack)
{
    for (stack = pk_stack_read(stack).caller; call->start && stack;) {
        struct pk_stack_node node = pk_stack_read(stack);
        if (!node.is_return || node.address == (call->back & PK_ADDRESS_BITS))
            return node.is_return;
        stack = node.caller;
    }
    return false;
}

pk_stack pk_timed_call_stack(const struct pk_timed_call *call)
{
    pk_stack callers = pk_stack_read(pk_stack_capture(call->hook)).caller;
    return callers && pk_stack_read(callers).address == (call->back & PK_ADDRESS_BITS)
               ? pk_stack_push(callers, call->function)
               : pk_unknown_stack();
}

static struct pk_timed_call *open_call(void)
{
    return (observer.open_call ? observer.open_call() : NULL) ?: &thread.open;
}

/* Calls within the call, as from a signal's handler, have been told already. */
static void tell(struct pk_timed_call *call)
{
    int saved_errno = errno;
    int64_t now = pk_calls_now();
    thread.is_observing = true;
    call->start = MAX(call->start, thread.told_until);
    observer.ended(call, thread.told_until = now);
    STORE_RELAXED(&open_call()->start, 0);
    thread.is_observing = false;
    errno = saved_errno;
}

/* A call that is still open has been interrupted, if it is on the stack, or else left by a jump. */
static NOINLINE void tell_outer(struct pk_timed_call *outer, const struct pk_timed_call *inner)
{
    thread.is_observing = true;
    pk_stack stack = pk_stack_read(pk_stack_read(pk_stack_capture(inner->hook)).caller).caller;
    while (stack && pk_stack_read(stack).address != (outer->back & PK_ADDRESS_BITS))
        stack = pk_stack_read(stack).caller;
    thread.is_observing = false;
    if (stack)
        tell(outer);
}

/* Apart from the hook, which so needs no frame pointer: the recorder's view of it would lack that.
 */
static NOINLINE void begin(struct pk_timed_call *call)
{
    if (thread.is_observing || pk_busy || pk_are_agents_quiet)
        return;
    struct pk_timed_call *open = open_call();
    call->hook = PK_CALLER;
    call->start = pk_calls_now();
    if (open->start && call->start - open->start >= PK_BRIEF_CALL_NS)
        tell_outer(open, call);
    *open = *call;
}

static NOINLINE void end(struct pk_timed_call *call)
{
    if (call->start && !pk_are_agents_quiet)
        tell(call);
}

static inline __attribute__((always_inline)) long time_call(const struct timed_function *function,
                                                            PARAMETERS)
{
    struct pk_timed_call call = {.function = function->address,
                                 .back = (uintptr_t)__builtin_return_address(0)};
    begin(&call);
    long result = function->original(ARGUMENTS);
    end(&call);
    return result;
}

#define DEFINE_HOOK(name)                              \
    static struct timed_function function_##name;      \
    static NOINLINE long pk_timed_##name(PARAMETERS)   \
    {                                                  \
        return time_call(&function_##name, ARGUMENTS); \
    }
EACH_FUNCTION(DEFINE_HOOK)
DEFINE_HOOK(pthread_mutex_lock)
DEFINE_HOOK(pthread_mutex_unlock)
DEFINE_HOOK(clock_gettime)

static uintptr_t syscall_address;
static struct pk_extent own_code;

static long pk_timed_syscall(long number, PARAMETERS)
{
    struct pk_timed_call call = {.function = syscall_address,
                                 .back = (uintptr_t)__builtin_return_address(0)};
    if (!pk_extent_holds(&own_code, (const void *)call.back))
        begin(&call);
    long result = ((long (*)(long, PARAMETERS))pk_libc_syscall)(number, ARGUMENTS);
    end(&call);
    return result;
}

/* A mutex starts with its futex, which is 0 if it is free and over 1 if it may have waiters. */
static long lock_mutex(PARAMETERS)
{
    return LOAD_RELAXED((const int *)a) ? pk_timed_pthread_mutex_lock(ARGUMENTS)
                                        : function_pthread_mutex_lock.original(ARGUMENTS);
}

static long unlock_mutex(PARAMETERS)
{
    return LOAD_RELAXED((const unsigned *)a) > 1
               ? pk_timed_pthread_mutex_unlock(ARGUMENTS)
               : function_pthread_mutex_unlock.original(ARGUMENTS);
}

/* Only CPU clocks need the kernel. */
static long get_time(PARAMETERS)
{
    clockid_t clock = (clockid_t)a;
    return clock < 0 || clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID
               ? pk_timed_clock_gettime(ARGUMENTS)
               : function_clock_gettime.original(ARGUMENTS);
}

static void patch(const struct link_map *libc, const char *name, long (*hook)(PARAMETERS),
                  struct timed_function *function)
{
    function->address = (uintptr_t)pk_function_find(libc, name).start;
    struct pk_detour detour = {
        .name = name, .hook = (void *)hook, .original = (void **)&function->original};
    pk_detours_install(libc, &detour, 1);
}

bool pk_calls_start(const struct pk_call_observer *chosen)
{
    const struct link_map *libc = pk_libc();
    if (!(read_clock = (void *)pk_function_find(libc, "clock_gettime").start))
        return false;
    observer = *chosen;
#define PATCH(name) patch(libc, #name, pk_timed_##name, &function_##name);
    EACH_FUNCTION(PATCH)
    patch(libc, "pthread_mutex_lock", lock_mutex, &function_pthread_mutex_lock);
    patch(libc, "pthread_mutex_unlock", unlock_mutex, &function_pthread_mutex_unlock);
    patch(libc, "clock_gettime", get_time, &function_clock_gettime);
    if (function_clock_gettime.original)
        read_clock = (void *)function_clock_gettime.original;
    syscall_address = (uintptr_t)pk_function_find(libc, "syscall").start;
    own_code = pk_extent_of(&own_code);
    pk_timed_syscall_hook = (void *)pk_timed_syscall;
    for (size_t i = 0; i < COUNT_OF(timed_numbers); i++)
        pk_is_timed_syscall[timed_numbers[i]] = true;
    return true;
}
