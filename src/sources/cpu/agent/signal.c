/* Shares a signal with glibc, whose own handler ignores those that come from timers. */
#include "sources/cpu/agent/signal.h"

#include "base/bytes.h"
#include "wire/atomic.h"

#include <errno.h>

typedef void handler(int number, siginfo_t *info, void *context);

/* What rt_sigaction takes. */
struct kernel_action {
    handler *handler;
    unsigned long flags;
    void (*restorer)(void);
    uint64_t mask;
};

static struct kernel_action ours;
static handler *theirs;
static void (*sample)(const ucontext_t *context, const siginfo_t *info);

static bool change_action(int number, const struct kernel_action *action, struct kernel_action *old)
{
    return syscall(SYS_rt_sigaction, number, action, old, sizeof action->mask) == 0;
}

static void dispatch(int number, siginfo_t *info, void *context)
{
    int saved_errno = errno;
    handler *next = LOAD_RELAXED(&theirs);
    if (info->si_code == SI_TIMER)
        sample(context, info);
    else if (next)
        next(number, info, context);
    errno = saved_errno;
}

void pk_signal_retake(void)
{
    struct kernel_action now;
    if (!ours.handler || !change_action(PK_SAMPLE_SIGNAL, NULL, &now) || now.handler == dispatch)
        return;
    if (now.flags & SA_SIGINFO && (uintptr_t)now.handler > (uintptr_t)SIG_IGN)
        STORE(&theirs, now.handler);
    change_action(PK_SAMPLE_SIGNAL, &ours, NULL);
}

/* Learns how libc returns from handlers, by having it set another signal's action to what it is. */
static bool borrow_restorer(struct kernel_action *out)
{
    struct kernel_action before;
    struct sigaction same;
    return change_action(SIGXFSZ, NULL, &before) && sigaction(SIGXFSZ, NULL, &same) == 0 &&
           sigaction(SIGXFSZ, &same, NULL) == 0 && change_action(SIGXFSZ, &before, out);
}

bool pk_signal_take(void (*on_timer)(const ucontext_t *context, const siginfo_t *info))
{
    enum {
        HAS_RESTORER = 0x04000000
    };
    struct kernel_action model;
    if (!borrow_restorer(&model))
        return false;
    sample = on_timer;
    unsigned long flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK | (model.flags & HAS_RESTORER);
    ours = (struct kernel_action){dispatch, flags, model.restorer, UINT64_MAX};
    pk_signal_retake();
    return change_action(PK_SAMPLE_SIGNAL, NULL, &model) && model.handler == dispatch;
}

void pk_signal_unblock(void)
{
    uint64_t set = BIT(PK_SAMPLE_SIGNAL - 1);
    syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &set, NULL, sizeof set);
}

void pk_signal_put_in_set(sigset_t *set, bool is_member)
{
    uint64_t bit = BIT(PK_SAMPLE_SIGNAL - 1);
    store_u64(set, is_member ? load_u64(set) | bit : load_u64(set) & ~bit);
}
