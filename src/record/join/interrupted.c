/*
 * The kernel makes most calls again after a stop, with the time that is left. The rest are mended
 * here: a few fail with EINTR, and a transfer that is under way returns what it has done so far.
 */
#include "record/join/interrupted.h"

#ifdef __x86_64__

#include "base/proc.h"
#include "base/text.h"
#include "base/timestamp.h"

#include <errno.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/xattr.h>

/* The kernel's own results, which no program sees. */
enum {
    RESTART_SYS = -512,
    RESTART_UNLESS_HANDLED = -514,
    RESTART_BY_BLOCK = -516,
};

enum {
    SYSCALL_SIZE = 2,
    PROCESSOR_FIELD = 39,
};

bool interrupted_is_blocked(const struct user_regs_struct *registers)
{
    int64_t result = (int64_t)registers->rax;
    return (int64_t)registers->orig_rax >= 0 && result <= RESTART_SYS && result >= RESTART_BY_BLOCK;
}

void interrupted_rewind(struct user_regs_struct *registers)
{
    if (!interrupted_is_blocked(registers))
        return;
    bool has_deadline = (int64_t)registers->rax == RESTART_BY_BLOCK;
    registers->rax = has_deadline ? SYS_restart_syscall : registers->orig_rax;
    registers->rip -= SYSCALL_SIZE;
}

/* ---- Timeouts ---- */

static bool is_epoll_wait(uint64_t number)
{
    return number == SYS_epoll_wait || number == SYS_epoll_pwait;
}

static bool is_in_timed_epoll_wait(struct buffer *text, pid_t tid)
{
    char *at;
    if (!is_epoll_wait(strtoull(proc_read(text, "/proc/%d/syscall", tid), &at, 10)))
        return false;
    for (int argument = 1; argument < 4; argument++)
        strtoull(at, &at, 16);
    return (int)strtoull(at, NULL, 16) > 0;
}

/* When it last ran, on its processor's own clock; or 0. */
static int64_t last_run(const char *schedule)
{
    const char *line = strstr(schedule, "se.exec_start"), *value = line ? strchr(line, ':') : NULL;
    if (!value)
        return 0;
    char *rest;
    int64_t milliseconds = strtoll(value + 1, &rest, 10);
    return milliseconds * NS_PER_MS + (*rest == '.' ? strtoll(rest + 1, NULL, 10) : 0);
}

static uint64_t switches_of(const char *schedule)
{
    return proc_number(schedule, "\nnr_voluntary_switches", 10);
}

/* That clock leaves out interrupts and stolen time, so it can be read only on the processor. */
static int64_t find_clock_offset(struct buffer *text, size_t processor)
{
    cpu_set_t before, only;
    CPU_ZERO(&only);
    CPU_SET(processor, &only);
    if (sched_getaffinity(0, sizeof before, &before) || sched_setaffinity(0, sizeof only, &only))
        return 0;
    /* Asking for our own time brings the scheduler's figures up to date. */
    clock_now(CLOCK_THREAD_CPUTIME_ID);
    int64_t there = last_run(proc_read(text, "/proc/thread-self/sched"));
    int64_t now = clock_now(CLOCK_MONOTONIC);
    sched_setaffinity(0, sizeof before, &before);
    return there ? now - there : 0;
}

void interrupted_prepare(struct hold *hold)
{
    AUTO_BUFFER struct buffer text = {0};
    int64_t offsets[CPU_SETSIZE] = {0};
    for (size_t i = 0; i < hold->threads.count; i++) {
        struct held *thread = hold->threads.items[i];
        pid_t tid = thread->tid;
        if (!is_in_timed_epoll_wait(&text, tid))
            continue;
        const char *schedule = proc_read(&text, "/proc/%d/sched", tid);
        int64_t since = last_run(schedule);
        thread->switches = switches_of(schedule);
        const char *facts = proc_read(&text, "/proc/%d/task/%d/stat", tid, tid);
        size_t processor = strtoul(proc_stat_field(facts, PROCESSOR_FIELD), NULL, 10) % CPU_SETSIZE;
        if (since && !offsets[processor])
            offsets[processor] = find_clock_offset(&text, processor);
        thread->asleep_since = since && offsets[processor] ? since + offsets[processor] : 0;
    }
}

/* The kernel keeps the argument's register, so it is changed only where it is known to be dead. */
static void shorten_timeout(const struct hold *hold, struct held *thread)
{
    struct user_regs_struct *registers = &thread->registers;
    const struct remote_module *module = image_module_at(hold->image, registers->rip);
    int timeout = (int)registers->r10;
    if (!thread->asleep_since || !is_epoll_wait(registers->orig_rax) || timeout <= 0 || !module ||
        (module != hold->image->libc && !module->join_state))
        return;
    /* Only the stop itself has come since, so it is the same wait. */
    AUTO_BUFFER struct buffer text = {0};
    if (switches_of(proc_read(&text, "/proc/%d/sched", thread->tid)) > thread->switches + 1)
        return;
    int64_t slept = (clock_now(CLOCK_MONOTONIC) - thread->asleep_since) / NS_PER_MS;
    registers->r10 = (uint64_t)(timeout - MIN(MAX(slept, 0), timeout));
}

