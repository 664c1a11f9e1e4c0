/* Tells the tool of each verified block: in the counters, the outstanding list and the log. */
#include "sources/verifier/agent/pool/pool.h"
#include "sources/verifier/agent/report.h"

#include <string.h>

enum {
    RECORDS_AT_ONCE = 32,
    MOST_PENDING_BYTES = 32 << 10,
    MOST_PENDING_BLOCKS = 512,
};

static uint16_t generation;

void counters_start(void)
{
    generation = (uint16_t)(generation % UINT16_MAX + 1);
    for (struct arena *arena = arenas; arena < arenas + arena_count; arena++) {
        arena->counts = NULL;
        arena->next_entry = arena->entries_end = NULL;
        arena->first_free_record = arena->next_record = arena->records_end = 0;
    }
}

static NOINLINE struct pk_verifier_arena *begin_counts(struct arena *arena)
{
    SET_BITS(&verifier.process->used_arenas, BIT(arena->number));
    return arena->counts = &verifier.process->arenas[arena->number];
}

static ALWAYS_INLINE struct pk_verifier_arena *counts_of(struct arena *arena)
{
    return LIKELY(arena->counts) ? arena->counts : begin_counts(arena);
}

void counters_add_attempt(struct arena *arena)
{
    counts_of(arena)->attempted++;
}

static NOINLINE void settle(struct pk_pool_use *total, struct pk_pool_change *change)
{
    struct pk_pool_change made = *change;
    *change = (struct pk_pool_change){0};
    spans_lock();
    pk_pool_use_change(total, made);
    spans_unlock();
}

static ALWAYS_INLINE void note_change(struct pk_pool_change *change, int sign, int64_t size)
{
    change->blocks += sign;
    change->bytes += sign * size;
    if (sign < 0)
        return;
    change->peak_blocks = MAX(change->peak_blocks, change->blocks);
    change->peak_bytes = MAX(change->peak_bytes, change->bytes);
}

static NOINLINE void count_nonpaged(const struct block *block, int sign)
{
    struct pk_pool_use *totals[] = {&verifier.process->statistics.nonpaged,
                                    &verifier_module(block->module)->nonpaged};
    for (size_t i = 0; i < COUNT_OF(totals); i++) {
        struct pk_pool_change change = {0};
        note_change(&change, sign, block->size);
        settle(totals[i], &change);
    }
}

static ALWAYS_INLINE bool is_large(const struct pk_pool_change *change, int sign)
{
    return sign * change->bytes > MOST_PENDING_BYTES || sign * change->blocks > MOST_PENDING_BLOCKS;
}

static void add_change(struct pk_pool_use *total, struct pk_pool_change *pending,
                       struct pk_pool_change change)
{
    *pending =
        (struct pk_pool_change){pending->blocks + change.blocks, pending->bytes + change.bytes,
                                MAX(pending->peak_blocks, pending->blocks + change.peak_blocks),
                                MAX(pending->peak_bytes, pending->bytes + change.peak_bytes)};
    if (is_large(pending, 1) || is_large(pending, -1))
        settle(total, pending);
}

static NOINLINE void pass_on_latest(struct pk_verifier_arena *counts)
{
    struct pk_pool_change latest = counts->latest;
    counts->latest = (struct pk_pool_change){0};
    uint16_t module = counts->latest_module;
    size_t place = module % PK_ARENA_MODULES;
    if (counts->modules[place] != module && counts->modules[place])
        settle(&verifier_module(counts->modules[place])->paged, &counts->by_module[place]);
    counts->modules[place] = module;
    add_change(&verifier.process->statistics.paged, &counts->paged, latest);
    add_change(&verifier_module(module)->paged, &counts->by_module[place], latest);
}

static ALWAYS_INLINE void count(struct arena *arena, const struct block *block, int sign)
{
    if (UNLIKELY(block->is_nonpaged)) {
        count_nonpaged(block, sign);
        return;
    }
    struct pk_verifier_arena *counts = counts_of(arena);
    if (UNLIKELY(counts->latest_module != block->module)) {
        pass_on_latest(counts);
        counts->latest_module = block->module;
    }
    note_change(&counts->latest, sign, block->size);
    if (UNLIKELY(is_large(&counts->latest, sign)))
        pass_on_latest(counts);
}

struct pk_pool_use counters_paged_use(unsigned module)
{
    const struct pk_verifier_process *process = verifier.process;
    return pk_paged_use(process, module,
                        module ? verifier_module((uint16_t)module)->paged
                               : process->statistics.paged);
}

/* An entry that has no room in its ring is written where nobody reads it. */
static NOINLINE struct pk_log_entry *find_entry(struct arena *arena, uint64_t position)
{
    enum pk_table table = PK_TABLE_POOL_LOGS + arena->number;
    uint32_t size = verifier.settings.log_size, index = (uint32_t)position & (size - 1);
    uint32_t end = MIN(pk_table_part_end(pk_table_shape(table), index), size);
    struct pk_log_entry *entry = verifier_reach(table, index);
    arena->entries_end = entry ? entry + (end - index) : NULL;
    return entry ? entry : &verifier_unread_entry;
}

