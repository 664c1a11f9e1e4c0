/*
 * Tells the recorder of each call that can wake a thread or be woken, where the kernel does not say
 * who wakes whom. A call is told before it is made, so a waker is known before its thread returns.
 */
#include "agent/agent.h"

#include "agent/process/forks.h"
#include "base/macros.h"
#include "runtime/stack_bounds.h"
#include "sources/cpu/events.h"
#include "sources/waits/agent/objects.h"
#include "sources/waits/agent/polls.h"
#include "wire/atomic.h"
#include "wire/syscall.h"

#include <gnu/libc-version.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/un.h>

enum {
    /* No call that leaves the processor and comes back is shorter. */
    BRIEF_CALL_NS = 2000,
    /* A write that wakes a reader takes microseconds, and is not worth a question to the kernel. */
    BRIEF_WRITE_NS = 20 * 1000,
    CLOSE_RANGE = 436,
    EPOLL_PWAIT2 = 441,
    LOCK_PI2 = 13,
};

enum kind {
    NOT_OBSERVED,
    READS,
    WRITES, /* its third argument is the size */
    WRITES_PARTS,
    COPIES, /* it may also wait for what it copies from */
    ACCEPTS,
    CONNECTS,
    USES_FUTEX,
    POLLS,
    SELECTS,
    POLLS_EPOLL,
    WAITS_FOR_CHILD,
    WAITS_FOR_SIGNAL,
    SIGNALS,
    EXITS,
    CHANGES_DESCRIPTORS,
};

static const uint8_t kinds[] = {
    [SYS_read] = READS,
    [SYS_readv] = READS,
    [SYS_recvfrom] = READS,
    [SYS_recvmsg] = READS,
    [SYS_recvmmsg] = READS,
    [SYS_write] = WRITES,
    [SYS_sendto] = WRITES,
    [SYS_writev] = WRITES_PARTS,
    [SYS_sendmsg] = WRITES_PARTS,
    [SYS_sendmmsg] = WRITES_PARTS,
    [SYS_sendfile] = COPIES,
    [SYS_splice] = COPIES,
    [SYS_accept] = ACCEPTS,
    [SYS_accept4] = ACCEPTS,
    [SYS_connect] = CONNECTS,
    [SYS_futex] = USES_FUTEX,
    [SYS_ppoll] = POLLS,
    [SYS_pselect6] = SELECTS,
    [SYS_epoll_pwait] = POLLS_EPOLL,
    [EPOLL_PWAIT2] = POLLS_EPOLL,
    [SYS_wait4] = WAITS_FOR_CHILD,
    [SYS_waitid] = WAITS_FOR_CHILD,
    [SYS_rt_sigtimedwait] = WAITS_FOR_SIGNAL,
    [SYS_kill] = SIGNALS,
    [SYS_tgkill] = SIGNALS,
    [SYS_exit] = EXITS,
    [SYS_exit_group] = EXITS,
    [SYS_close] = CHANGES_DESCRIPTORS,
    [CLOSE_RANGE] = CHANGES_DESCRIPTORS,
    [SYS_dup3] = CHANGES_DESCRIPTORS,
    [SYS_bind] = CHANGES_DESCRIPTORS,
    [SYS_socketpair] = CHANGES_DESCRIPTORS,
    [SYS_eventfd2] = CHANGES_DESCRIPTORS,
    [SYS_signalfd4] = CHANGES_DESCRIPTORS,
    [SYS_epoll_ctl] = CHANGES_DESCRIPTORS,
#ifdef __x86_64__
    [SYS_poll] = POLLS,
    [SYS_select] = SELECTS,
    [SYS_epoll_wait] = POLLS_EPOLL,
    [SYS_dup2] = CHANGES_DESCRIPTORS,
#endif
};

static struct pikes_provider provider = PIKES_PROVIDER_INIT;
static struct pikes_event events[] = {PK_EACH_WAKE_CALL_EVENT(PK_AS_EVENT)};
static uint32_t own_pid;         /* 0 if its threads' ids are not those that the recorder sees */
static uint32_t shared_polls;    /* how often a thread has joined another in one epoll descriptor */
static __thread uint32_t blocks; /* how often the thread had blocked when that was last asked */

static NOINLINE void write_event(enum pk_wake_call_event id, const void *payload, size_t size,
                                 pk_stack stack)
{
    struct pikes_write write;
    for (unsigned char *to = pk_write_begin_stack(&write, &provider, &events[id], size, stack); to;
         to = pikes_write_next(&write))
        memcpy(to, payload, size);
}