/* ---- Transfers ---- */

/* What is put on the thread's stack for the rest of its transfer. */
struct remainder {
    struct stub_transfer transfer;
    struct msghdr message;
    struct iovec parts[IOV_MAX];
};

/* Only such a call ends early for a stop, and only there does the rest belong to the same data. */
static bool is_stream(pid_t tid, int fd, bool is_receiving)
{
    char path[64], protocol[32] = "";
    struct stat facts;
    snprintf(path, sizeof path, "/proc/%d/fd/%d", tid, fd);
    if (!is_receiving)
        return stat(path, &facts) == 0 && !S_ISREG(facts.st_mode) && !S_ISBLK(facts.st_mode) &&
               (facts.st_mode & S_IFMT);
    getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1);
    return starts_with(protocol, "TCP") || strcmp(protocol, "UNIX-STREAM") == 0;
}

/* Returns how many parts are left after `done` bytes. */
static size_t read_parts_left(const struct process_image *image, uint64_t address, size_t count,
                              uint64_t done, struct iovec parts[IOV_MAX])
{
    if (count > IOV_MAX || !image_read(image, address, parts, count * sizeof *parts))
        return 0;
    size_t first = 0;
    while (first < count && done >= parts[first].iov_len)
        done -= parts[first++].iov_len;
    if (first < count)
        parts[first] =
            (struct iovec){(char *)parts[first].iov_base + done, parts[first].iov_len - done};
    memmove(parts, parts + first, (count - first) * sizeof *parts);
    return count - first;
}

static bool finish_transfer(struct hold *hold, struct held *thread)
{
    struct user_regs_struct *registers = &thread->registers;
    uint64_t number = registers->orig_rax, done = registers->rax;
    bool is_receiving = number == SYS_recvfrom &&
                        (registers->r10 & (MSG_WAITALL | MSG_PEEK | MSG_DONTWAIT)) == MSG_WAITALL;
    bool is_plain = number == SYS_write || number == SYS_sendto || is_receiving;
    struct remainder rest = {
        {done, registers->rsi, registers->rdx, registers->rip, registers->rsp},
        {.msg_iov = (struct iovec *)registers->rsi, .msg_iovlen = registers->rdx}};
    size_t parts = 0;
    if (number == SYS_writev ||
        (number == SYS_sendmsg &&
         image_read(hold->image, registers->rsi, &rest.message, sizeof rest.message)))
        parts = read_parts_left(hold->image, (uintptr_t)rest.message.msg_iov,
                                rest.message.msg_iovlen, done, rest.parts);
    size_t size = offsetof(struct remainder, parts) + parts * sizeof *rest.parts;
    uint64_t sp = (registers->rsp - RED_ZONE - size) & -(uint64_t)sizeof sp;
    uint64_t parts_at = sp + offsetof(struct remainder, parts);
    rest.message = (struct msghdr){.msg_iov = (struct iovec *)parts_at, .msg_iovlen = parts};
    if (!(is_plain ? done < registers->rdx : parts) ||
        !is_stream(thread->tid, (int)registers->rdi, is_receiving) ||
        image_stack_room(hold->image, registers->rsp, registers->fs_base) < registers->rsp - sp ||
        !stub_place(hold->image, &hold->stub) || !image_write(hold->image, sp, &rest, size))
        return false;
    hold->stub.must_stay = true;
    if (is_plain) {
        registers->rsi += done;
        registers->rdx -= done;
    } else if (number == SYS_writev) {
        registers->rsi = parts_at;
        registers->rdx = parts;
    } else {
        registers->rsi = sp + offsetof(struct remainder, message);
    }
    registers->rsp = sp;
    registers->rip = hold->stub.transferred;
    registers->rax = (uint64_t)RESTART_UNLESS_HANDLED;
    return true;
}

struct user_regs_struct interrupted_own_registers(const struct hold *hold,
                                                  const struct held *thread)
{
    struct user_regs_struct registers = thread->registers;
    struct stub_transfer transfer;
    while (registers.rip == hold->stub.transferred &&
           image_read(hold->image, registers.rsp, &transfer, sizeof transfer) &&
           transfer.sp > registers.rsp) {
        registers.rip = transfer.pc;
        registers.rsp = transfer.sp;
    }
    return registers;
}

/* A signal's handler still ends each of these calls, as it would have done without the stop. */
bool interrupted_mend(struct hold *hold, struct held *thread)
{
    struct user_regs_struct *registers = &thread->registers;
    int64_t result = (int64_t)registers->rax;
    if ((int64_t)registers->orig_rax < 0 || thread->is_suspended)
        return false;
    if (result > 0)
        return finish_transfer(hold, thread);
    bool would_fail = result == -EINTR && registers->orig_rax != SYS_close;
    if (!would_fail && !(result == RESTART_BY_BLOCK && hold->filters.forbid_restart))
        return false;
    registers->rax = (uint64_t)RESTART_UNLESS_HANDLED;
    shorten_timeout(hold, thread);
    return true;
}

#endif