static ALWAYS_INLINE void log_block(struct arena *arena, const struct call *call,
                                    enum pk_log_action action, const struct block *block,
                                    uintptr_t address)
{
    uint64_t position = counts_of(arena)->logged++;
    /* A signal handler that forks may clear these at any point. */
    struct pk_log_entry *entry = LOAD_RELAXED(&arena->next_entry);
    if (UNLIKELY((uintptr_t)entry >= (uintptr_t)arena->entries_end))
        entry = find_entry(arena, position);
    arena->next_entry = entry + 1;
    log_begin_at(entry);
    entry->address = address;
    entry->size = block->size;
    entry->stack = verifier_node_number(call->node);
    entry->action = action;
    memcpy(entry->name, &block->tag, sizeof block->tag);
    log_end(entry, position);
    __builtin_prefetch(entry + 8, 1);
}

/* Several at once, so that two arenas do not write to one cache line. */
static NOINLINE bool take_new_records(struct arena *arena)
{
    uint32_t *count = &verifier.process->block_count;
    for (;;) {
        uint32_t first = LOAD(count), end = (first | (RECORDS_AT_ONCE - 1)) + 1;
        if (!first || first >= PK_VERIFIER_BLOCKS || !verifier_reach(PK_TABLE_BLOCKS, first))
            return false;
        if (SWAP_IF(count, first, end)) {
            arena->next_record = first;
            arena->records_end = end;
            return true;
        }
    }
}

/* NULL if the list is full. The program could have overwritten the links. */
static ALWAYS_INLINE struct pk_verifier_block *take_record(struct arena *arena, uint32_t *number)
{
    struct pk_verifier_block *record = NULL;
    uint32_t next = arena->first_free_record;
    if (next) {
        record = verifier_find(PK_TABLE_BLOCKS, next);
        arena->first_free_record = record ? record->next_free % PK_VERIFIER_BLOCKS : 0;
    } else if (arena->next_record < arena->records_end || take_new_records(arena)) {
        next = arena->next_record++;
        record = verifier_find(PK_TABLE_BLOCKS, next);
    }
    *number = record ? next : 0;
    return record;
}

void counters_add_range(struct arena *arena, const struct call *call, struct block *range,
                        uintptr_t address)
{
    range->generation = generation;
    count(arena, range, 1);
    log_block(arena, call, PK_ACTION_ALLOCATE, range, address);
    struct pk_verifier_block *record = take_record(arena, &range->record);
    if (!record)
        return;
    record->size = range->size;
    record->stack = verifier_node_number(call->node);
    record->tag = range->tag;
    record->module = range->module;
    record->is_nonpaged = range->is_nonpaged;
    /* Pairs with the tool's load. */
    STORE_RELEASE(&record->address, address);
}

static ALWAYS_INLINE struct pk_verifier_block *record_of(const struct block *block)
{
    return block->record ? verifier_find(PK_TABLE_BLOCKS, block->record) : NULL;
}

bool counters_have(const struct block *block)
{
    return block->generation == generation;
}

void counters_remove(struct arena *arena, const struct call *call, const struct block *block,
                     uintptr_t address)
{
    if (call->node)
        log_block(arena, call, PK_ACTION_FREE, block, address);
    if (!counters_have(block))
        return;
    count(arena, block, -1);
    struct pk_verifier_block *record = record_of(block);
    if (record) {
        STORE_RELAXED(&record->address, 0);
        record->next_free = arena->first_free_record;
        arena->first_free_record = block->record;
    }
}

void counters_add(struct arena *arena, const struct call *call, struct block *block,
                  uintptr_t address)
{
    struct pk_verifier_arena *counts = counts_of(arena);
    counts->succeeded++;
    if (UNLIKELY(block->tag))
        counts->tagged++;
    counters_add_range(arena, call, block, address);
}

void counters_add_guarded(struct slot slot)
{
    VERIFIER_COUNT(special);
    if (slot.block->is_patterned)
        counters_change_cover(slot, block_starts_at_guard(slot), block_ends_at_guard(slot));
}

void counters_change_cover(struct slot slot, int start, int end)
{
    /* A forked child has its parent's counts until it has started. */
    if (!*verifier.generation || !counters_have(slot.block))
        return;
    verifier_add(&verifier.process->statistics.exact_start, start);
    verifier_add(&verifier.process->statistics.exact_end, end);
}

void counters_set_nonpaged(struct slot slot, bool is_nonpaged)
{
    struct block *block = slot.block;
    if (!counters_have(block) || block->is_nonpaged == is_nonpaged)
        return;
    count(arena_of(slot), block, -1);
    block->is_nonpaged = is_nonpaged;
    count(arena_of(slot), block, 1);
    if (record_of(block))
        record_of(block)->is_nonpaged = is_nonpaged;
}
