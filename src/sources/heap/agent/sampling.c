/*
 * Chooses the blocks of --heap=SIZE. The bytes that are allocated are cut into windows of that
 * size, and the block that holds a random point in a window stands for the whole window. Each place
 * of call has its own row of windows, so its total is off by less than one, however the calls
 * mingle.
 */
#include "sources/heap/agent/sampling.h"

#include "agent/allocator/sampled.h"
#include "sources/heap/agent/clearing.h"
#include "sources/heap/agent/noted.h"
#include "wire/hash.h"

enum {
    /* Further threads share these, which at worst counts a few bytes twice or not at all. */
    THREAD_TABLES = 64,
};

static struct {
    uint32_t threads;
    uint64_t random;
    _Alignas(64) struct pk_windows tables[THREAD_TABLES][1 << PK_PLACE_BITS];
} sampling;

/* A protected block that is in realloc, inverted so that it is no root; or 0. */
static __thread uintptr_t in_realloc;

void pk_sampling_start(uint32_t size, uint64_t seed)
{
    if (size != pk_sampled.window && pk_sampled.window)
        memset(sampling.tables, 0, sizeof sampling.tables);
    pk_sampled.window = size;
    pk_sampling_reseed(seed);
    pk_noted_clear();
}

void pk_sampling_reseed(uint64_t seed)
{
    sampling.random = seed;
    pk_sampled_places = NULL;
}

bool pk_sampling_is_on(void)
{
    return pk_sampled.window;
}

static void choose_next_point(struct pk_windows *windows)
{
    uint64_t random = pk_hash_word(pk_hash_word(0, ADD(&sampling.random, 1)), 1) >> 32;
    uint32_t offset = (uint32_t)(random * pk_sampled.window >> 32);
    *windows = (struct pk_windows){windows->to_point + windows->after_point + offset,
                                   pk_sampled.window - offset};
}

/* For a block that is smaller than a window, and so holds at most two. */
static uint8_t count_points(uint32_t size, const struct pk_caller *caller)
{
    if (!pk_sampled_places)
        pk_sampled_places = memset(sampling.tables[ADD(&sampling.threads, 1) % THREAD_TABLES], 0,
                                   sizeof *sampling.tables);
    struct pk_windows *shared = pk_sampled_windows_of(caller->pc, caller->sp), windows = *shared;
    if (!windows.after_point) {
        windows.to_point = 0;
        choose_next_point(&windows);
    }
    uint8_t points = 0;
    for (; windows.to_point < size && points < 2; points++)
        choose_next_point(&windows);
    windows.to_point -= MIN(size, windows.to_point);
    *shared = windows;
    return points;
}

/* Returns the block's flags. */
static unsigned forget(const void *block)
{
    unsigned flags = pk_noted_remove(block);
    if (flags & PK_NOTED_SAMPLED)
        pk_heap_observer.freeing((void *)block, NULL);
    return flags;
}

static NOINLINE void consider(void *block, size_t size, size_t known,
                              const struct pk_caller *caller)
{
    bool is_large = size >= pk_sampled.window;
    uint8_t points = is_large ? 0 : count_points((uint32_t)size, caller);
    if (!is_large && !points)
        return;
    forget(block);
    if (!pk_noted_add(block, PK_NOTED_SAMPLED))
        return;
    pk_heap_clear((char *)block + known, size - known);
    /* No register that a deeper frame saves should have the address, nor a frame that is left. */
    volatile uintptr_t hidden = ~(uintptr_t)block;
    pk_heap_forget_registers();
    pk_stack stack = pk_stack_capture(*caller);
    pk_counter_fence();
    struct pikes_write write;
    for (unsigned char *to =
             pk_write_begin_stack(&write, &pk_heap.provider, &pk_heap.events[PK_HEAP_SAMPLE],
                                  sizeof(struct pk_heap_sample), stack);
         to; to = pikes_write_next(&write)) {
        store_u64(to + offsetof(struct pk_heap_sample, address), ~hidden);
        store_u64(to + offsetof(struct pk_heap_sample, size), size);
        store_u32(to + offsetof(struct pk_heap_sample, window), pk_sampled.window);
        to[offsetof(struct pk_heap_sample, windows)] = points;
    }
}

static void allocated(void *block, size_t size, size_t known, const struct pk_caller *caller)
{
    if (!pk_sampled_skips(size, caller->pc, caller->sp) && pk_heap_is_on())
        consider(block, size, known, caller);
}

static void freeing(void *block, const struct pk_caller *caller)
{
    (void)caller;
    forget(block);
}

/* A resized block is a new one, with a new chance. One that could not be resized drops out. */
static void resizing(void *block, const struct pk_caller *caller)
{
    (void)caller;
    in_realloc = forget(block) & PK_NOTED_PROTECTED ? ~(uintptr_t)block : 0;
}

/* A protected one stays out of the sample, in which it would pass for a leak. */
static void resized(void *block, size_t size, size_t known, const struct pk_caller *caller)
{
    if (in_realloc)
        pk_noted_add(block ? block : (void *)~in_realloc, PK_NOTED_PROTECTED);
    else if (block)
        allocated(block, size, known, caller);
}

static void measured(void *block, size_t size)
{
    if (pk_noted_has(block))
        pk_heap_observer.measured(block, size);
}

bool pk_sampling_protect(const void *block, bool is_protected)
{
    unsigned sampled = pk_noted_remove(block) & PK_NOTED_SAMPLED;
    if (sampled || is_protected)
        pk_noted_add(block, sampled | (is_protected ? PK_NOTED_PROTECTED : 0));
    return sampled;
}

/* It tells of no arena, since the blocks outside the sample lie there, and are roots. */
const struct pk_block_observer pk_sampling_observer = {.allocated = allocated,
                                                       .freeing = freeing,
                                                       .resizing = resizing,
                                                       .resized = resized,
                                                       .measured = measured,
                                                       .wants_sample = true};
