/*
 * The allocator's locks, and which arena a thread uses. No lock is held across fork: libc takes
 * locks of its own after the fork handlers, whose holders may be waiting to allocate, and _Fork and
 * clone run no handlers at all. A child that finds one held by another thread takes it over, and
 * forgets what was free.
 */
#include "sources/verifier/agent/pool/pool.h"
#include "wire/syscall.h"

enum {
    FIRST_DELAY = 16, /* in turns of an empty loop, which are about a cycle each */
    LAST_DELAY = 1 << 14,
    FIRST_SLEEP_NS = 50 * 1000,
    LAST_SLEEP_NS = 1000 * 1000,
};

struct arena arenas[PK_VERIFIER_ARENAS];
/* It grows only under the lock of the last arena. */
uint32_t arena_count = 1;

static struct {
    _Alignas(128) struct verifier_thread *holder;
} spans;

static bool has_started, may_add_arenas;

static ALWAYS_INLINE bool take(struct verifier_thread **holder)
{
    return SWAP_IF(holder, NULL, &verifier_thread);
}

static bool try_lock(struct verifier_thread **holder)
{
    return !LOAD_RELAXED(holder) && take(holder);
}

static ALWAYS_INLINE void let_go(struct verifier_thread **holder)
{
    /* Pairs with the swap in take. */
    STORE_RELEASE(holder, NULL);
}

void arena_each_queue(struct arena *arena, void (*visit)(struct queue *queue))
{
    struct queue *others[] = {&arena->young, &arena->parked, &arena->ready, &arena->quarantine,
                              &arena->own_spans};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        visit(others[i]);
    for (size_t i = 0; i < PLAIN_CLASSES; i++)
        visit(&arena->plain[i].free);
    for (size_t i = 0; i < GUARDED_CLASSES; i++)
        visit(&arena->guarded[i].free);
}

static void forget(struct queue *queue)
{
    *queue = (struct queue){0};
}

static bool is_orphaned(const struct verifier_thread *holder)
{
    return has_started && holder && holder != &verifier_thread;
}

/* A holder's stores up to some moment have reached the child, and live blocks are sound at each. */
void arenas_start(void)
{
    for (struct arena *arena = arenas; arena < arenas + arena_count; arena++) {
        if (!is_orphaned(arena->holder))
            continue;
        spans_recover(&arena->spans);
        arena_each_queue(arena, forget);
        arena->quarantined_bytes = 0;
        let_go(&arena->holder);
    }
    if (is_orphaned(spans.holder)) {
        records_recover();
        let_go(&spans.holder);
    }
    /* With a guard page on every block, threads would wait for the kernel's lock instead. */
    may_add_arenas = verifier.settings.guard_mode != PK_GUARD_ALL;
    has_started = true;
}

/*
 * Handing a lock over moves a dozen cache lines, which costs more than the work under it. So a
 * waiter looks ever less often, and nobody wakes it: a busy thread does many calls in a row.
 */
static NOINLINE void wait_for(struct verifier_thread **holder)
{
    for (unsigned delay = FIRST_DELAY; delay <= LAST_DELAY; delay *= 4) {
        for (unsigned turn = 0; turn < delay; turn++)
            __asm__ volatile("");
        if (try_lock(holder))
            return;
    }
    int saved_errno = errno;
    for (int sleep = FIRST_SLEEP_NS; !try_lock(holder); sleep = MIN(2 * sleep, LAST_SLEEP_NS)) {
        /* A handler that forked within a hook comes here before the child has started. */
        if (has_started && !LOAD(verifier.generation))
            arenas_start();
        else
            pk_futex_wait(&(uint32_t){0}, 0, sleep);
    }
    errno = saved_errno;
}

static ALWAYS_INLINE void lock(struct verifier_thread **holder)
{
    if (!pk_is_single_threaded() && !take(holder))
        wait_for(holder);
}

void spans_lock(void)
{
    lock(&spans.holder);
}

void spans_unlock(void)
{
    let_go(&spans.holder);
}