static void write_begin(enum pk_wake_role role, uint64_t object, uint64_t amount, pk_stack stack)
{
    struct pk_begun_call begin = {
        .object = object, .amount = (uint32_t)MIN(amount, UINT32_MAX), .role = role};
    write_event(PK_CALL_BEGIN, &begin, sizeof begin, stack);
}

/* Returns whether the call has been told, as do the other functions named begin. */
static bool begin(const struct pk_system_call *call, enum pk_wake_role role, uint64_t object,
                  uint64_t amount)
{
    if (!object && role != PK_ROLE_POLL)
        return false;
    bool can_wake = role != PK_ROLE_POLL && role != PK_ROLE_FUTEX_WAIT;
    write_begin(role, object, amount, can_wake ? pk_stack_capture(call->caller) : PK_STACK_NONE);
    return true;
}

static bool is_readable(long address, size_t size)
{
    return address && size && pk_is_readable((uint64_t)address & -sizeof(uint64_t)) &&
           pk_is_readable(((uint64_t)address + size - 1) & -sizeof(uint64_t));
}

static uint64_t object_at(long address, unsigned size, bool is_datagram)
{
    return size > sizeof(sa_family_t) && size <= sizeof(struct sockaddr_storage) &&
                   is_readable(address, size)
               ? pk_object_at((const struct sockaddr *)address, size, is_datagram)
               : 0;
}

static uint64_t written_object(const struct pk_system_call *call)
{
    const long *arguments = call->arguments;
    const struct pk_endpoint *endpoint =
        pk_endpoint_of((int)arguments[call->number == SYS_splice ? 2 : 0]);
    if (!endpoint->needs_address)
        return endpoint->out;
    if (call->number == SYS_sendto)
        return object_at(arguments[4], (unsigned)arguments[5], true);
    const struct msghdr *message = (const struct msghdr *)arguments[1];
    return call->number == SYS_sendmsg && is_readable(arguments[1], sizeof *message)
               ? object_at((long)message->msg_name, message->msg_namelen, true)
               : 0;
}

static bool is_on_eventfd(const struct pk_system_call *call)
{
    return pk_endpoint_of((int)call->arguments[0])->kind == PK_ENDPOINT_EVENTFD;
}

static uint64_t sent_signal(const struct pk_system_call *call)
{
    const long *arguments = call->arguments;
    return call->number == SYS_kill
               ? pk_signal_object((uint32_t)arguments[0], 0, (uint32_t)arguments[1])
               : pk_signal_object((uint32_t)arguments[0], (uint32_t)arguments[1],
                                  (uint32_t)arguments[2]);
}

static bool begin_connect(const struct pk_system_call *call)
{
    int type = 0;
    socklen_t size = sizeof type;
    PK_SYSCALL(SYS_getsockopt, call->arguments[0], SOL_SOCKET, SO_TYPE, &type, &size);
    return type != SOCK_DGRAM &&
           begin(call, PK_ROLE_WRITE,
                 object_at(call->arguments[1], (unsigned)call->arguments[2], false), 1);
}

static bool is_futex_wait(const struct pk_system_call *call)
{
    int operation = (int)call->arguments[1] & FUTEX_CMD_MASK;
    return operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET ||
           operation == FUTEX_LOCK_PI || operation == LOCK_PI2;
}

/* Processes that share a futex are taken to have it at one address, as after a fork. */
static bool begin_futex(const struct pk_system_call *call)
{
    int operation = (int)call->arguments[1] & FUTEX_CMD_MASK;
    uint64_t object = pk_object(PK_OBJECT_FUTEX, (uint64_t)call->arguments[0],
                                call->arguments[1] & FUTEX_PRIVATE_FLAG ? own_pid : 0);
    if (is_futex_wait(call))
        return begin(call, PK_ROLE_FUTEX_WAIT, object, 0);
    if (operation == FUTEX_UNLOCK_PI)
        return begin(call, PK_ROLE_FUTEX_WAKE, object, 1);
    return (operation == FUTEX_WAKE || operation == FUTEX_WAKE_BITSET) &&
           begin(call, PK_ROLE_FUTEX_WAKE, object, MAX((uint32_t)call->arguments[2], 1));
}

