/* Points a thread at the stub, and takes its calls for attention as a debugger takes signals. */
#include "record/join/borrow.h"

#ifdef __x86_64__

#include "base/proc.h"
#include "base/timestamp.h"
#include "record/join/interrupted.h"
#include "wire/atomic.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#define RUN_PATIENCE (10 * NS_PER_SECOND)
#define OTHERS_PATIENCE (3 * NS_PER_MS)
#define SIGNAL_BIT(number) BIT((number)-1)

enum {
    STACK_SIZE = 256 << 10,
    USER_CODE_64 = 0x33,
    /* For the frame of a signal that comes just as the stub ends. */
    SPARE_STACK = 4096,
};

const char *borrow_obstacle(const struct hold *hold, const struct held *thread)
{
    const struct user_regs_struct *registers = &thread->registers;
    if (thread->state != HELD_STOPPED)
        return "ending";
    if (thread->is_suspended)
        return "stopped";
    if (thread->signal)
        return "taking a signal";
    if (registers->rip >= hold->stub.run && registers->rip < hold->stub.end &&
        registers->rip != hold->stub.transferred)
        return "in the hands of another pikes";
    uint64_t room = image_stack_room(hold->image, registers->rsp, registers->fs_base);
    if (registers->cs != USER_CODE_64 || room < RED_ZONE + sizeof(struct stub_frame) + SPARE_STACK)
        return "on a stack that may have no room";
    return NULL;
}

/*
 * One that the program has no use for, if there is one. It may block a signal to read it from a
 * signalfd. Those who handle SIGURG expect it at any time.
 */
static int choose_signal(const char *status)
{
    uint64_t caught = proc_number(status, "\nSigCgt:", 16);
    uint64_t used = caught | proc_number(status, "\nSigBlk:", 16);
    return used & SIGNAL_BIT(SIGURG) && !(caught & SIGNAL_BIT(SIGWINCH)) ? SIGWINCH : SIGURG;
}

void borrow_init(struct borrowing *borrowing, struct hold *hold, struct held *thread)
{
    AUTO_BUFFER struct buffer text = {0};
    const char *status = proc_read(&text, "/proc/%d/status", thread->tid);
    int signal = choose_signal(status);
    struct user_regs_struct r = thread->registers;
    interrupted_rewind(&r);
    *borrowing = (struct borrowing){
        .hold = hold,
        .thread = thread,
        .address = r.rsp - RED_ZONE - sizeof borrowing->frame,
        .signal = signal,
        .frame = {.last_call = {SYS_tgkill, proc_number(status, "\nNStgid:", 10),
                                proc_number(status, "\nNSpid:", 10), (uint64_t)signal},
                  .r15 = r.r15,
                  .r14 = r.r14,
                  .r13 = r.r13,
                  .r12 = r.r12,
                  .r11 = r.r11,
                  .r10 = r.r10,
                  .r9 = r.r9,
                  .r8 = r.r8,
                  .rbp = r.rbp,
                  .rdi = r.rdi,
                  .rsi = r.rsi,
                  .rdx = r.rdx,
                  .rcx = r.rcx,
                  .rbx = r.rbx,
                  .rax = r.rax,
                  .flags = r.eflags,
                  .pc = r.rip}};
}

struct stub_step *borrow_add(struct borrowing *borrowing, struct stub_step step)
{
    if (step.target >= STUB_FIRST_FUNCTION)
        borrowing->frame.stack_size = STACK_SIZE;
    step.result = -ECANCELED;
    borrowing->frame.steps[borrowing->step_count] = step;
    return &borrowing->frame.steps[borrowing->step_count++];
}

void borrow_add_pause(struct borrowing *borrowing)
{
    const uint64_t *call = borrowing->frame.last_call;
    BORROW_CALL(borrowing, call[0], call[1], call[2], call[3]);
}

uint64_t borrow_address_of(const struct borrowing *borrowing, const void *part)
{
    return borrowing->address + (uint64_t)((const char *)part - (const char *)&borrowing->frame);
}

uint64_t borrow_add_data(struct borrowing *borrowing, const void *data, size_t size)
{
    uint8_t *copy = memcpy(borrowing->frame.data + borrowing->data_size, data, size);
    borrowing->data_size += size + -size % sizeof(uint64_t);
    return borrow_address_of(borrowing, copy);
}

static bool write_frame(const struct borrowing *borrowing)
{
    return image_write(borrowing->hold->image, borrowing->address, &borrowing->frame,
                       sizeof borrowing->frame);
}

