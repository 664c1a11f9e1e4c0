/*
 * The allocator's one lock. It is not held across fork: libc takes locks of its own after the fork
 * handlers, whose holders may be waiting to allocate, and _Fork and clone run no handlers at all.
 * A child that finds it held by another thread takes it over, and forgets what was free.
 */
#include "sources/verifier/agent/pool/pool.h"
#include "wire/syscall.h"

enum {
    FIRST_DELAY = 16, /* in turns of an empty loop, which are about a cycle each */
    LAST_DELAY = 1 << 14,
    FIRST_SLEEP_NS = 50 * 1000,
    LAST_SLEEP_NS = 1000 * 1000,
};

static _Alignas(128) struct verifier_thread *lock[16]; /* the first is its holder */
static bool has_started;

static ALWAYS_INLINE bool take(void)
{
    return SWAP_IF(lock, NULL, &verifier_thread);
}

static bool try_lock(void)
{
    return !LOAD_RELAXED(lock) && take();
}

/* The holder's stores up to some moment have reached the child, and live blocks are sound at each.
 */
void pool_lock_start(void)
{
    if (has_started && *lock && *lock != &verifier_thread) {
        spans_recover();
        slots_recover();
        STORE(lock, NULL);
    }
    has_started = true;
}

/*
 * Handing the lock over moves a dozen cache lines, which costs more than the work under it. So a
 * waiter looks ever less often, and nobody wakes it: a busy thread does many calls in a row.
 */
static NOINLINE void wait_for_lock(void)
{
    for (unsigned delay = FIRST_DELAY; delay <= LAST_DELAY; delay *= 4) {
        for (unsigned turn = 0; turn < delay; turn++)
            __asm__ volatile("");
        if (try_lock())
            return;
    }
    int saved_errno = errno;
    for (int sleep = FIRST_SLEEP_NS; !try_lock(); sleep = MIN(2 * sleep, LAST_SLEEP_NS)) {
        /* A handler that forked within a hook comes here before the child has started. */
        if (has_started && !LOAD(verifier.generation))
            pool_lock_start();
        else
            pk_futex_wait(&(uint32_t){0}, 0, sleep);
    }
    errno = saved_errno;
}

bool pool_lock(void)
{
    if (UNLIKELY(verifier_thread.holds_pool))
        return false;
    verifier_thread.holds_pool = true;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (!pk_is_single_threaded() && !take())
        wait_for_lock();
    return true;
}

static NOINLINE void admit_signals(void)
{
    uint64_t signals = EXCHANGE(&verifier_thread.deferred_signals, 0);
    PK_SYSCALL(SYS_rt_sigprocmask, SIG_UNBLOCK, &signals, NULL, sizeof signals);
}

void pool_unlock(void)
{
    /* Pairs with the swap in take. */
    STORE_RELEASE(lock, NULL);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    verifier_thread.holds_pool = false;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (UNLIKELY(verifier_thread.deferred_signals))
        admit_signals();
}