/*
 * The futex of pthread_join is in the thread's descriptor, and is not private. Before glibc 2.43 it
 * holds the thread's id. Since then only its page tells the thread.
 */
static uint64_t thread_object(uint32_t tid, uintptr_t in_descriptor)
{
    bool holds_id = strverscmp(gnu_get_libc_version(), "2.43") < 0;
    return pk_object(PK_OBJECT_THREAD, own_pid, holds_id ? tid : in_descriptor / 4096);
}

static void begin_exit(const struct pk_system_call *call)
{
    if (call->number == SYS_exit_group)
        begin(call, PK_ROLE_PROCESS_EXIT, pk_object(PK_OBJECT_PROCESS, own_pid, 0), 1);
    else
        begin(call, PK_ROLE_THREAD_EXIT,
              thread_object((uint32_t)PK_SYSCALL(SYS_gettid), (uintptr_t)pthread_self()), 1);
}

static void forget_closed(const struct pk_system_call *call)
{
    unsigned first = (unsigned)call->arguments[0], second = (unsigned)call->arguments[1];
    bool is_duplicate = call->number == SYS_dup3;
#ifdef SYS_dup2
    is_duplicate |= call->number == SYS_dup2;
#endif
    if (call->number == SYS_close)
        pk_endpoints_forget(first, first);
    else if (call->number == CLOSE_RANGE)
        pk_endpoints_forget(first, second);
    else if (is_duplicate && first != second)
        pk_endpoints_forget(second, second);
}

static void count_poller(int fd, int change)
{
    struct pk_endpoint *entry = pk_endpoint_entry(fd);
    if (!entry || ADD(&entry->pollers, (uint16_t)change) > (change > 0))
        ADD(&shared_polls, 1);
}

static bool begin_any(const struct pk_system_call *call, enum kind kind)
{
    const long *arguments = call->arguments;
    switch (kind) {
    case READS:
    case ACCEPTS:
        return begin(call, PK_ROLE_READ, pk_endpoint_of((int)arguments[0])->in, PK_UNCOUNTED);
    case WRITES:
    case WRITES_PARTS:
    case COPIES:
        return begin(call, PK_ROLE_WRITE, written_object(call),
                     kind == WRITES && !is_on_eventfd(call) ? (uint64_t)arguments[2]
                                                            : PK_UNCOUNTED);
    case CONNECTS:
        return begin_connect(call);
    case USES_FUTEX:
        return begin_futex(call);
    case SIGNALS:
        return begin(call, PK_ROLE_WRITE, sent_signal(call), 1);
    case EXITS:
        begin_exit(call);
        return false;
    case CHANGES_DESCRIPTORS:
        forget_closed(call);
        return false;
    default:
        return begin(call, PK_ROLE_POLL, 0, 0);
    }
}

static enum kind kind_of(const struct pk_system_call *call)
{
    bool is_on = own_pid && !call->may_be_vfork_child && pikes_gate_open(&provider, 0, 0);
    return is_on ? kinds[(unsigned)call->number] : NOT_OBSERVED;
}

/* What `before` gives `after`, if the call has been told. */
union begun {
    uint64_t bits;
    struct {
        uint64_t time : 47; /* the low bits */
        uint64_t shared_polls : 16;
        uint64_t is_told : 1;
    };
};

static uint64_t before(const struct pk_system_call *call)
{
    enum kind kind = kind_of(call);
    if (!kind || !begin_any(call, kind))
        return 0;
    union begun begun = {.is_told = true};
    begun.shared_polls = (uint16_t)LOAD_RELAXED(&shared_polls);
    if (kind == POLLS_EPOLL)
        count_poller((int)call->arguments[0], 1);
    begun.time = (uint64_t)pk_boot_time() & (BIT(47) - 1);
    return begun.bits;
}

