/* Readers for passes, and the list of stacks that the table `frames` is made from. */
#include "query/sql/traces.h"

void sql_traces_deinit(struct sql_traces *traces)
{
    for (size_t i = 0; i < traces->readers.count; i++)
        reader_destroy(traces->readers.items[i]);
    ARRAY_DEINIT(&traces->readers);
    ARRAY_DEINIT(&traces->stacks);
    pair_map_deinit(&traces->stack_numbers);
}

pk_error *sql_traces_reader(struct sql_traces *traces, struct reader **out)
{
    *out = traces->reader;
    if (traces->has_begun) {
        TRY_ALLOC(ARRAY_RESERVE(&traces->readers, traces->readers.count + 1));
        TRY(traces->open_again(traces->context, out));
        traces->readers.items[traces->readers.count++] = *out;
    }
    traces->has_begun = true;
    return NULL;
}

pk_error *sql_traces_note_stack(struct sql_traces *traces, int64_t key, const struct stack *stack)
{
    if (pair_map_get(&traces->stack_numbers, (uint64_t)key, 0))
        return NULL;
    TRY_ALLOC(ARRAY_PUSH(&traces->stacks, (struct keyed_stack){key, stack}));
    TRY_ALLOC(pair_map_put(&traces->stack_numbers, (uint64_t)key, 0, traces->stacks.count));
    return NULL;
}

struct stack_pass {
    struct row_consumer consumer;
    struct sql_traces *traces;
    struct stack_keys keys;
    struct scan scan;
};

static void stack_pass_deinit(struct stack_pass *pass)
{
    scan_deinit(&pass->scan);
    stack_keys_deinit(&pass->keys);
}

static pk_error *take_stack(struct row_consumer *consumer, const union cell *row,
                            const struct event *event)
{
    (void)event;
    struct stack_pass *pass = CONTAINER_OF(consumer, struct stack_pass, consumer);
    int64_t key;
    if (!row[ROW_STACK].stack)
        return NULL;
    TRY(stack_key(&pass->keys, row[ROW_STACK].stack, &key));
    return sql_traces_note_stack(pass->traces, key, row[ROW_STACK].stack);
}

pk_error *sql_traces_note_all_stacks(struct sql_traces *traces)
{
    if (traces->has_all_stacks)
        return NULL;
    CLEANUP(stack_pass_deinit) struct stack_pass pass = {{take_stack}, traces};
    struct row_selection selection = {traces->selection.range};
    for (const struct table *const *table = all_tables; *table; table++)
        TRY(scan_add_consumer(&pass.scan, *table, &selection, &pass.consumer));
    struct reader *reader;
    TRY(sql_traces_reader(traces, &reader));
    TRY(scan_run(&pass.scan, reader, selection.range));
    traces->has_all_stacks = true;
    return NULL;
}
