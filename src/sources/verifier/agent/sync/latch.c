/* The lock that the checks use for rare work. */
#include "sources/verifier/agent/sync/sync.h"

enum {
    LONG_WAIT_NS = 1000 * 1000 * 1000
};

void latch_enter(struct latch *latch)
{
    if (!SWAP_IF(&latch->state, 0, 1)) {
        while (EXCHANGE(&latch->state, 2))
            pk_futex_wait(&latch->state, 2, LONG_WAIT_NS);
    }
}

void latch_exit(struct latch *latch)
{
    if (EXCHANGE(&latch->state, 0) == 2)
        pk_futex_wake_one(&latch->state);
}

void latch_take(struct latch *latch)
{
    uint64_t all = UINT64_MAX, before;
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, &before, sizeof all);
    latch_enter(latch);
    latch->signal_mask = before;
}

void latch_release(struct latch *latch)
{
    uint64_t before = latch->signal_mask;
    latch_exit(latch);
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof before);
}
