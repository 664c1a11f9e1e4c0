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

static struct {
    uint32_t first_guarded;
    uint32_t credit;
    uint32_t later; /* allocations after the first ones */
    uint64_t random;
} sampler = {.credit = MOST_CREDIT};

void pool_start(bool is_forked)
{
    counters_start();
    pool_lock_start();
    if (!is_forked)
        sampler.random = verifier.settings.seed;
}

static bool is_sampled(struct pk_verifier_node *node)
{
    if (sampler.first_guarded < FIRST_GUARDED) {
        sampler.first_guarded++;
        return true;
    }
    if (UNLIKELY(++sampler.later % AGING_INTERVAL == 0))
        aging_step();
    sampler.credit += sampler.credit < MOST_CREDIT;
    if (node->guarded < GUARDED_FOR_EACH_STACK && sampler.credit >= CREDIT_FOR_A_GUARD) {
        sampler.credit -= CREDIT_FOR_A_GUARD;
        node->guarded++;
        return true;
    }
    sampler.random = sampler.random * 6364136223846793005 + 1442695040888963407;
    return (sampler.random >> 40) % RANDOM_ONE_IN == 0;
}

static ALWAYS_INLINE bool wants_guard(const struct call *call, const struct request *request)
{
    enum pk_guard_mode mode = verifier.settings.guard_mode;
    if (UNLIKELY(request->is_nonpaged))
        return call->node;
    if (!call_is_verified(call) || !verifier_checks(PK_CHECK_SPECIAL_POOL) ||
        (request->growths == MOST_GUARDED_GROWTHS && request->size > SMALL_TO_COPY))
        return false;
    return mode == PK_GUARD_ALL || (mode == PK_GUARD_SAMPLE && is_sampled(call->node));
}

static NOINLINE struct slot take_guarded(const struct request *request, bool *is_zero)
{
    bool may = request->is_nonpaged || slots_have_budget();
    return may ? slots_take_guarded(request, is_zero) : (struct slot){0};
}

static ALWAYS_INLINE void begin_life(const struct call *call, const struct request *request,
                                     struct slot slot)
{
    struct block *block = slot.block;
    block->state = BLOCK_LIVE;
    block->family = call->family;
    block->growths = request->growths;
    block->allocated = call->stack;
    block->tag = request->tag;
    block->is_nonpaged = request->is_nonpaged;
    if (!call_is_verified(call))
        return;
    block->module = call->node->owner;
    if (verifier_checks(PK_CHECK_SPECIAL_POOL)) {
        patterns_write(slot);
        /* In this order, since another thread may fork at any moment. */
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
        block->is_patterned = true;
    }
    counters_add(call, slot);
    if (UNLIKELY(slot.span->is_guarded))
        traps_add(slot);
}

static ALWAYS_INLINE void end_life(const struct call *call, struct slot slot)
{
    if (UNLIKELY(slot.block->family != call->family))
        report_mismatch(call, slot);
    if (slot.block->is_patterned)
        patterns_check(call, slot);
    if (slot.block->module)
        counters_remove(call, slot);
}

/* Counts the attempt, and says whether it is to fail. */
static ALWAYS_INLINE bool is_refused(const struct call *call, const struct request *request)
{
    if (!call_is_verified(call))
        return false;
    verifier.process->statistics.attempted++;
    return UNLIKELY(verifier_checks(PK_CHECK_FAULTS)) &&
           verifier_should_fail(call->stack,
                                &(struct failure){PK_FAIL_ALLOCATIONS, call->name, ENOMEM, -1,
                                                  request->size, request->tag});
}

/* The checks give up what they hold before the program is refused. */
static NOINLINE void make_room(const struct call *call)
{
    slots_check_freed(call);
    slots_trim(true);
}

