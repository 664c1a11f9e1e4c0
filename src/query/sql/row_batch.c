/* Holds rows between a table, which pushes them, and SQLite, which pulls them. */
#include "query/sql/row_batch.h"

#include "base/cleanup.h"

void row_batch_destroy(struct row_batch **address)
{
    struct row_batch *batch = TAKE_POINTER(*address);
    if (!batch)
        return;
    scan_deinit(&batch->scan);
    relation_reader_deinit(&batch->reader);
    ARRAY_DEINIT(&batch->values);
    text_pool_deinit(&batch->texts);
    free(batch->provider);
    free(batch);
}

/* Rows of instants come in time order, and limits may leave out whole times before them. */
static int64_t next_row_id(struct row_batch *batch, int64_t time)
{
    if (batch->relation->table->span != SPAN_INSTANT)
        return (int64_t)batch->ordinal++;
    batch->ordinal = time == batch->last_time ? batch->ordinal + 1 : 0;
    batch->last_time = time;
    return (int64_t)((uint64_t)time * 0x9e3779b97f4a7c15 + batch->ordinal);
}

static pk_error *keep(struct row_batch *batch, size_t column, const union cell *row,
                      struct datum value)
{
    const struct relation *relation = batch->relation;
    if (value.type == DATUM_TEXT)
        TRY_ALLOC(value.text.data = (const uint8_t *)text_pool_add(&batch->texts, value.text));
    if (value.type && relation->sources[column] == FROM_STACK_KEY)
        TRY(sql_traces_note_stack(batch->traces, value.number,
                                  column_read(relation->cells[column], row).stack));
    TRY_ALLOC(ARRAY_PUSH(&batch->values, value));
    return NULL;
}

static pk_error *take(struct row_consumer *consumer, const union cell *row,
                      const struct event *event)
{
    struct row_batch *batch = CONTAINER_OF(consumer, struct row_batch, consumer);
    struct datum id = {DATUM_INTEGER, .number = next_row_id(batch, row[ROW_TIME].number)};
    if (batch->provider && event) {
        const struct type_names *names;
        TRY(event_text_names(&batch->reader.text, event, &names));
        if (strcmp(names->provider, batch->provider) != 0)
            return NULL;
    }
    struct datum values[RELATION_MAX_COLUMNS];
    TRY(relation_read(&batch->reader, batch->relation, row, event, batch->columns, values));
    TRY_ALLOC(ARRAY_PUSH(&batch->values, id));
    for (uint64_t left = batch->columns; left; left &= left - 1) {
        size_t column = (size_t)__builtin_ctzll(left);
        TRY(keep(batch, column, row, values[column]));
    }
    batch->scan.wants_pause = batch->values.count >= batch->full_size;
    return NULL;
}

pk_error *row_batch_create(struct sql_traces *traces, const struct relation *relation,
                           uint64_t columns, const struct row_limits *limits,
                           struct row_batch **out)
{
    struct row_batch *batch = *out = calloc(1, sizeof *batch);
    TRY_ALLOC(batch);
    columns &= (UINT64_C(1) << relation->count) - 1;
    *batch = (struct row_batch){{take},
                                traces,
                                relation,
                                columns,
                                .last_time = INT64_MIN,
                                .width = 1 + (size_t)__builtin_popcountll(columns)};
    batch->consumer.cells = relation_cells(relation, columns);
    TRY_ALLOC(!limits->provider || (batch->provider = strdup(limits->provider)));
    struct time_range range = traces->selection.range;
    /* A range would cut the rows that last. */
    if (relation->table->span == SPAN_INSTANT)
        range = (struct time_range){MAX(range.from, limits->range.from),
                                    MIN(range.to, limits->range.to)};
    TRY(scan_add_consumer(&batch->scan, relation->table, &traces->selection, &batch->consumer));
    struct reader *reader;
    TRY(sql_traces_reader(traces, relation, columns, &reader));
    return scan_begin(&batch->scan, reader, range, NULL);
}

pk_error *row_batch_fill(struct row_batch *batch, size_t least)
{
    batch->values.count = 0;
    text_pool_deinit(&batch->texts);
    batch->texts = (struct text_pool){0};
    batch->full_size = MIN(least, SIZE_MAX / batch->width) * batch->width;
    return scan_read(&batch->scan);
}
