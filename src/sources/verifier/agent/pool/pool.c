/* Allocating and freeing, and which blocks get a guard page. */
#include "sources/verifier/agent/pool/pool.h"

#include "base/bytes.h"

#include <string.h>

/*
 * A guard page costs some microseconds, so a sample is held to a small share of the allocations.
 * It takes all of a short program's, and afterwards favours stacks that it has not seen.
 */
enum {
    FIRST_GUARDED = 4096,
    GUARDED_FOR_EACH_STACK = 8,
    CREDIT_FOR_A_GUARD = 256, /* each allocation earns 1 */
    MOST_CREDIT = 4096 * CREDIT_FOR_A_GUARD,
    RANDOM_ONE_IN = 2048,
    AGING_INTERVAL = 1 << 16,
    /* Moving a block exposes stale pointers, but one that keeps growing would be copied too often.
     */
    MOST_GUARDED_GROWTHS = 15,
    SMALL_TO_COPY = 16 << 10,
    /* libc would map a larger block by itself, and leave its untouched pages so. */
    LARGEST_DENSE = 128 << 10,
    SPARSE_STEP = 4096,
};

static uint32_t first_guarded;

void pool_start(bool is_forked)
{
    counters_start();
    arenas_start();
    if (!is_forked)
        arenas[0].random = verifier.settings.seed;
}

static bool is_sampled(struct arena *arena, struct pk_verifier_node *node)
{
    if (UNLIKELY(LOAD_RELAXED(&first_guarded) < FIRST_GUARDED)) {
        ADD(&first_guarded, 1);
        return true;
    }
    if (UNLIKELY(++arena->sampled % AGING_INTERVAL == 0))
        aging_step(arena);
    arena->credit_spent -= arena->credit_spent > 0;
    if (UNLIKELY(node->guarded < GUARDED_FOR_EACH_STACK) &&
        arena->credit_spent + CREDIT_FOR_A_GUARD <= MOST_CREDIT) {
        arena->credit_spent += CREDIT_FOR_A_GUARD;
        node->guarded++;
        return true;
    }
    arena->random = arena->random * 6364136223846793005 + 1442695040888963407;
    return (arena->random >> 40) % RANDOM_ONE_IN == 0;
}

static ALWAYS_INLINE bool wants_guard(struct arena *arena, const struct call *call,
                                      const struct request *request)
{
    enum pk_guard_mode mode = verifier.settings.guard_mode;
    if (UNLIKELY(request->is_nonpaged))
        return call->node;
    if (!call_is_verified(call) || !verifier_checks(PK_CHECK_SPECIAL_POOL) ||
        (request->growths == MOST_GUARDED_GROWTHS && request->size > SMALL_TO_COPY))
        return false;
    return mode == PK_GUARD_SAMPLE ? is_sampled(arena, call->node) : mode == PK_GUARD_ALL;
}

static NOINLINE void watch_guarded(struct slot slot)
{
    counters_add_guarded(slot);
    traps_add(slot);
}

static ALWAYS_INLINE void begin_life(struct arena *arena, const struct call *call,
                                     const struct request *request, struct located at,
                                     bool is_watched)
{
    /* Member by member: a copy of the whole would wait for the stores that had made it. */
    struct block *block = at.slot.block;
    block->size = at.size;
    block->module = call_is_verified(call) ? call->node->owner : 0;
    block->allocated = call->stack;
    block->tag = request->tag;
    block->record = block->generation = 0;
    block->offset = (uint32_t)(at.slot.span->stride - at.room);
    block->flags = 0;
    block->state = BLOCK_LIVE;
    block->family = call->family;
    block->growths = request->growths;
    block->is_nonpaged = request->is_nonpaged;
    block->is_watched = is_watched;
    if (UNLIKELY(!call_is_verified(call)))
        return;
    if (verifier_checks(PK_CHECK_SPECIAL_POOL)) {
        patterns_write(at);
        /* In this order, since another thread may fork at any moment. */
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
        at.slot.block->is_patterned = true;
    }
    counters_add(arena, call, at.slot.block, at.address);
    if (UNLIKELY(at.is_guarded))
        watch_guarded(at.slot);
}

static ALWAYS_INLINE void end_life(struct arena *arena, const struct call *call, struct located at)
{
    const struct block *block = at.slot.block;
    if (UNLIKELY(block->family != call->family))
        report_mismatch(call, at.slot);
    if (LIKELY(block->is_patterned))
        patterns_check(call, at);
    if (LIKELY(block->module))
        counters_remove(arena, call, block, at.address);
}

static NOINLINE bool should_fail(const struct call *call, size_t size, uint32_t tag)
{
    return verifier_should_fail(
        call->stack, &(struct failure){PK_FAIL_ALLOCATIONS, call->name, ENOMEM, -1, size, tag});
}