static NOINLINE struct slot take_last_resort(const struct call *call, const struct request *request,
                                             bool *is_zero)
{
    /* No room that could be made would do, and programs do ask for the impossible. */
    if (request->size >= verifier_address_limit() || request->size >> (ADDRESS_BITS - 2))
        return (struct slot){0};
    make_room(call);
    struct slot slot = slots_take_plain(request, is_zero);
    if (slot.span)
        spans_hold_back();
    return slot;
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

/* Gives up the lock. */
static ALWAYS_INLINE void *allocate_locked(const struct call *call, const struct request *request,
                                           bool is_guarded)
{
    bool is_zero = true;
    struct slot slot = is_guarded ? take_guarded(request, &is_zero) : (struct slot){0};
    if (!slot.span)
        slot = slots_take_plain(request, &is_zero);
    if (UNLIKELY(!slot.span))
        slot = take_last_resort(call, request, &is_zero);
    if (UNLIKELY(!slot.span)) {
        if (call_is_verified(call))
            verifier.process->statistics.failed++;
        pool_unlock();
        return NULL;
    }
    if (UNLIKELY(is_guarded && !slot.span->is_guarded))
        verifier.process->statistics.over_budget++;
    begin_life(call, request, slot);
    if (UNLIKELY(slot.span->is_guarded))
        aging_add(slot);
    void *address = (void *)block_address(slot);
    pool_unlock();
    if (!request->is_zeroed || is_zero)
        return address;
    return request->size <= LARGEST_DENSE ? memset(address, 0, request->size)
                                          : copy_sparsely(address, NULL, request->size);
}

FLATTEN void *pool_allocate(const struct call *call, const struct request *request)
{
    if (UNLIKELY(!pool_lock()))
        return spare_allocate(request->size, request->alignment);
    if (!is_refused(call, request))
        return allocate_locked(call, request, wants_guard(call, request));
    pool_unlock();
    return NULL;
}

static ALWAYS_INLINE bool is_live_block(struct slot slot, const void *address)
{
    return slot.span && slot.block->state == BLOCK_LIVE &&
           block_address(slot) == (uintptr_t)address;
}

/* Gives up the lock. */
static NOINLINE void free_watched(const struct call *call, struct slot slot)
{
    uintptr_t address = block_address(slot);
    size_t size = slot.block->size;
    slot.block->is_watched = false;
    pool_unlock();
    sync_block_freed(address, size);
    pool_free(call, (void *)address);
}

FLATTEN void pool_free(const struct call *call, void *address)
{
    if (UNLIKELY(!pool_lock()))
        return;
    struct slot slot = slot_of((uintptr_t)address);
    if (UNLIKELY(!is_live_block(slot, address))) {
        if (!spare_size_of(address, &(size_t){0}))
            report_bad_free(call, slot, (uintptr_t)address);
        pool_unlock();
        return;
    }
    if (UNLIKELY(slot.block->is_watched) && sync_block_freed && call->node) {
        free_watched(call, slot);
        return;
    }
    end_life(call, slot);
    slot.block->state = BLOCK_FREED;
    slot.block->freed = call->stack;
    slots_give_back(call, slot);
    pool_unlock();
}

size_t pool_size_of(const void *address)
{
    size_t size = 0;
    struct slot slot = slot_of((uintptr_t)address);
    if (is_live_block(slot, address))
        return slot.block->size;
    spare_size_of(address, &size);
    return size;
}

/* Its pages may move. False if it keeps its size. */
static bool resize(const struct call *call, const struct request *request, struct slot slot,
                   bool remaps)
{
    end_life(call, slot);
    slot.block->is_patterned = false;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    bool is_done = !remaps || slots_remap(slot, request->size);
    if (!is_done && request->size < verifier_address_limit() && !pk_is_forbidden(SYS_mremap)) {
        make_room(call);
        is_done = slots_remap(slot, request->size);
    }
    *slot.block =
        (struct block){is_done ? request->size : slot.block->size, .offset = slot.block->offset,
                       .state = BLOCK_LIVE, .is_watched = slot.block->is_watched};
    begin_life(call, request, slot);
    return is_done;
}

void *pool_reallocate(const struct call *call, void *address, size_t size)
{
    struct request request = {size, .tag = verifier_thread.tag};
    size_t old_size = pool_size_of(address);
    void *moved;
    if (pool_lock()) {
        struct slot slot = slot_of((uintptr_t)address);
        bool is_live = is_live_block(slot, address);
        if (is_live) {
            request.tag = slot.block->tag ? slot.block->tag : request.tag;
            request.growths = MIN(slot.block->growths + (size > old_size), MOST_GUARDED_GROWTHS);
        }
        if (is_refused(call, &request)) {
            pool_unlock();
            return NULL;
        }
        bool is_guarded = wants_guard(call, &request);
        bool remaps = is_live && slots_can_remap(slot, size);
        bool stays = is_live && !is_guarded && slots_can_resize(slot, size);
        if ((remaps && resize(call, &request, slot, true)) ||
            (stays && resize(call, &request, slot, false))) {
            moved = (void *)block_address(slot);
            pool_unlock();
            return moved;
        }
        moved = allocate_locked(call, &request, is_guarded);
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
    if (slot.span && !slot.block->is_watched && pool_lock()) {
        slot.block->is_watched = true;
        pool_unlock();
    }
}

void pool_at_exit(pk_stack stack)
{
    struct call call = {.node = verifier_node(stack)};
    if (!pool_lock())
        return;
    slots_check_freed(&call);
    for (struct slot slot = {0}; slot_next(&slot);) {
        if (slot.block->state == BLOCK_LIVE && slot.block->is_patterned)
            patterns_check(&call, slot);
    }
    pool_unlock();
    if (verifier_checks(PK_CHECK_FAULTS))
        leaks_find_after_failure(stack);
}
