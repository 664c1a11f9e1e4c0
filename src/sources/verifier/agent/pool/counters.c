/* Tells the tool of each verified block: in the counters, the outstanding list and the log. */
#include "sources/verifier/agent/pool/pool.h"
#include "sources/verifier/agent/report.h"

#include <string.h>

static struct {
    uint16_t generation;
    uint32_t first_free; /* record */
} ledger;

void counters_start(void)
{
    ledger.generation = (uint16_t)(ledger.generation % UINT16_MAX + 1);
    ledger.first_free = 0;
}

static ALWAYS_INLINE void use_more(struct pk_pool_use *use, uint64_t size)
{
    use->blocks++;
    use->bytes += size;
    use->peak_blocks = MAX(use->peak_blocks, use->blocks);
    use->peak_bytes = MAX(use->peak_bytes, use->bytes);
}

static ALWAYS_INLINE void use_less(struct pk_pool_use *use, uint64_t size)
{
    use->blocks--;
    use->bytes -= size;
}

static ALWAYS_INLINE void count(const struct block *block,
                                void (*change)(struct pk_pool_use *, uint64_t))
{
    struct pk_verifier_statistics *all = &verifier.process->statistics;
    struct pk_verifier_module *module = verifier_module(block->module);
    change(block->is_nonpaged ? &all->nonpaged : &all->paged, block->size);
    change(block->is_nonpaged ? &module->nonpaged : &module->paged, block->size);
}

static ALWAYS_INLINE void log_block(const struct call *call, enum pk_log_action action,
                                    const struct block *block, uintptr_t address)
{
    uint64_t position = verifier.process->logged[PK_LOG_POOL]++;
    struct pk_log_entry *entry = log_begin(PK_LOG_POOL, position);
    entry->address = address;
    entry->size = block->size;
    entry->stack = verifier_node_number(call->node);
    entry->action = action;
    memcpy(entry->name, &block->tag, sizeof block->tag);
    log_end(entry, position);
    __builtin_prefetch(entry + 8, 1);
}

/* NULL if the list is full. The program could have overwritten the links. */
static ALWAYS_INLINE struct pk_verifier_block *take_record(uint32_t *number)
{
    struct pk_verifier_process *process = verifier.process;
    struct pk_verifier_block *record = NULL;
    uint32_t next = ledger.first_free;
    if (next) {
        record = verifier_find(PK_TABLE_BLOCKS, next);
        ledger.first_free = record ? record->next_free % PK_VERIFIER_BLOCKS : 0;
    } else if ((next = process->block_count) < PK_VERIFIER_BLOCKS) {
        record = verifier_reach(PK_TABLE_BLOCKS, next);
        process->block_count += record != NULL;
    }
    *number = record ? next : 0;
    return record;
}

void counters_add_range(const struct call *call, struct block *range, uintptr_t address)
{
    range->generation = ledger.generation;
    count(range, use_more);
    log_block(call, PK_ACTION_ALLOCATE, range, address);
    struct pk_verifier_block *record = take_record(&range->record);
    if (!record)
        return;
    *record = (struct pk_verifier_block){.size = range->size,
                                         .stack = verifier_node_number(call->node),
                                         .tag = range->tag,
                                         .module = range->module,
                                         .is_nonpaged = range->is_nonpaged};
    /* Pairs with the tool's load. */
    STORE_RELEASE(&record->address, address);
}

static ALWAYS_INLINE struct pk_verifier_block *record_of(const struct block *block)
{
    return block->record ? verifier_find(PK_TABLE_BLOCKS, block->record) : NULL;
}

void counters_remove_range(const struct call *call, struct block *range, uintptr_t address)
{
    if (call->node)
        log_block(call, PK_ACTION_FREE, range, address);
    if (range->generation != ledger.generation)
        return;
    count(range, use_less);
    struct pk_verifier_block *record = record_of(range);
    if (record) {
        STORE_RELAXED(&record->address, 0);
        record->next_free = ledger.first_free;
        ledger.first_free = range->record;
    }
}

void counters_add(const struct call *call, struct slot slot)
{
    struct pk_verifier_statistics *statistics = &verifier.process->statistics;
    statistics->succeeded++;
    statistics->special += slot.span->is_guarded;
    statistics->untagged += !slot.block->tag;
    counters_add_range(call, slot.block, block_address(slot));
    if (UNLIKELY(slot.span->is_guarded) && slot.block->is_patterned)
        counters_change_cover(slot, block_starts_at_guard(slot), block_ends_at_guard(slot));
}

void counters_change_cover(struct slot slot, int start, int end)
{
    /* A forked child has its parent's counts until it has started. */
    if (!*verifier.generation || slot.block->generation != ledger.generation)
        return;
    verifier.process->statistics.exact_start += (uint64_t)start;
    verifier.process->statistics.exact_end += (uint64_t)end;
}

void counters_remove(const struct call *call, struct slot slot)
{
    counters_remove_range(call, slot.block, block_address(slot));
}

void counters_set_nonpaged(struct slot slot, bool is_nonpaged)
{
    struct block *block = slot.block;
    if (block->generation != ledger.generation || block->is_nonpaged == is_nonpaged)
        return;
    count(block, use_less);
    block->is_nonpaged = is_nonpaged;
    count(block, use_more);
    if (record_of(block))
        record_of(block)->is_nonpaged = is_nonpaged;
}

/* A child that only ends should not touch all of its parent's heap, some of which it may lack. */
void pool_at_abrupt_end(void)
{
    struct call call = {.node = verifier_node(PK_STACK_NONE)};
    if (!pool_lock())
        return;
    slots_check_freed(&call);
    for (struct slot slot = {0}; verifier.process->statistics.paged.blocks && slot_next(&slot);) {
        if (slot.block->state == BLOCK_LIVE && slot.block->is_patterned &&
            slot.block->generation == ledger.generation)
            patterns_check(&call, slot);
    }
    pool_unlock();
}