/* Counts the attempt, and says whether it is to fail. */
static ALWAYS_INLINE bool is_refused(struct arena *arena, const struct call *call,
                                     const struct request *request)
{
    if (!call_is_verified(call))
        return false;
    counters_add_attempt(arena);
    return UNLIKELY(verifier_checks(PK_CHECK_FAULTS)) &&
           should_fail(call, request->size, request->tag);
}

/* The checks give up what they hold before the program is refused. */
static NOINLINE void make_room(struct arena *held, const struct call *call)
{
    arena_lock_others(held);
    for (uint32_t i = 0; i < arena_count; i++) {
        slots_check_freed(&arenas[i], call);
        slots_trim(&arenas[i], true);
    }
    arena_unlock_others(held);
}

static struct located take_last_resort(struct arena *arena, const struct call *call,
                                       const struct request *request, bool *is_zero)
{
    /* No room that could be made would do, and programs do ask for the impossible. */
    if (request->size >= verifier_address_limit() || request->size >> (ADDRESS_BITS - 2))
        return (struct located){0};
    make_room(arena, call);
    struct located at = slots_take_plain(arena, request, is_zero);
    if (at.slot.span)
        spans_hold_back();
    return at;
}

static bool is_zeros(const char *start, size_t size)
{
    size_t at = 0;
    while (at + sizeof(uint64_t) <= size && !load_u64(start + at))
        at += sizeof(uint64_t);
    return at == size;
}

/* Reading an untouched page takes no memory. With no `from`, it writes zeros. */
static NOINLINE void *copy_sparsely(char *to, const char *from, size_t size)
{
    for (size_t done = 0, step; done < size; done += step) {
        step = MIN(size - done, SPARSE_STEP - (uintptr_t)(to + done) % SPARSE_STEP);
        if (from && !is_zeros(from + done, step))
            memcpy(to + done, from + done, step);
        else if (!is_zeros(to + done, step))
            memset(to + done, 0, step);
    }
    return to;
}

static ALWAYS_INLINE void *clear_if_asked(const struct request *request, uintptr_t address,
                                          bool is_zero)
{
    if (!request->is_zeroed || is_zero)
        return (void *)address;
    return request->size <= LARGEST_DENSE ? memset((void *)address, 0, request->size)
                                          : copy_sparsely((void *)address, NULL, request->size);
}

/* For a guarded block, or where memory is short. Gives up the lock. */
static NOINLINE void *allocate_slowly(struct arena *arena, const struct call *call,
                                      struct request request, bool is_guarded)
{
    bool is_zero = true;
    struct located at = {0};
    if (is_guarded && (request.is_nonpaged || slots_have_budget()))
        at = slots_take_guarded(arena, &request, &is_zero);
    if (is_guarded && !at.slot.span)
        at = slots_take_plain(arena, &request, &is_zero);
    if (!at.slot.span)
        at = take_last_resort(arena, call, &request, &is_zero);
    if (!at.slot.span) {
        if (call_is_verified(call))
            VERIFIER_COUNT(failed);
        arena_unlock(arena);
        return NULL;
    }
    if (is_guarded && !at.is_guarded)
        VERIFIER_COUNT(over_budget);
    begin_life(arena, call, &request, at, false);
    if (at.is_guarded)
        aging_add(at.slot);
    arena_unlock(arena);
    return clear_if_asked(&request, at.address, is_zero);
}

/* Gives up the lock. */
static ALWAYS_INLINE void *allocate_locked(struct arena *arena, const struct call *call,
                                           const struct request *request, bool is_guarded)
{
    if (UNLIKELY(is_guarded))
        return allocate_slowly(arena, call, *request, true);
    bool is_zero;
    struct located at = slots_take_plain(arena, request, &is_zero);
    if (UNLIKELY(!at.slot.span))
        return allocate_slowly(arena, call, *request, false);
    begin_life(arena, call, request, at, false);
    arena_unlock(arena);
    return clear_if_asked(request, at.address, is_zero);
}

FLATTEN void *pool_allocate(const struct call *call, const struct request *request)
{
    struct arena *arena = arena_lock_own();
    if (UNLIKELY(!arena))
        return spare_allocate(request->size, request->alignment);
    if (!is_refused(arena, call, request))
        return allocate_locked(arena, call, request, wants_guard(arena, call, request));
    arena_unlock(arena);
    return NULL;
}

struct found {
    struct arena *arena; /* which is locked; NULL if this thread has a lock already */
    struct slot slot;
    bool is_live; /* and the address is its start */
};

static ALWAYS_INLINE struct found find_and_lock(uintptr_t address)
{
    struct span *span = span_of(address);
    struct arena *arena = &arenas[span ? span->arena : 0];
    if (UNLIKELY(!arena_lock(arena)))
        return (struct found){0};
    /* The span of a block that was freed already may have gone meanwhile. */
    if (UNLIKELY(!span || address - span->start >= span->length || span->arena != arena->number))
        return (struct found){arena};
    size_t offset;
    struct slot slot = slot_in(span, address, &offset);
    return (struct found){arena, slot,
                          slot.block->state == BLOCK_LIVE && slot.block->offset == offset};
}

