/* One sorted array, and a stack of the pending ones that is threaded through it. */
#include "sources/heap/probe/targets.h"

void targets_deinit(struct targets *targets)
{
    free(targets->all);
    ranges_deinit(&targets->pooled);
}

static int compare_addresses(const void *first, const void *second)
{
    const struct target *a = first, *b = second;
    return COMPARE(a->range.start, b->range.start);
}

/* A heap that has only grown is in order already. */
static void sort(struct target *targets, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        if (targets[i].range.start < targets[i - 1].range.start) {
            qsort(targets, count, sizeof *targets, compare_addresses);
            return;
        }
    }
}

pk_error *targets_init(struct targets *targets, const struct heap_process *process)
{
    size_t count = process->blocks.count, position = 0, pooled_from = count, allocated = 0;
    *targets = (struct targets){.count = count, .span.start = count ? UINT64_MAX : 0};
    TRY_ALLOC(targets->all = calloc(count + 1, sizeof *targets->all));
    for (struct heap_block *block; (block = blocks_next(&process->blocks, &position));) {
        struct range range = {block->address, block->address + MAX(block->size + block->slack, 1)};
        size_t index = block->flags & PK_BLOCK_POOLED ? --pooled_from : allocated++;
        targets->all[index] = (struct target){range, block, .verdict = PK_DEFINITE};
        targets->span.start = MIN(targets->span.start, range.start);
        targets->span.end = MAX(targets->span.end, range.end);
    }
    targets->pooled_from = pooled_from;
    targets->with_verdict[PK_DEFINITE] = count;
    sort(targets->all, pooled_from);
    sort(targets->all + pooled_from, count - pooled_from);
    for (size_t i = pooled_from; i < count; i++)
        TRY_ALLOC(ranges_add(&targets->pooled, targets->all[i].range));
    return NULL;
}

struct target *targets_find_before(struct targets *targets, enum target_kind kind, uint64_t address)
{
    enum {
        NEAR = 4
    };
    size_t first = kind == TARGETS_POOLED ? targets->pooled_from : 0;
    size_t end = kind == TARGETS_POOLED ? targets->count : targets->pooled_from;
    if (first == end || address < targets->all[first].range.start)
        return NULL;
    /* Blocks mostly point to their neighbours. */
    size_t last = targets->last_found;
    if (last >= first + NEAR && last + NEAR < end &&
        targets->all[last - NEAR].range.start <= address &&
        address < targets->all[last + NEAR].range.start) {
        first = last - NEAR;
        end = last + NEAR;
    }
    struct target *target = targets->all + first;
    for (size_t count = end - first; count > 1; count -= count / 2)
        target += target[count / 2].range.start <= address ? count / 2 : 0;
    targets->last_found = (size_t)(target - targets->all);
    return target;
}

void targets_set_verdict(struct targets *targets, struct target *target, enum pk_verdict verdict)
{
    targets->with_verdict[target->verdict]--;
    targets->with_verdict[verdict]++;
    target->verdict = verdict;
    if (target->is_pending)
        return;
    target->is_pending = true;
    target->next_pending = targets->pending;
    targets->pending = (uint32_t)(target - targets->all) + 1;
}

struct target *targets_take_pending(struct targets *targets)
{
    if (!targets->pending)
        return NULL;
    struct target *target = &targets->all[targets->pending - 1];
    targets->pending = target->next_pending;
    target->is_pending = false;
    return target;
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
