/*
 * A sampled block that is small and lives long gives up its guard page for a pattern. libc compares
 * and copies short strings with masked vector loads, and one that reaches into a missing page takes
 * a hundred times as long. A few such blocks in a hot loop would cost more than all the checks.
 */
#include "sources/verifier/agent/pool/pool.h"

#include <string.h>

enum {
    LARGEST_AGING = 256
};

static bool is_small(struct slot slot)
{
    return slot.block->size <= LARGEST_AGING && slot.span->class == 0 && slot.block->offset &&
           !slot.block->is_nonpaged;
}

static bool guards_next_start(struct slot slot)
{
    const struct block *next = slot.block + 1;
    return next < slot.span->blocks + slot.span->used && next->state == BLOCK_LIVE && !next->offset;
}

void aging_add(struct slot slot)
{
    if (verifier.settings.guard_mode == PK_GUARD_SAMPLE && !verifier.settings.guard_at_start &&
        is_small(slot))
        queue_push(&arena_of(slot)->young, slot);
}

NOINLINE void aging_step(struct arena *arena)
{
    for (size_t older = MIN(arena->older, arena->young.count); older; older--) {
        struct slot slot = queue_take_oldest(&arena->young);
        if (traps_hold(slot)) {
            queue_push(&arena->young, slot);
            continue;
        }
        if (slot.block->state != BLOCK_LIVE || slot.block->is_aged || !is_small(slot) ||
            guards_next_start(slot) || !span_open_guard(slot))
            continue;
        memset((char *)slot_start(slot) + verifier.page_size, SLACK_BYTE, MOST_SLACK);
        /* Last, since another thread may fork at any moment. */
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
        slot.block->is_aged = true;
        counters_change_cover(slot, 0, -block_ends_at_guard(slot));
    }
    arena->older = arena->young.count;
}
