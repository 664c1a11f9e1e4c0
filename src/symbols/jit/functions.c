/* The index is sorted again only once in a while, since it grows between searches. */
#include "symbols/jit/functions.h"

void jit_functions_deinit(struct jit_functions *functions)
{
    arena_deinit(&functions->arena);
    ARRAY_DEINIT(&functions->list);
    ARRAY_DEINIT(&functions->index);
    ARRAY_DEINIT(&functions->found);
}

pk_error *jit_functions_add(struct jit_functions *functions, struct jit_function function)
{
    TRY_ALLOC(ARRAY_PUSH(&functions->list, function) &&
              range_index_add(&functions->index, function.start, function.start + function.size,
                              functions->list.count - 1));
    return NULL;
}

static int compare_positions(const void *a, const void *b)
{
    const size_t *first = a, *second = b;
    return (*first > *second) - (*first < *second);
}

pk_error *jit_functions_find(struct jit_functions *functions, uint64_t address)
{
    range_index *index = &functions->index;
    if (index->count - functions->sorted > 32 + index->count / 128) {
        TRY_ALLOC(range_index_seal(index));
        functions->sorted = index->count;
    }
    range_index sorted = *index;
    sorted.count = functions->sorted;
    functions->found.count = 0;
    for (const struct indexed_range *range = range_index_find(&sorted, address); range;
         range = range_index_next(&sorted, range, address))
        TRY_ALLOC(ARRAY_PUSH(&functions->found, range->value));
    for (size_t i = functions->sorted; i < index->count; i++)
        if (address >= index->items[i].start && address < index->items[i].end)
            TRY_ALLOC(ARRAY_PUSH(&functions->found, index->items[i].value));
    ARRAY_SORT(&functions->found, compare_positions);
    return NULL;
}
