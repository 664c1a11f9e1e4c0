/* Writes one event for each block that comes or goes. The recorder does the rest. */
#include "agent/heap/clearing.h"

static NOINLINE void note_block(enum pk_heap_event id, void *block, size_t size, size_t known,
                                const struct pk_caller *caller)
{
    if (UNLIKELY(!pk_heap_is_on()))
        return;
    if (block)
        pk_heap_clear((char *)block + known, size - known);
    pk_stack stack = pk_stack_capture(*caller);
    /* The clock must not be read before the allocator saw another thread's free of this block. */
    if (!pk_is_single_threaded())
        pk_counter_fence();
    struct pk_heap_allocate payload = {(uintptr_t)block, size};
    struct pikes_write write;
    for (unsigned char *to = pk_write_begin_stack(&write, &pk_heap.provider, &pk_heap.events[id],
                                                  sizeof payload, stack);
         to; to = pikes_write_next(&write))
        memcpy(to, &payload, sizeof payload);
}

/*
 * The frames of note_block leave the address on the stack. In an unset variable of a later call it
 * would keep the block alive after the program has lost it.
 */
static NOINLINE __attribute__((no_stack_protector)) void wipe_frames(void)
{
    enum {
        WIPED_BYTES = 416
    };
    typedef uint64_t pair __attribute__((vector_size(16)));
    volatile pair frames[WIPED_BYTES / sizeof(pair)];
#pragma GCC unroll 32
    for (size_t i = 0; i < COUNT_OF(frames); i++)
        frames[i] = (pair){0};
#if defined(__x86_64__)
    /* Lazy binding and a variadic call store these on the stack too. */
    register long r8 __asm__("r8") = 0, r9 __asm__("r9") = 0;
    __asm__ volatile("" ::"c"(0), "d"(0), "S"(0), "D"(0), "r"(r8), "r"(r9));
#endif
}

static ALWAYS_INLINE void note_address(enum pk_heap_event id, const void *block)
{
    if (UNLIKELY(!pk_heap_is_on()))
        return;
    struct pikes_write write;
    for (unsigned char *to =
             pikes_write_begin(&write, &pk_heap.provider, &pk_heap.events[id], sizeof(uint64_t));
         to; to = pikes_write_next(&write))
        store_u64(to, (uintptr_t)block);
}

static void allocated(void *block, size_t size, size_t known, const struct pk_caller *caller)
{
    note_block(PK_HEAP_ALLOCATE, block, size, known, caller);
    wipe_frames();
}

static void freeing(void *block, const struct pk_caller *caller)
{
    (void)caller;
    note_address(PK_HEAP_FREE, block);
}

static void resizing(void *block, const struct pk_caller *caller)
{
    (void)caller;
    note_address(PK_HEAP_RESIZING, block);
}

static void resized(void *block, size_t size, size_t known, const struct pk_caller *caller)
{
    note_block(PK_HEAP_RESIZED, block, size, known, caller);
    wipe_frames();
}

static void arena(uintptr_t start, size_t size, bool is_held)
{
    struct pk_heap_arena payload = {start, size, is_held};
    PK_HEAP_WRITE(PK_HEAP_ARENA, payload, NULL);
}

const struct pk_block_observer pk_heap_observer = {allocated, freeing, resizing, resized, arena};
