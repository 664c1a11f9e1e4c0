/* Keeps a scan's blocks in one sorted array, with a stack of the pending ones threaded through. */
#include "sources/heap/probe/targets.h"

#include "base/cleanup.h"

void targets_deinit(struct targets *targets)
{
    free(targets->all);
    ranges_deinit(&targets->pooled);
    blocks_deinit(&targets->made_from);
    *targets = (struct targets){0};
}

static int compare_targets(const void *first, const void *second)
{
    const struct target *a = first, *b = second;
    return a->kind != b->kind ? COMPARE(a->kind, b->kind) : COMPARE(a->range.start, b->range.start);
}

/* A heap that has only grown is in order already. */
static void sort(struct target *targets, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        if (compare_targets(&targets[i], &targets[i - 1]) < 0) {
            qsort(targets, count, sizeof *targets, compare_targets);
            return;
        }
    }
}

static bool is_unchanged(const struct targets *targets, const struct block_table *blocks,
                         size_t page)
{
    const block_pages *old = &targets->made_from.entries, *new = &blocks->entries;
    return page < old->count && page < new->count && old->items[page].data == new->items[page].data;
}

static struct target fresh_target(struct range range, uint32_t block, enum target_kind kind)
{
    return (struct target){range, block, .kind = kind, .verdict = PK_DEFINITE};
}

/* Returns how many stay. */
static size_t drop_changed(struct targets *targets, const struct block_table *blocks)
{
    size_t kept = 0;
    for (size_t i = 0; i < targets->count; i++) {
        struct target target = targets->all[i];
        if (is_unchanged(targets, blocks, target.block / BLOCKS_IN_PAGE))
            targets->all[kept++] = fresh_target(target.range, target.block, target.kind);
    }
    return kept;
}

static void list_changed(const struct targets *targets, const struct block_table *blocks,
                         struct target *to)
{
    for (struct block_walk walk = {0}; blocks_next(blocks, &walk);) {
        const struct heap_block *block = &walk.block;
        struct range range = {block->address, block->address + MAX(block->size + block->slack, 1)};
        if (is_unchanged(targets, blocks, walk.number / BLOCKS_IN_PAGE))
            walk.number |= BLOCKS_IN_PAGE - 1;
        else
            *to++ =
                fresh_target(range, walk.number,
                             block->flags & PK_BLOCK_POOLED ? TARGETS_POOLED : TARGETS_ALLOCATED);
    }
}

/* Both the first `kept` and the rest are in order. */
static pk_error *merge(struct target *all, size_t kept, size_t count)
{
    size_t added = count - kept;
    if (!kept || !added)
        return NULL;
    AUTO_FREE struct target *new = malloc(added * sizeof *new);
    TRY_ALLOC(new);
    memcpy(new, all + kept, added * sizeof *new);
    while (added)
        all[--count] = kept && compare_targets(&all[kept - 1], &new[added - 1]) > 0 ? all[--kept]
                                                                                    : new[--added];
    return NULL;
}

pk_error *targets_update(struct targets *targets, const struct block_table *blocks)
{
    size_t count = blocks->count, kept = drop_changed(targets, blocks);
    targets->count = 0;
    struct target *all = realloc(targets->all, (count + 1) * sizeof *all);
    if (all) {
        targets->all = all;
        list_changed(targets, blocks, all + kept);
    }
    blocks_deinit(&targets->made_from);
    TRY_ALLOC(all);
    sort(all + kept, count - kept);
    TRY(merge(all, kept, count));

    ranges_deinit(&targets->pooled);
    *targets = (struct targets){all, count, count, .with_verdict[PK_DEFINITE] = count};
    while (targets->pooled_from && all[targets->pooled_from - 1].kind == TARGETS_POOLED)
        targets->pooled_from--;
    if (targets->pooled_from)
        targets->span = (struct range){all[0].range.start, all[targets->pooled_from - 1].range.end};
    for (size_t i = targets->pooled_from; i < count; i++) {
        TRY_ALLOC(ranges_add(&targets->pooled, all[i].range));
        targets->span.start = i ? MIN(targets->span.start, all[i].range.start) : all[i].range.start;
        targets->span.end = MAX(targets->span.end, all[i].range.end);
    }
    return NULL;
}

void targets_visit(const struct targets *targets, const struct target *target,
                   struct remote_memory *memory, memory_visitor *visit, void *context)
{
    struct range left = target->range;
    const range_set *pooled = &targets->pooled;
    size_t i = target >= targets->all + targets->pooled_from || !pooled->count
                   ? SIZE_MAX
                   : ranges_search(pooled, left.start);
    for (; i < pooled->count && pooled->items[i].start < left.end; i++) {
        memory_visit(memory, (struct range){left.start, pooled->items[i].start}, PAGES_IN_USE,
                     visit, context);
        left.start = pooled->items[i].end;
    }
    memory_visit(memory, left, PAGES_IN_USE, visit, context);
}
