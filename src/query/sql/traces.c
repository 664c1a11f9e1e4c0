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

static pk_error *next_reader(struct sql_traces *traces, struct reader **out)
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

pk_error *sql_traces_reader(struct sql_traces *traces, const struct relation *relation,
                            uint64_t columns, struct reader **out)
{
    TRY(next_reader(traces, out));
    if (relation->table->shows_events && !traces->selection.filter_count &&
        !(relation_cells(relation, columns) >> ROW_STACK & 1))
        reader_skip_stacks(*out);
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

struct stack_consumer {
    struct row_consumer consumer;
    struct sql_traces *traces;
    struct stack_keys *keys;
    uint64_t cells; /* a bit for each that has a stack */
};

static pk_error *take_stacks(struct row_consumer *consumer, const union cell *row,
                             const struct event *event)
{
    (void)event;
    const struct stack_consumer *own = CONTAINER_OF(consumer, struct stack_consumer, consumer);
    for (uint64_t left = own->cells; left; left &= left - 1) {
        const struct stack *stack = row[__builtin_ctzll(left)].stack;
        int64_t key;
        if (!stack)
            continue;
        TRY(stack_key(own->keys, stack, &key));
        TRY(sql_traces_note_stack(own->traces, key, stack));
    }
    return NULL;
}

static uint64_t cells_with_stacks(const struct table *table)
{
    uint64_t cells = UINT64_C(1) << ROW_STACK;
    for (const struct table_column *own = table->columns; own && own->name; own++)
        cells |= (uint64_t)(own->type == CELL_STACK) << own->cell;
    return cells;
}

pk_error *sql_traces_note_all_stacks(struct sql_traces *traces)
{
    if (traces->has_all_stacks)
        return NULL;
    CLEANUP(stack_keys_deinit) struct stack_keys keys = {0};
    CLEANUP(scan_deinit) struct scan scan = {0};
    struct stack_consumer consumers[MOST_TABLES];
    struct row_selection selection = {traces->selection.range};
    for (size_t i = 0; all_tables[i]; i++) {
        consumers[i] =
            (struct stack_consumer){{take_stacks}, traces, &keys, cells_with_stacks(all_tables[i])};
        TRY(scan_add_consumer(&scan, all_tables[i], &selection, &consumers[i].consumer));
    }
    struct reader *reader;
    TRY(next_reader(traces, &reader));
    TRY(scan_run(&scan, reader, selection.range));
    traces->has_all_stacks = true;
    return NULL;
}
