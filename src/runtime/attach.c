/* Threads that race to attach each map the pool, and all but the first undo that. */
#include "runtime/attach.h"

#include "base/macros.h"
#include "runtime/registration.h"
#include "runtime/stack_share.h"
#include "runtime/thread.h"
#include "wire/mapping.h"
#include "wire/owner.h"
#include "wire/rules.h"

#include <errno.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum state {
    IN_USE,  /* in pk_pools, or in the hands of one thread */
    RETIRED, /* its session has ended, but writes may not have */
    VACANT,  /* only the head is mapped, as zeros */
};

enum {
    ANONYMOUS = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE,
    /* Under a limit on addresses, the chunks and the definitions each keep this share of it. */
    LIMIT_SHARE = 32,
    LEAST_CHUNKS = 16,
    /* For this long, each event tries again to give back a pool that a write is holding. */
    RETRY_NS = 1000 * 1000 * 1000,
};

struct pk_pool *pk_pools[PK_SESSIONS];

static struct pk_attachment *newest;
static uint64_t address_limit = RLIM_INFINITY;

void pk_attachments_init(void)
{
    struct rlimit limit;
    if (!pk_is_forbidden(SYS_prlimit64) && getrlimit(RLIMIT_AS, &limit) == 0)
        address_limit = limit.rlim_cur;
}

/* ---- Mapping ---- */

/* Far from where the kernel puts other mappings, so that the place is free for the next session. */
static uintptr_t choose_place(void)
{
    static uint32_t chosen;
    const uintptr_t distance = BIT(41), spacing = 2 * BIT(33);
    /* Each copy of the library in a process starts at another place. */
    uintptr_t number = ((uintptr_t)&chosen / PK_PAGE % 61 + ADD(&chosen, 1)) % 256;
    uintptr_t stack = getauxval(AT_RANDOM) & -(uintptr_t)PK_HUGE_PAGE;
    return stack > 8 * distance ? stack - distance - number * spacing : 0;
}

static bool map_again(struct pk_attachment *attachment, int id, size_t size)
{
    char *rest = (char *)attachment->pool.memory + pk_pool_head_bytes();
    size_t rest_size = size - pk_pool_head_bytes();
    long start = PK_SYSCALL(SYS_mmap, rest, rest_size, PROT_NONE, ANONYMOUS, -1);
    if (pk_syscall_failed(start))
        return false;
    if ((char *)start == rest &&
        !pk_syscall_failed(pk_segment_map(id, size, attachment->pool.memory)))
        return true;
    PK_SYSCALL(SYS_munmap, start, rest_size);
    return false;
}

struct mapping {
    int id;
    size_t size;
    struct pk_attachment *attachment;
};

static int map_segment(void *argument)
{
    struct mapping *mapping = argument;
    for (struct pk_attachment *at = LOAD_ACQUIRE(&newest); at; at = at->older) {
        if (!SWAP_IF(&at->state, VACANT, IN_USE))
            continue;
        if (map_again(at, mapping->id, mapping->size)) {
            mapping->attachment = at;
            return 0;
        }
        STORE(&at->state, VACANT);
    }
    int saved_errno = errno;
    struct pk_attachment *attachment =
        pk_attachment_of(pk_pool_map(mapping->id, mapping->size, choose_place()));
    int failure = errno;
    errno = saved_errno;
    if (!attachment)
        return failure;
    /* The swap pairs with the loads of `newest`. */
    do
        attachment->older = LOAD_ACQUIRE(&newest);
    while (!SWAP_IF(&newest, attachment->older, attachment));
    mapping->attachment = attachment;
    return 0;
}

/* The end of the mapped definitions, as an offset in the segment. */
static size_t front_bytes(const struct pk_pool *pool)
{
    if (pool->definition_bytes == PK_POOL_DEFINITION_BYTES)
        return PK_POOL_DATA_OFFSET;
    return offsetof(struct pk_pool_memory, definitions) + pool->definition_bytes;
}

static void vacate(struct pk_attachment *attachment)
{
    struct pk_pool *pool = &attachment->pool;
    char *start = (char *)pool->memory;
    size_t head = pk_pool_head_bytes();
    /* Zeros take the segment's place in one step, and read as a closed pool. */
    PK_SYSCALL(SYS_mmap, start, head, PROT_READ | PROT_WRITE, ANONYMOUS | MAP_FIXED, -1);
    pk_mark_own(start, head);
    PK_SYSCALL(SYS_munmap, start + head, front_bytes(pool) - head);
    PK_SYSCALL(SYS_munmap, start + PK_POOL_DATA_OFFSET, attachment->data_bytes);
    pk_stack_table_unmap(&attachment->stacks);
    pk_shared_cells_clear(&attachment->cells);
    STORE(&attachment->state, VACANT);
}