static void note_new_descriptors(const struct pk_system_call *call)
{
    static uint32_t eventfds;
    const long *arguments = call->arguments;
    struct pk_endpoint *entry;
    uint64_t object, signals;
    switch (call->number) {
    case SYS_bind:
    case SYS_connect:
        if ((entry = pk_endpoint_entry((int)arguments[0])))
            entry->is_known = entry->needs_address = false;
        break;
#ifdef SYS_dup2
    case SYS_dup2:
#endif
    case SYS_dup3:
        /* Another thread may have used the old one since it was forgotten. */
        forget_closed(call);
        break;
    case SYS_socketpair:
        pk_endpoints_pair(((const int *)arguments[3])[0], ((const int *)arguments[3])[1]);
        break;
    case SYS_eventfd2:
        object = pk_object(PK_OBJECT_EVENTFD, own_pid, ADD(&eventfds, 1));
        pk_endpoint_set((int)call->result, PK_ENDPOINT_EVENTFD, object, object);
        break;
    case SYS_signalfd4:
        signals = load_u64((const void *)arguments[1]);
        object = __builtin_popcountll(signals) == 1
                     ? pk_signal_object(own_pid, 0, (uint32_t)__builtin_ctzll(signals) + 1)
                     : 0;
        pk_endpoint_set((int)call->result, PK_ENDPOINT_SIGNALFD, object, 0);
        break;
    case SYS_epoll_ctl:
        if ((int)arguments[1] != EPOLL_CTL_DEL)
            pk_endpoint_watch((int)arguments[2], (int)arguments[0],
                              ((const struct epoll_event *)arguments[3])->data.u64,
                              ((const struct epoll_event *)arguments[3])->events & EPOLLET);
        break;
    default:
        break;
    }
}

/* It may also be true if an earlier call did. */
static NOINLINE bool has_blocked(void)
{
    struct rusage usage = {0};
    uint32_t earlier = blocks;
    if (PK_SYSCALL(SYS_getrusage, RUSAGE_THREAD, &usage) != 0)
        return true;
    blocks = (uint32_t)usage.ru_nvcsw;
    return blocks != earlier;
}

/* The bytes or the count that it moved, or the threads that it woke, or else 1 if it got what it
 * was for. */
static uint32_t amount_of(const struct pk_system_call *call, enum kind kind)
{
    if (call->result < 0)
        return kind == CONNECTS && call->result == -EINPROGRESS;
    if ((call->number == SYS_read || call->number == SYS_write) &&
        call->result == sizeof(uint64_t) && is_on_eventfd(call))
        return (uint32_t)MIN(load_u64((const void *)call->arguments[1]), PK_UNCOUNTED);
    if (call->number == SYS_sendmmsg || call->number == SYS_recvmmsg) {
        uint32_t bytes = 0;
        for (long i = 0; i < call->result; i++)
            bytes += ((const struct mmsghdr *)call->arguments[1])[i].msg_len;
        return bytes;
    }
    bool counts = kind == READS || kind == WRITES || kind == WRITES_PARTS || kind == COPIES ||
                  kind == POLLS || kind == SELECTS || kind == POLLS_EPOLL ||
                  (kind == USES_FUTEX && !is_futex_wait(call) &&
                   ((int)call->arguments[1] & FUTEX_CMD_MASK) != FUTEX_UNLOCK_PI);
    return counts ? (uint32_t)MIN(call->result, INT32_MAX) : 1;
}

static bool only_peeks(const struct pk_system_call *call)
{
    if (call->number == SYS_recvmsg)
        return call->arguments[2] & MSG_PEEK;
    return (call->number == SYS_recvfrom || call->number == SYS_recvmmsg) &&
           call->arguments[3] & MSG_PEEK;
}

static uint64_t awaited_object(const struct pk_system_call *call, enum kind kind)
{
    const siginfo_t *child = (const siginfo_t *)call->arguments[2];
    if (call->number == SYS_wait4)
        return pk_object(PK_OBJECT_PROCESS, (uint64_t)call->result, 0);
    if (call->number == SYS_waitid && child)
        return pk_object(PK_OBJECT_PROCESS, (uint64_t)child->si_pid, 0);
    if (kind == USES_FUTEX && !(call->arguments[1] & FUTEX_PRIVATE_FLAG))
        return thread_object((uint32_t)call->arguments[2], (uintptr_t)call->arguments[0]);
    return 0;
}

