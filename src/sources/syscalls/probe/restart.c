/* Restarts interrupted calls on x86-64, which alone decides on that after a tracer's stop. */
#include "sources/syscalls/probe/restart.h"

#ifdef __x86_64__

#include "base/macros.h"
#include "base/timestamp.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>

enum {
    /* The kernel makes it EINTR if a handler runs, and else repeats the call. */
    ERESTARTNOHAND = 514,
    TIMEOUT_ARGUMENT = 3,
};

#define SET_REGISTER(tid, name, value) \
    ptrace(PTRACE_POKEUSER, tid, offsetof(struct user_regs_struct, name), (long)(value))

void restart_stopped_for_signal(struct restart *restart, uint32_t tid, int signal)
{
    /* These interrupt such a call without a tracer too. */
    if (signal >= SIGCONT && signal <= SIGTTOU)
        return;
    struct stop stop;
    /* A descriptor is gone even if its close was interrupted. */
    if (stop_read(tid, &stop) && stop.result == -EINTR && stop.number >= 0 &&
        stop.number != SYS_close)
        restart->is_due = SET_REGISTER(tid, rax, -ERESTARTNOHAND) == 0;
}

void restart_stopped_in_call(struct restart *restart, uint32_t tid, bool is_start,
                             const struct stop *stop, int64_t now)
{
    if (!is_start) {
        if (restart->is_shortened)
            SET_REGISTER(tid, r10, restart->timeout);
        restart->is_shortened = false;
        return;
    }
    uint64_t sp = stop->registers.value[PK_SP], timeout = stop->arguments[TIMEOUT_ARGUMENT];
    if (!restart->is_due || sp != restart->sp) {
        *restart = (struct restart){.sp = sp, .start = now};
        return;
    }
    restart->is_due = false;
    if ((stop->number == SYS_epoll_wait || stop->number == SYS_epoll_pwait) && (int)timeout > 0) {
        int64_t left = (int)timeout - (now - restart->start) / NS_PER_MS;
        restart->timeout = timeout;
        restart->is_shortened = SET_REGISTER(tid, r10, MAX(left, 0)) == 0;
    }
}

#else

void restart_stopped_for_signal(struct restart *restart, uint32_t tid, int signal)
{
    (void)restart, (void)tid, (void)signal;
}

void restart_stopped_in_call(struct restart *restart, uint32_t tid, bool is_start,
                             const struct stop *stop, int64_t now)
{
    (void)restart, (void)tid, (void)is_start, (void)stop, (void)now;
}

#endif
