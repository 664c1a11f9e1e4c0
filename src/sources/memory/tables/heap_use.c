/* A small block counts as resident, since its allocator has touched its page. */
#include "sources/memory/tables/heap_use.h"

#include "base/cleanup.h"

enum {
    SMALL_BLOCK = 4096,
    /* A smaller gap between blocks is the allocator's header and padding. */
    LEAST_GAP = 40,
    /* Blocks are walked when the heap has changed by one part in so many, or else at this pace. */
    CHANGE_PARTS = 50,
    BLOCKS_PER_MEASUREMENT = 20000,
};

void heap_use_deinit(struct heap_use *use)
{
    memory_tracker_deinit(&use->memory);
    heap_tracker_deinit(&use->heap);
}

bool heap_use_wants(const struct event_type *type)
{
    return is_memory_event(type) || is_heap_event(type);
}

/* The agent of --memory starts before the heap's, so a trace without it costs no replay. */
pk_error *heap_use_apply(struct heap_use *use, const struct event *event, struct row_sink *sink)
{
    if (event->type->provider_name[strlen("Pikes-")] == 'M')
        return memory_tracker_apply(&use->memory, event, sink);
    struct heap_event heap_event = heap_event_of(event);
    return use->memory.spaces.count ? heap_tracker_apply(&use->heap, &heap_event) : NULL;
}

const struct heap_process *heap_use_blocks(const struct heap_use *use,
                                           const struct address_space *space)
{
    const struct heap_process *process = heap_tracker_find(&use->heap, space->pid);
    return process && process->has_start && !process->has_ended ? process : NULL;
}

/* Not so a block that the program cut from another, or that the verifier serves. */
static bool is_in_heap(const struct heap_block *block, const range_set *heap)
{
    return !(block->flags & PK_BLOCK_POOLED) && ranges_hold(heap, block->address);
}

static bool has_moved(uint64_t now, uint64_t before, uint64_t whole)
{
    return MAX(now, before) - MIN(now, before) > whole / CHANGE_PARTS;
}

pk_error *heap_resident_live(const struct heap_process *process, const struct address_space *space,
                             struct live_estimate *estimate, uint64_t *out)
{
    uint64_t heap_bytes = space->parts[PART_HEAP];
    estimate->credit += BLOCKS_PER_MEASUREMENT;
    if (estimate->credit >= process->blocks.count ||
        has_moved(process->live_bytes, estimate->live_bytes, heap_bytes) ||
        has_moved(heap_bytes, estimate->heap_bytes, heap_bytes)) {
        CLEANUP(ranges_deinit) range_set heap = {0};
        TRY_ALLOC(space_list_heap(space, &heap));
        *estimate =
            (struct live_estimate){.live_bytes = process->live_bytes, .heap_bytes = heap_bytes};
        struct block_walk walk = {0};
        for (const struct heap_block *block; (block = blocks_next(&process->blocks, &walk));) {
            if (!is_in_heap(block, &heap))
                estimate->absent += heap_weight_of(process, block).bytes;
            else if (block->size > SMALL_BLOCK)
                estimate->absent +=
                    block->size -
                    MIN(block->size, region_list_resident(&space->regions,
                                                          range_of(block->address, block->size)));
        }
    }
    *out = MIN(process->live_bytes - MIN(estimate->absent, process->live_bytes), heap_bytes);
    return NULL;
}

static int compare_pins(const void *left, const void *right)
{
    const struct pin *a = left, *b = right;
    return COMPARE(a->block.address, b->block.address);
}

pk_error *heap_find_pins(const struct heap_process *process, const struct address_space *space,
                         pin_list *out)
{
    CLEANUP(ranges_deinit) range_set heap = {0};
    TRY_ALLOC(space_list_heap(space, &heap));
    out->count = 0;
    size_t kept = 0;
    struct block_walk walk = {0};
    for (const struct heap_block *block; (block = blocks_next(&process->blocks, &walk));)
        TRY_ALLOC(!is_in_heap(block, &heap) || ARRAY_PUSH(out, (struct pin){*block}));
    ARRAY_SORT(out, compare_pins);
    uint64_t last_end = 0;
    for (size_t i = 0; i < out->count; i++) {
        struct pin pin = out->items[i];
        uint64_t floor = heap.items[ranges_search(&heap, pin.block.address)].start;
        struct range gap = {MAX(last_end, floor), pin.block.address};
        last_end = MAX(last_end, range_of(pin.block.address, pin.block.size).end);
        if (gap.start < gap.end && gap.end - gap.start >= LEAST_GAP &&
            (pin.pinned = region_list_resident(&space->regions, gap)))
            out->items[kept++] = pin;
    }
    out->count = kept;
    return NULL;
}