static NOINLINE void write_end_of_wait(const struct pk_system_call *call, enum kind kind,
                                       struct pk_ended_call end, int64_t returned)
{
    struct pk_ready_list ready = {0};
    uint64_t awaited = awaited_object(call, kind);
    if (awaited)
        ready.items[ready.count++] =
            (struct pk_ready_object){.object = awaited, .left = PK_UNCOUNTED, .role = PK_ROLE_READ};
    else if (kind == READS || kind == ACCEPTS)
        pk_ready_after_read(call, &ready);
    else if (kind == WRITES || kind == WRITES_PARTS)
        pk_ready_after_write(call, &ready);
    else if (kind == WAITS_FOR_SIGNAL)
        pk_ready_after_signal(call, &ready);
    else if (kind == POLLS)
        pk_ready_after_poll(call, &ready);
    else if (kind == SELECTS)
        pk_ready_after_select(call, &ready);
    else if (kind == POLLS_EPOLL)
        pk_ready_after_epoll(call, &ready);
    size_t size = ready.count * sizeof *ready.items;
    end.ago_ns = (uint32_t)MIN(pk_boot_time() - returned, UINT32_MAX);
    struct pikes_write write;
    for (unsigned char *to =
             pikes_write_begin(&write, &provider, &events[PK_CALL_END], sizeof end + size);
         to; to = pikes_write_next(&write)) {
        memcpy(to, &end, sizeof end);
        memcpy(to + sizeof end, ready.items, size);
    }
}

static void after(const struct pk_system_call *call, uint64_t from_before)
{
    enum kind kind = kind_of(call);
    union begun begun = {from_before};
    if (kind == CONNECTS || (kind == CHANGES_DESCRIPTORS && call->result >= 0))
        note_new_descriptors(call);
    if (!kind || !begun.is_told)
        return;
    struct pk_ended_call end = {.amount = amount_of(call, kind)};
    bool may_have_waker =
        kind != COPIES && kind != SIGNALS && (kind != USES_FUTEX || is_futex_wait(call));
    if (kind == POLLS_EPOLL) {
        count_poller((int)call->arguments[0], -1);
        /* A thread may then return with the event that woke another. */
        may_have_waker = begun.shared_polls == (uint16_t)LOAD_RELAXED(&shared_polls);
    }
    uint64_t least = kind == WRITES || kind == WRITES_PARTS ? BRIEF_WRITE_NS : BRIEF_CALL_NS;
    int64_t returned = may_have_waker && end.amount ? pk_boot_time() : 0;
    end.has_blocked =
        returned && (((uint64_t)returned - begun.time) & (BIT(47) - 1)) >= least && has_blocked();
    if (only_peeks(call))
        end.amount = 0;
    if (end.has_blocked)
        write_end_of_wait(call, kind, end, returned);
    else
        write_event(PK_CALL_END, &end, sizeof end, PK_STACK_NONE);
}

/* The first process of a pid namespace has no parent in it. */
static void after_fork(void)
{
    own_pid = own_pid && PK_SYSCALL(SYS_getppid) ? (uint32_t)PK_SYSCALL(SYS_getpid) : 0;
}

static void start(void)
{
    static short numbers[COUNT_OF(kinds) + 1];
    static const struct pk_syscall_observer observer = {
        .numbers = numbers, .before = before, .after = after};
    struct stat space = {0};
    own_pid = 0;
    uint64_t recorders = strtoull(secure_getenv(PK_WAKES_VARIABLE) ?: "", NULL, 10);
    if (recorders && pk_stat("/proc/self/ns/pid", &space) == 0 && space.st_ino != recorders)
        return;
    struct pikes_provider_options options = {sizeof options, PK_CPU_PROVIDER};
    if (pikes_register(&provider, &options) != 0)
        return;
    /* Descriptors have come and gone since the last join. */
    pk_endpoints_forget(0, UINT32_MAX);
    bool only_futexes = secure_getenv(PK_RARE_CALLS_VARIABLE);
    size_t count = 0;
    for (size_t number = 0; number < COUNT_OF(kinds); number++) {
        if (only_futexes ? kinds[number] == USES_FUTEX : kinds[number] != NOT_OBSERVED)
            numbers[count++] = (short)number;
    }
    numbers[count] = -1;
    own_pid = (uint32_t)PK_SYSCALL(SYS_getpid);
    pk_on_every_fork(NULL, after_fork);
    pk_syscalls_observe(&observer);
}

static void before_death(int signal, const ucontext_t *context)
{
    (void)signal;
    if (own_pid && pikes_gate_open(&provider, 0, 0))
        write_begin(PK_ROLE_PROCESS_EXIT, pk_object(PK_OBJECT_PROCESS, own_pid, 0), 1,
                    pk_stack_capture_context(context));
}

static void leave(void)
{
    pikes_unregister(&provider);
}

PK_AGENT(wakes) = {.leave = leave, .name = "wakes", .start = start, .before_death = before_death};