static size_t whole_huge_pages(size_t size)
{
    return (size + PK_HUGE_PAGE - 1) / PK_HUGE_PAGE * PK_HUGE_PAGE;
}

/*
 * Leaves most of a limit on addresses to the program, by using only the start of the pool. That
 * costs no events where writers wait for room.
 */
static void fit_to_limit(struct pk_attachment *attachment)
{
    struct pk_pool *pool = &attachment->pool;
    char *start = (char *)pool->memory;
    size_t share = whole_huge_pages(address_limit / LIMIT_SHARE);
    if (share < PK_POOL_DEFINITION_BYTES) {
        pool->definition_bytes = (uint32_t)(share - offsetof(struct pk_pool_memory, definitions));
        PK_SYSCALL(SYS_munmap, start + share, PK_POOL_DATA_OFFSET - share);
    }
    share = MAX(share, whole_huge_pages(LEAST_CHUNKS * (size_t)pool->shape.chunk_size));
    if (pool->shape.on_full == PK_ON_FULL_WAIT && share < attachment->data_bytes) {
        PK_SYSCALL(SYS_munmap, start + PK_POOL_DATA_OFFSET + share, attachment->data_bytes - share);
        attachment->data_bytes = share;
        pool->shape.chunk_count = MIN(pool->shape.chunk_count, share / pool->shape.chunk_size);
    }
}

static bool shape_fits(const struct pk_pool_shape *shape, uint64_t serial, size_t segment_size)
{
    return shape->serial == serial && shape->chunk_count >= PK_POOL_MIN_CHUNKS &&
           shape->chunk_count <= PK_POOL_MAX_CHUNKS &&
           shape->chunk_size >= PK_POOL_MIN_CHUNK_SIZE &&
           shape->chunk_size <= PK_POOL_MAX_CHUNK_SIZE && pk_pool_bytes(shape) == segment_size;
}

static struct pk_pool *map_pool(int id, uint64_t serial)
{
    size_t size = pk_segment_size(id);
    struct mapping mapping = {.id = id, .size = size};
    if (size > PK_POOL_DATA_OFFSET)
        pk_map_despite_locks(map_segment, &mapping);
    struct pk_attachment *attachment = mapping.attachment;
    if (!attachment)
        return NULL;
    struct pk_pool *pool = &attachment->pool;
    pool->definition_bytes = PK_POOL_DEFINITION_BYTES;
    attachment->data_bytes = size - PK_POOL_DATA_OFFSET;
    struct pk_pool_shape shape = pool->memory->shape;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (!shape_fits(&shape, serial, size)) {
        vacate(attachment);
        return NULL;
    }
    pool->shape = shape;
    memset(pool->mapped, 0, sizeof pool->mapped);
    pool->stacks = &attachment->stacks;
    pool->stacks->serial = serial;
    memcpy(pool->stacks->ids, pool->memory->small_stacks_ids,
           sizeof pool->memory->small_stacks_ids);
    pool->stacks->ids[PK_SMALL_STACK_SEGMENTS] = pool->memory->stacks_id;
    if (address_limit != RLIM_INFINITY)
        fit_to_limit(attachment);
    return pool;
}

/* ---- Giving back ---- */

/* The pool is in pk_pools no more, so nobody can become its user. */
static bool is_being_written(const struct pk_attachment *attachment)
{
    for (size_t i = 0; i < COUNT_OF(attachment->users); i++) {
        if (LOAD(&attachment->users[i].count))
            return true;
    }
    const struct pk_pool *pool = &attachment->pool;
    uint64_t self = pk_process_owner();
    for (uint32_t i = 0; i < pool->shape.chunk_count; i++) {
        struct pk_chunk *chunk = &pool->memory->chunks[i];
        /* A short write takes the lock and then reads `writer`: we see it, or it turns back. */
        if (LOAD(&chunk->writer))
            STORE(&chunk->writer, 0);
        uint64_t owner = LOAD(&chunk->lock);
        if (pk_owner_with_tid(owner, 0) == self && !pk_owner_is_dead(owner, self))
            return true;
    }
    /* If the head has been wiped, the locks told nothing. */
    return LOAD(&pool->memory->shape.serial) != pool->shape.serial;
}

static void retire(unsigned index, struct pk_pool *pool)
{
    if (!SWAP_IF(&pk_pools[index], pool, NULL))
        return;
    pk_attachment_of(pool)->retired_at = pk_clock_read_coarse();
    STORE(&pk_attachment_of(pool)->state, RETIRED);
}

