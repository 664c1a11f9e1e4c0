/* Searches stacks for a function, each node once. */
#include "viewer/store/marks.h"

enum verdict {
    UNKNOWN,
    YES,
    NO
};

void marks_deinit(struct marks *marks)
{
    ARRAY_DEINIT(&marks->by_stack);
    free(marks->summer);
    arena_deinit(&marks->arena);
    *marks = (struct marks){0};
}

pk_error *marks_choose(struct marks *marks, const struct store *store, const char *function)
{
    if (marks->function && strcmp(marks->function, function) == 0)
        return NULL;
    marks_deinit(marks);
    marks->store = store;
    TRY_ALLOC(marks->summer = cpu_summer_create(store));
    TRY_ALLOC(marks->sums = ARENA_NEW(&marks->arena, struct block_sums,
                                      store_table(store, "cpu")->blocks.count + 1));
    TRY_ALLOC(marks->function = arena_strdup(&marks->arena, function));
    return NULL;
}

/* Callers have lower ids, so the array has room for them all. */
static bool has_function(struct marks *marks, const struct stack *stack)
{
    const struct stack *decider = stack;
    uint8_t *verdicts = marks->by_stack.items;
    for (; decider && !verdicts[decider->id]; decider = decider->caller) {
        const char *function = decider->frame->function;
        if (function && strcmp(function, marks->function) == 0) {
            verdicts[decider->id] = YES;
            break;
        }
    }
    uint8_t verdict = decider ? verdicts[decider->id] : NO;
    for (; stack != decider; stack = stack->caller)
        verdicts[stack->id] = verdict;
    return verdict == YES;
}

pk_error *marks_find_skipped(struct marks *marks, const struct block *block, int64_t *skipped)
{
    int64_t stacks[BLOCK_ROWS];
    block_unpack(block, ROW_STACK, stacks);
    block_unpack(block, store_table(marks->store, "cpu")->table->idle_cell, skipped);
    for (size_t i = 0; i < block->count; i++) {
        const struct stack *stack = (union cell){stacks[i]}.stack;
        if (stack && stack->id >= marks->by_stack.capacity)
            TRY_ALLOC(ARRAY_RESERVE(&marks->by_stack, (size_t)stack->id + 1));
        skipped[i] |= !stack || !has_function(marks, stack);
    }
    return NULL;
}

pk_error *marks_sums(struct marks *marks, size_t index, const struct block_sums **out)
{
    *out = &marks->sums[index];
    if (marks->sums[index].owners)
        return NULL;
    const struct block *block = store_table(marks->store, "cpu")->blocks.items[index];
    int64_t skipped[BLOCK_ROWS];
    TRY(marks_find_skipped(marks, block, skipped));
    return cpu_summer_sum(marks->summer, block, skipped, &marks->arena, &marks->sums[index]);
}
