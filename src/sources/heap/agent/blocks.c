/* Writes one event for each block that comes or goes. The recorder does the rest. */
#include "runtime/write.h"
#include "sources/heap/agent/clearing.h"

/*
 * The processor may read the clock before an earlier load has the block from another thread. This
 * event would then come before that thread's, and a freed block would seem to be live.
 */
static ALWAYS_INLINE void follow_other_threads(void)
{
    if (!pk_is_single_threaded())
        pk_counter_fence();
}

/* The address comes by reference: see note_block. */
static NOINLINE void write_slowly(enum pk_heap_event id, void *const volatile *block, size_t size,
                                  pk_stack stack)
{
    struct pikes_write write;
    for (unsigned char *to = pk_write_begin_stack(&write, &pk_heap.provider, &pk_heap.events[id],
                                                  sizeof(struct pk_heap_allocate), stack);
         to; to = pikes_write_next(&write)) {
        store_u64(to + offsetof(struct pk_heap_allocate, address), (uintptr_t)*block);
        store_u64(to + offsetof(struct pk_heap_allocate, size), size);
    }
}

static ALWAYS_INLINE void note_block(enum pk_heap_event id, void *block, size_t size, size_t known,
                                     const struct pk_caller *caller)
{
    if (UNLIKELY(!pk_heap_is_on()))
        return;
    if (block)
        pk_heap_clear((char *)block + known, size - known);
    /* Slow paths go deeper than pk_wipe_frames, so no register that they save may have the address.
     */
    void *volatile kept = block;
    pk_heap_forget_registers();
    pk_stack stack = pk_stack_capture(*caller);
    follow_other_threads();
    struct pikes_room_ room;
    unsigned char *to = pk_room_take(&room, &pk_heap.provider, &pk_heap.events[id],
                                     sizeof(struct pk_heap_allocate), stack);
    if (UNLIKELY(!to)) {
        write_slowly(id, &kept, size, stack);
        return;
    }
    store_u64(to + offsetof(struct pk_heap_allocate, address), (uintptr_t)kept);
    store_u64(to + offsetof(struct pk_heap_allocate, size), size);
    pikes_publish_(room.lock, room.published);
}

static NOINLINE void write_address_slowly(enum pk_heap_event id, const void *block)
{
    PK_HEAP_WRITE(id, block, NULL);
}

static ALWAYS_INLINE void note_address(enum pk_heap_event id, const void *block)
{
    if (UNLIKELY(!pk_heap_is_on()))
        return;
    follow_other_threads();
    struct pikes_room_ room;
    unsigned char *to =
        pk_room_take(&room, &pk_heap.provider, &pk_heap.events[id], sizeof block, PK_STACK_NONE);
    if (UNLIKELY(!to)) {
        write_address_slowly(id, block);
        return;
    }
    store_u64(to, (uintptr_t)block);
    pikes_publish_(room.lock, room.published);
}

static void allocated(void *block, size_t size, size_t known, const struct pk_caller *caller)
{
    note_block(PK_HEAP_ALLOCATE, block, size, known, caller);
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
}

static void measured(void *block, size_t size)
{
    struct pk_heap_allocate payload = {(uintptr_t)block, size};
    PK_HEAP_WRITE(PK_HEAP_USABLE, payload, NULL);
}

static void arena(uintptr_t start, size_t size, bool is_held)
{
    struct pk_heap_arena payload = {start, size, is_held};
    PK_HEAP_WRITE(PK_HEAP_ARENA, payload, NULL);
}

const struct pk_block_observer pk_heap_observer = {allocated, freeing,  resizing,
                                                   resized,   measured, arena};
