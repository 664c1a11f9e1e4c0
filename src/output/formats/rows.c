/* Scans the tables into a store, and gives it each stack's frames when a row first uses them. */
#include "output/formats/rows.h"

#include "base/pair_map.h"

struct copying {
    const struct export_job *job;
    struct row_store *store;
    struct scan scan;
    struct relation_reader reader;
    struct pair_map stored_stacks; /* by part and key */
    struct copied_table *tables[SCAN_MAX_TABLES];
    size_t table_count;
    bool has_rows;
    struct arena arena;
};

struct copied_table {
    struct row_consumer consumer;
    struct copying *copying;
    struct relation relation;
    struct relation_row latest;
    uint64_t stack_keys; /* a bit for each such column */
    size_t last_part;
    struct stored_table stored;
};

static const struct stored_table frames = {"frames", frame_columns, FRAME_COLUMNS, STORED_FRAMES};
static const struct stored_table traces = {"traces", trace_columns, TRACE_COLUMNS, STORED_TRACES};

static void copying_deinit(struct copying *copying)
{
    scan_deinit(&copying->scan);
    for (size_t i = 0; i < copying->table_count; i++)
        relation_row_deinit(&copying->tables[i]->latest);
    relation_reader_deinit(&copying->reader);
    pair_map_deinit(&copying->stored_stacks);
    arena_deinit(&copying->arena);
}

static pk_error *choose_part(struct row_store *store, int64_t time, size_t *part)
{
    *part = 0;
    return store->choose_part ? store->choose_part(store, time, part) : NULL;
}

static pk_error *put_frames(struct copying *copying, size_t part, const struct stack *stack,
                            int64_t key)
{
    if (pair_map_get(&copying->stored_stacks, part, (uint64_t)key))
        return NULL;
    TRY_ALLOC(pair_map_put(&copying->stored_stacks, part, (uint64_t)key, true));
    for (size_t depth = 0; stack; stack = stack->caller, depth++) {
        struct datum values[FRAME_COLUMNS + 1];
        TRY(relation_read_frame(&copying->reader, key, depth, stack->frame, values));
        TRY(copying->store->put(copying->store, part, &frames, values, UINT64_MAX));
    }
    return NULL;
}

static pk_error *take(struct row_consumer *consumer, const union cell *row,
                      const struct event *event)
{
    struct copied_table *table = CONTAINER_OF(consumer, struct copied_table, consumer);
    struct copying *copying = table->copying;
    const struct relation *relation = &table->relation;
    struct datum *values = table->latest.values;
    size_t part;
    copying->has_rows = true;
    TRY(choose_part(copying->store, row[ROW_TIME].number, &part));
    TRY(relation_row_update(&table->latest, &copying->reader, relation, row, event));
    uint64_t changed = part == table->last_part ? table->latest.changed : UINT64_MAX;
    table->last_part = part;
    TRY(copying->store->put(copying->store, part, &table->stored, values, changed));
    for (uint64_t left = changed & table->stack_keys; left; left &= left - 1) {
        size_t i = (size_t)__builtin_ctzll(left);
        if (values[i].type)
            TRY(put_frames(copying, part, column_read(relation->cells[i], row).stack,
                           values[i].number));
    }
    return NULL;
}

static pk_error *add_table(void *context, const struct table *table)
{
    struct copying *copying = context;
    struct copied_table *copied = ARENA_NEW(&copying->arena, struct copied_table, 1);
    TRY_ALLOC(copied);
    *copied = (struct copied_table){{take}, copying};
    TRY(relation_init(&copied->relation, table, false, &copying->arena));
    copied->stored = (struct stored_table){copied->relation.name, copied->relation.columns,
                                           copied->relation.count, copying->table_count};
    copying->tables[copying->table_count++] = copied;
    for (size_t i = 0; i < copied->relation.count; i++)
        copied->stack_keys |= (uint64_t)(copied->relation.sources[i] == FROM_STACK_KEY) << i;
    return scan_add_consumer(&copying->scan, table, &copying->job->selection, &copied->consumer);
}

static pk_error *put_trace(struct copying *copying, const struct trace_summary *trace)
{
    struct datum values[TRACE_COLUMNS + 1];
    TRY(relation_read_trace(&copying->reader, trace, copying->job->build, values));
    size_t part;
    TRY(choose_part(copying->store, trace->start, &part));
    return copying->store->put(copying->store, part, &traces, values, UINT64_MAX);
}

pk_error *rows_export(const struct export_job *job, struct row_store *store)
{
    CLEANUP(copying_deinit) struct copying copying = {job, store};
    TRY(export_each_table(job, add_table, &copying));
    TRY(scan_run(&copying.scan, job->reader, job->selection.range));
    if (!copying.has_rows)
        export_warn_of_no_rows(job, job->table);
    for (size_t i = 0; i < reader_trace_count(job->reader); i++)
        TRY(put_trace(&copying, reader_trace(job->reader, i)));
    return store->finish(store);
}
