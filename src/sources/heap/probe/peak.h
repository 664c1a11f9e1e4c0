/*
 * Follows what each stack had live when the heap was largest, so that a report need not replay the
 * trace for it. It counts as the table heap does: all processes, less what children inherited.
 */
#pragma once

#include "sources/heap/tables/tracker.h"

struct stack_share {
    struct pk_heap_peak now;
    struct pk_heap_peak before; /* its first change since that peak */
    uint64_t peak_number;
};

/* Start it zeroed. */
struct heap_peak {
    ARRAY(struct stack_share) stacks; /* by the writer's number */
    uint64_t live_bytes, peak_bytes;
    uint64_t peak_number; /* each higher peak has a new one */
};

static inline void peak_deinit(struct heap_peak *peak)
{
    ARRAY_DEINIT(&peak->stacks);
}

/* `sign` is 1 for a block that comes, and -1 for one that goes. False if memory ran out. */
static inline bool peak_note(struct heap_peak *peak, const struct heap_process *process,
                             const struct heap_block *block, int sign)
{
    if (UNLIKELY(block->flags & PK_BLOCK_INHERITED))
        return true;
    if (UNLIKELY(!ARRAY_RESERVE(&peak->stacks, block->stack + 1)))
        return false;
    struct stack_share *share = &peak->stacks.items[block->stack];
    if (share->peak_number != peak->peak_number) {
        share->before = share->now;
        share->peak_number = peak->peak_number;
    }
    struct heap_weight weight = heap_weight_of(process, block);
    share->now.blocks += (uint64_t)sign * weight.blocks;
    share->now.bytes += (uint64_t)sign * weight.bytes;
    peak->live_bytes += (uint64_t)sign * weight.bytes;
    if (sign > 0 && peak->live_bytes > peak->peak_bytes) {
        peak->peak_bytes = peak->live_bytes;
        peak->peak_number++;
    }
    return true;
}

static inline bool peak_note_end(struct heap_peak *peak, const struct heap_process *process)
{
    bool has_room = true;
    for (struct block_walk walk = {.skips_inherited_pages = true};
         has_room && blocks_next(&process->blocks, &walk);)
        has_room = peak_note(peak, process, &walk.block, -1);
    return has_room;
}

/* For a stack below stacks.capacity. */
static inline struct pk_heap_peak peak_share_of(const struct heap_peak *peak, size_t stack)
{
    const struct stack_share *share = &peak->stacks.items[stack];
    return share->peak_number == peak->peak_number ? share->before : share->now;
}