/* False if some pool is still being written, and that may soon end. */
static bool vacate_retired(void)
{
    bool is_done = true;
    for (struct pk_attachment *at = LOAD_ACQUIRE(&newest); at; at = at->older) {
        if (!SWAP_IF(&at->state, RETIRED, IN_USE))
            continue;
        if (is_being_written(at)) {
            is_done &= pk_clock_read_coarse() - at->retired_at > RETRY_NS;
            STORE(&at->state, RETIRED);
        } else {
            vacate(at);
        }
    }
    return is_done;
}

static bool session_is_running(unsigned index)
{
    const struct pk_registry *registry = pk_runtime.registry;
    return LOAD(&registry->sessions) & BIT(index) &&
           pk_session_has_recorder(&registry->session[index]);
}

/* One thread at a time does it, so that none lets a gate close while another has a pool in hand. */
static bool detach_ended(void)
{
    static uint64_t detaching; /* the process's owner word, so that a fork frees it */
    uint64_t self = pk_process_owner(), before = LOAD(&detaching);
    if (before == self || !SWAP_IF(&detaching, before, self))
        return false;
    for (unsigned index = 0; index < PK_SESSIONS; index++) {
        struct pk_pool *pool = LOAD_ACQUIRE(&pk_pools[index]);
        if (pool && !(session_is_running(index) &&
                      LOAD(&pk_runtime.registry->session[index].serial) == pool->shape.serial))
            retire(index, pool);
    }
    bool is_done = vacate_retired();
    STORE(&detaching, 0);
    return is_done;
}

void pk_detach_ended(struct pk_slot *slot)
{
    uint64_t leftovers = pk_slot_leftovers(slot, LOAD(&slot->sessions));
    if (!detach_ended() || !leftovers)
        return;
    CLEAR_BITS(&slot->attached, leftovers);
    ADD(&pk_runtime.registry->generation, 1);
    pk_slot_apply(pk_runtime.registry, slot);
}

void pk_detach_all(void)
{
    for (unsigned index = 0; index < PK_SESSIONS; index++) {
        struct pk_pool *pool = LOAD_ACQUIRE(&pk_pools[index]);
        if (pool)
            retire(index, pool);
    }
    vacate_retired();
}

/* ---- Using ---- */

/* Puts the running session's pool in pk_pools, unless another thread does. False on failure. */
static NOINLINE bool install(unsigned index, struct pk_pool *old, uint64_t serial)
{
    if (old) {
        retire(index, old);
        return true;
    }
    detach_ended();
    if (!session_is_running(index))
        return false;
    struct pk_pool *pool = map_pool(pk_runtime.registry->session[index].pool_id, serial);
    /* A thread may still have a chunk of the last session with this index. */
    pk_process_new_epoch();
    if (pool && !SWAP_IF(&pk_pools[index], NULL, pool))
        vacate(pk_attachment_of(pool));
    return pool || LOAD(&pk_pools[index]);
}

static size_t own_line(void)
{
    return pk_owner_tid(pk_thread.owner) % COUNT_OF(newest->users);
}

struct pk_use pk_attach(struct pk_slot *slot, unsigned index)
{
    if (UNLIKELY(!(LOAD_RELAXED(&slot->attached) & BIT(index))))
        SET_BITS(&slot->attached, BIT(index));
    for (;;) {
        /* In this order, so that a pool is never replaced by that of an earlier session. */
        struct pk_pool *pool = LOAD_ACQUIRE(&pk_pools[index]);
        uint64_t serial = LOAD_ACQUIRE(&pk_runtime.registry->session[index].serial);
        if (UNLIKELY(!pool || pool->shape.serial != serial)) {
            if (!install(index, pool, serial))
                return (struct pk_use){0};
            continue;
        }
        struct pk_attachment *attachment = pk_attachment_of(pool);
        struct pk_use use = {pool, &attachment->users[own_line()].count};
        /* Who retires a pool takes it out and then reads the counts, so one of us sees the other.
         */
        ADD(use.count, 1);
        if (LIKELY(LOAD(&pk_pools[index]) == pool && pool->shape.serial == serial))
            return use;
        pk_use_end(&use);
    }
}

void pk_use_end(const struct pk_use *use)
{
    if (use->pool)
        ADD(use->count, -1u);
}

/* The other threads' uses will never end here. This one may have forked in a handler. */
void pk_attachments_after_fork(void)
{
    for (struct pk_attachment *at = newest; at; at = at->older) {
        for (size_t line = 0; line < COUNT_OF(at->users); line++) {
            if (line != own_line() && at->users[line].count)
                at->users[line].count = 0;
        }
    }
}
