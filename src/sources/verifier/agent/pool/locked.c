/* Nonpaged memory: the blocks and other ranges that a verified module locks. */
#include "agent/allocator/allocator.h"
#include "sources/verifier/agent/pool/pool.h"

#include <pikes/verifier.h>
#include <string.h>

enum {
    RANGES = 1024 /* more than these are not counted */
};

/* Locked memory outside the heap. A range whose address is 0 is free. */
static struct {
    uintptr_t address;
    struct block block;
} ranges[RANGES];
static size_t ranges_used;

static void forget_ranges(const struct call *call, uintptr_t address, size_t size)
{
    for (size_t i = 0; i < ranges_used; i++) {
        if (ranges[i].address && ranges[i].address - address < size) {
            counters_remove(arenas, call, &ranges[i].block, ranges[i].address);
            ranges[i].address = 0;
        }
    }
}

static void add_range(const struct call *call, uintptr_t address, size_t size)
{
    size_t i = 0;
    while (i < ranges_used && ranges[i].address)
        i++;
    if (i == RANGES)
        return;
    STORE_RELAXED(&ranges_used, MAX(ranges_used, i + 1));
    ranges[i].address = address;
    ranges[i].block = (struct block){size, call->node->owner, call->stack,
                                     .tag = verifier_thread.tag, .is_nonpaged = true};
    counters_add_range(arenas, call, &ranges[i].block, address);
}

/* Passes on the result of the call that locked or unlocked the range. */
static int note_change(int result, const void *start, size_t size, bool is_locked)
{
    if (result != 0 || !size || !verifier_enter(ANY_CHECK))
        return result;
    struct call call = {.stack = verifier_stack()};
    call.node = verifier_node(call.stack);
    if (pool_lock()) {
        struct slot slot = slot_holding((uintptr_t)start);
        forget_ranges(&call, (uintptr_t)start, size);
        if (slot.span)
            counters_set_nonpaged(slot, is_locked);
        else if (is_locked && call_is_verified(&call))
            add_range(&call, (uintptr_t)start, size);
        pool_unlock();
    }
    verifier_leave();
    return result;
}

PK_HOOK int mlock(const void *start, size_t size)
{
    return note_change((int)syscall(SYS_mlock, start, size), start, size, true);
}

PK_HOOK int mlock2(const void *start, size_t size, unsigned flags)
{
    return note_change((int)syscall(SYS_mlock2, start, size, flags), start, size, true);
}

PK_HOOK int munlock(const void *start, size_t size)
{
    return note_change((int)syscall(SYS_munlock, start, size), start, size, false);
}

void pk_server_unmapped(const void *start, size_t size)
{
    if (LOAD_RELAXED(&ranges_used))
        note_change(0, start, size, false);
}

/* Through malloc, so that the other agents see the block too. */
void *pikes_verifier_alloc_(size_t size, const char *tag, int is_nonpaged)
{
    const char *before = pikes_verifier_set_tag_(tag);
    pool_is_nonpaged = is_nonpaged;
    void *block = is_nonpaged ? calloc(1, size) : malloc(size);
    pool_is_nonpaged = false;
    pikes_verifier_set_tag_(before);
    if (!block || !is_nonpaged || syscall(SYS_mlock, block, size) == 0)
        return block;
    free(block);
    return NULL;
}