/* Gives up the lock. */
static NOINLINE void free_watched(const struct call *call, struct slot slot)
{
    uintptr_t address = block_address(slot);
    size_t size = slot.block->size;
    slot.block->is_watched = false;
    arena_unlock(arena_of(slot));
    sync_block_freed(address, size);
    pool_free(call, (void *)address);
}

FLATTEN void pool_free(const struct call *call, void *address)
{
    struct found found = find_and_lock((uintptr_t)address);
    if (UNLIKELY(!found.arena))
        return;
    if (UNLIKELY(!found.is_live)) {
        if (!spare_size_of(address, &(size_t){0}))
            report_bad_free(call, found.slot, (uintptr_t)address);
        arena_unlock(found.arena);
        return;
    }
    struct block *block = found.slot.block;
    if (UNLIKELY(block->is_watched) && sync_block_freed && call->node) {
        free_watched(call, found.slot);
        return;
    }
    struct located at = locate_at(found.slot, (uintptr_t)address);
    end_life(found.arena, call, at);
    block->state = BLOCK_FREED;
    block->freed = call->stack;
    slots_give_back(found.arena, call, at);
    arena_unlock(found.arena);
}

size_t pool_size_of(const void *address)
{
    size_t size = 0;
    struct slot slot = slot_of((uintptr_t)address);
    if (slot.span && slot.block->state == BLOCK_LIVE && block_address(slot) == (uintptr_t)address)
        return slot.block->size;
    spare_size_of(address, &size);
    return size;
}

/* Its pages may move. False if it keeps its size. */
static NOINLINE bool resize(const struct call *call, const struct request *request,
                            struct slot slot, bool remaps)
{
    struct arena *arena = arena_of(slot);
    end_life(arena, call, locate(slot));
    slot.block->is_patterned = false;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    bool is_done = !remaps || slots_remap(slot, request->size);
    if (!is_done && request->size < verifier_address_limit() && !pk_is_forbidden(SYS_mremap)) {
        make_room(arena, call);
        is_done = slots_remap(slot, request->size);
    }
    struct located at = locate(slot);
    at.size = is_done ? request->size : at.size;
    begin_life(arena, call, request, at, slot.block->is_watched);
    return is_done;
}

FLATTEN void *pool_reallocate(const struct call *call, void *address, size_t size)
{
    struct request request = {size, .tag = verifier_thread.tag};
    size_t old_size = pool_size_of(address);
    void *moved;
    struct found found = find_and_lock((uintptr_t)address);
    if (found.arena) {
        struct arena *arena = found.arena;
        struct slot slot = found.slot;
        bool is_live = found.is_live;
        if (is_live) {
            request.tag = slot.block->tag ? slot.block->tag : request.tag;
            request.growths = MIN(slot.block->growths + (size > old_size), MOST_GUARDED_GROWTHS);
        }
        if (is_refused(arena, call, &request)) {
            arena_unlock(arena);
            return NULL;
        }
        bool is_guarded = wants_guard(arena, call, &request);
        bool remaps = is_live && slots_can_remap(slot, size);
        bool stays = is_live && !is_guarded && slots_can_resize(slot, size);
        if ((remaps && resize(call, &request, slot, true)) ||
            (stays && resize(call, &request, slot, false))) {
            moved = (void *)block_address(slot);
            arena_unlock(arena);
            return moved;
        }
        moved = allocate_locked(arena, call, &request, is_guarded);
    } else {
        moved = spare_allocate(size, 0);
    }
    if (moved) {
        if (MIN(old_size, size) <= LARGEST_DENSE)
            memcpy(moved, address, MIN(old_size, size));
        else
            copy_sparsely(moved, address, MIN(old_size, size));
        pool_free(call, address);
    }
    return moved;
}

void pool_watch(const void *address)
{
    struct slot slot = slot_holding((uintptr_t)address);
    if (slot.span && !slot.block->is_watched && arena_lock(arena_of(slot))) {
        slot.block->is_watched = true;
        arena_unlock(arena_of(slot));
    }
}

static void check_patterns(pk_stack stack, bool with_inherited)
{
    struct call call = {.node = verifier_node(stack)};
    if (!pool_lock())
        return;
    for (uint32_t i = 0; i < arena_count; i++)
        slots_check_freed(&arenas[i], &call);
    bool has_any = with_inherited || counters_paged_use(0).blocks;
    for (struct slot slot = {0}; has_any && slot_next(&slot);) {
        if (slot.block->state == BLOCK_LIVE && slot.block->is_patterned &&
            (with_inherited || counters_have(slot.block)))
            patterns_check(&call, locate(slot));
    }
    pool_unlock();
}

void pool_at_exit(pk_stack stack)
{
    check_patterns(stack, true);
    if (verifier_checks(PK_CHECK_FAULTS))
        leaks_find_after_failure(stack);
}

/* A child that only ends should not touch all of its parent's heap, some of which it may lack. */
void pool_at_abrupt_end(void)
{
    check_patterns(PK_STACK_NONE, false);
}