static ALWAYS_INLINE bool begin_holding(void)
{
    if (UNLIKELY(verifier_thread.holds_pool))
        return false;
    verifier_thread.holds_pool = true;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return true;
}

static NOINLINE void admit_signals(void)
{
    uint64_t signals = EXCHANGE(&verifier_thread.deferred_signals, 0);
    PK_SYSCALL(SYS_rt_sigprocmask, SIG_UNBLOCK, &signals, NULL, sizeof signals);
}

static ALWAYS_INLINE void end_holding(void)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    verifier_thread.holds_pool = false;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (UNLIKELY(verifier_thread.deferred_signals))
        admit_signals();
}

bool arena_lock(struct arena *arena)
{
    if (!begin_holding())
        return false;
    lock(&arena->holder);
    return true;
}

void arena_unlock(struct arena *arena)
{
    let_go(&arena->holder);
    end_holding();
}

/* Returns one that it has locked. */
static struct arena *add_arena(uint32_t count)
{
    struct arena *last = &arenas[count - 1], *new = last + 1;
    lock(&last->holder);
    if (LOAD_RELAXED(&arena_count) != count)
        return last;
    new->number = (uint8_t)count;
    new->random = last->random + count;
    new->holder = &verifier_thread;
    /* Pairs with the loads of those that look for an arena. */
    STORE_RELEASE(&arena_count, count + 1);
    let_go(&last->holder);
    return new;
}

/* Returns one that it has locked. Moving is no escape from a thread that frees what this one gets.
 */
static NOINLINE struct arena *leave_crowded(struct arena *arena)
{
    uint32_t count = LOAD_ACQUIRE(&arena_count);
    if (LOAD_RELAXED(&arena->allocator) != &verifier_thread) {
        for (uint32_t step = 1; step < count; step++) {
            struct arena *other = &arenas[(arena->number + step) % count];
            if (try_lock(&other->holder))
                return other;
        }
        if (count < PK_VERIFIER_ARENAS && may_add_arenas && verifier_address_limit() == SIZE_MAX)
            return add_arena(count);
    }
    wait_for(&arena->holder);
    return arena;
}

struct arena *arena_lock_own(void)
{
    if (!begin_holding())
        return NULL;
    struct arena *arena = &arenas[verifier_thread.arena];
    if (pk_is_single_threaded())
        return arena;
    if (UNLIKELY(!take(&arena->holder))) {
        arena = leave_crowded(arena);
        verifier_thread.arena = arena->number;
    }
    STORE_RELAXED(&arena->allocator, &verifier_thread);
    return arena;
}

/* Whoever waits for a second arena takes them in order. */
static void lock_all(void)
{
    for (uint32_t i = 0; i < LOAD_ACQUIRE(&arena_count); i++)
        lock(&arenas[i].holder);
}

void arena_lock_others(struct arena *held)
{
    let_go(&held->holder);
    lock_all();
}

void arena_unlock_others(const struct arena *held)
{
    for (uint32_t i = arena_count; i--;) {
        if (&arenas[i] != held)
            let_go(&arenas[i].holder);
    }
}

bool arena_try_other(struct arena *other)
{
    return try_lock(&other->holder);
}

void arena_unlock_other(struct arena *other)
{
    let_go(&other->holder);
}

bool pool_lock(void)
{
    if (!begin_holding())
        return false;
    lock_all();
    return true;
}

void pool_unlock(void)
{
    arena_unlock_others(NULL);
    end_holding();
}

bool slot_next(struct slot *slot)
{
    struct span *span = slot->span ? slot->span : arenas[0].spans;
    uint32_t index = slot->span ? (uint32_t)(slot->block - span->blocks) + 1 : 0;
    for (uint32_t arena = span ? span->arena : 0; !span || index >= span->used; index = 0) {
        if (span)
            span = span->next;
        else if (++arena < arena_count)
            span = arenas[arena].spans;
        else
            return false;
    }
    *slot = slot_at(span, index);
    return true;
}