static long set_mask(pid_t tid, uint64_t mask)
{
    return ptrace(PTRACE_SETSIGMASK, tid, (void *)sizeof mask, &mask);
}

pk_error *borrow_begin(struct borrowing *borrowing)
{
    /* A fault whose signal is blocked would take the program's handler away. */
    static const uint64_t faults = SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) |
                                   SIGNAL_BIT(SIGFPE) | SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSYS);
    pid_t tid = borrowing->thread->tid;
    uint64_t *mask = &borrowing->frame.signal_mask;
    BORROW_CALL(borrowing, STUB_END, 0);
    struct user_regs_struct registers = borrowing->thread->registers;
    registers.rip = borrowing->hold->stub.run;
    registers.rsp = borrowing->address;
    registers.orig_rax = (uint64_t)-1;
    if (!stub_place(borrowing->hold->image, &borrowing->hold->stub))
        return error_new("the system does not let a debugger change its code");
    if (ptrace(PTRACE_GETSIGMASK, tid, (void *)sizeof *mask, mask) != 0 ||
        !write_frame(borrowing) || ptrace(PTRACE_SETREGS, tid, NULL, &registers) != 0)
        return not_now("one of its threads has ended");
    borrowing->is_under_way = true;
    set_mask(tid, (*mask | ~faults) & ~SIGNAL_BIT(borrowing->signal));
    return NULL;
}

static bool is_call_for_us(const struct borrowing *borrowing, const siginfo_t *stop,
                           struct user_regs_struct *registers)
{
    pid_t tid = borrowing->thread->tid;
    const struct stub *stub = &borrowing->hold->stub;
    siginfo_t signal;
    return stop->si_status == borrowing->signal &&
           ptrace(PTRACE_GETSIGINFO, tid, NULL, &signal) == 0 && signal.si_code == SI_TKILL &&
           ptrace(PTRACE_GETREGS, tid, NULL, registers) == 0 && registers->rip >= stub->run &&
           registers->rip < stub->end && registers->orig_rax == SYS_tgkill;
}

/* A function may be waiting for a lock that one of the other threads has. */
static bool await(struct borrowing *borrowing, int64_t deadline, siginfo_t *stop)
{
    if (!borrowing->frame.stack_size)
        return hold_await(borrowing->thread, deadline, stop);
    if (hold_await(borrowing->thread, clock_now(CLOCK_MONOTONIC) + OTHERS_PATIENCE, stop))
        return true;
    hold_release_all(borrowing->hold, borrowing->thread);
    return hold_await(borrowing->thread, deadline, stop);
}

pk_error *borrow_go_on(struct borrowing *borrowing)
{
    struct held *thread = borrowing->thread;
    int64_t deadline = clock_now(CLOCK_MONOTONIC) + RUN_PATIENCE;
    struct user_regs_struct registers;
    siginfo_t stop = {0};
    write_frame(borrowing);
    do {
        int signal = stop.si_status >> 8 ? 0 : stop.si_status;
        if (signal == borrowing->signal) {
            borrowing->owes_signal = true;
            signal = 0;
        }
        ptrace(PTRACE_CONT, thread->tid, NULL, (void *)(intptr_t)signal);
        if (!await(borrowing, deadline, &stop)) {
            /* It finishes by itself. */
            borrowing->hold->stub.must_stay = true;
            bool has_ended = thread->state == HELD_GONE;
            thread->state = HELD_GONE;
            borrowing->is_under_way = false;
            return has_ended ? not_now("one of its threads has ended")
                             : error_new("its thread did not come back from the loader in time");
        }
        unsigned long child;
        if (stop.si_status >> 8 == PTRACE_EVENT_CLONE &&
            ptrace(PTRACE_GETEVENTMSG, thread->tid, NULL, &child) == 0)
            borrowing->child = (pid_t)child;
    } while (!is_call_for_us(borrowing, &stop, &registers));
    image_read(borrowing->hold->image, borrowing->address, &borrowing->frame,
               sizeof borrowing->frame);
    if (registers.r12)
        return NULL;
    /* From here the kernel treats a pending signal and the interrupted call as at the first stop.
     */
    set_mask(thread->tid, borrowing->frame.signal_mask);
    ptrace(PTRACE_SETREGS, thread->tid, NULL, &thread->registers);
    if (borrowing->owes_signal)
        kill(borrowing->hold->pid, borrowing->signal);
    borrowing->is_under_way = false;
    return NULL;
}

#endif
