/* Tables push rows and SQLite pulls them, so rows wait here with only the columns that it uses. */
#include "query/sql/pass.h"

#include "base/cleanup.h"

void pass_destroy(struct pass **address)
{
    struct pass *pass = TAKE_POINTER(*address);
    if (!pass)
        return;
    flow_deinit(&pass->flow);
    relation_reader_deinit(&pass->reader);
    ARRAY_DEINIT(&pass->values);
    text_pool_deinit(&pass->texts);
    free(pass->provider);
    free(pass);
}

/* Rows of instants come in time order, and limits may leave out whole times before them. */
static int64_t next_row_id(struct pass *pass, int64_t time)
{
    if (pass->relation->table->span != SPAN_INSTANT)
        return (int64_t)pass->ordinal++;
    pass->ordinal = time == pass->last_time ? pass->ordinal + 1 : 0;
    pass->last_time = time;
    return (int64_t)((uint64_t)time * 0x9e3779b97f4a7c15 + pass->ordinal);
}

static pk_error *keep(struct pass *pass, size_t column, const union cell *row, struct datum value)
{
    const struct relation *relation = pass->relation;
    if (value.type == DATUM_TEXT)
        TRY_ALLOC(value.text.data = (const uint8_t *)text_pool_add(&pass->texts, value.text));
    if (value.type && relation->sources[column] == FROM_STACK_KEY)
        TRY(sql_traces_note_stack(pass->traces, value.number,
                                  column_read(relation->cells[column], row).stack));
    TRY_ALLOC(ARRAY_PUSH(&pass->values, value));
    return NULL;
}

static pk_error *take(struct row_consumer *consumer, const union cell *row,
                      const struct event *event)
{
    struct pass *pass = CONTAINER_OF(consumer, struct pass, consumer);
    struct datum id = {DATUM_INTEGER, .number = next_row_id(pass, row[ROW_TIME].number)};
    if (pass->provider && event) {
        const struct type_names *names;
        TRY(event_text_names(&pass->reader.text, event, &names));
        if (strcmp(names->provider, pass->provider) != 0)
            return NULL;
    }
    struct datum values[RELATION_MAX_COLUMNS];
    TRY(relation_read(&pass->reader, pass->relation, row, event, pass->columns, values));
    TRY_ALLOC(ARRAY_PUSH(&pass->values, id));
    for (uint64_t left = pass->columns; left; left &= left - 1) {
        size_t column = (size_t)__builtin_ctzll(left);
        TRY(keep(pass, column, row, values[column]));
    }
    return NULL;
}

static bool needs_stacks(const struct pass *pass)
{
    const struct relation *relation = pass->relation;
    bool needs = !relation->table->shows_events || pass->traces->selection.filter_count;
    for (size_t i = 0; i < relation->count; i++)
        needs |=
            (pass->columns >> i & 1) && relation->cells[i] && relation->cells[i]->cell == ROW_STACK;
    return needs;
}

pk_error *pass_create(struct sql_traces *traces, const struct relation *relation, uint64_t columns,
                      const struct pass_limits *limits, struct pass **out)
{
    struct pass *pass = *out = calloc(1, sizeof *pass);
    TRY_ALLOC(pass);
    columns &= (UINT64_C(1) << relation->count) - 1;
    *pass = (struct pass){{take},
                          traces,
                          relation,
                          columns,
                          .last_time = INT64_MIN,
                          .width = 1 + (size_t)__builtin_popcountll(columns)};
    TRY_ALLOC(!limits->provider || (pass->provider = strdup(limits->provider)));
    struct time_range range = traces->selection.range;
    /* A range would cut the rows that last. */
    if (relation->table->span == SPAN_INSTANT)
        range = (struct time_range){MAX(range.from, limits->range.from),
                                    MIN(range.to, limits->range.to)};
    TRY(flow_add(&pass->flow, relation->table, &traces->selection, &pass->consumer));
    struct reader *reader;
    TRY(sql_traces_reader(traces, &reader));
    if (!needs_stacks(pass))
        reader_skip_stacks(reader);
    return flow_begin(&pass->flow, reader, range);
}

pk_error *pass_fill(struct pass *pass, size_t least)
{
    pass->values.count = 0;
    text_pool_deinit(&pass->texts);
    pass->texts = (struct text_pool){0};
    while (!pass->flow.has_ended && pass_row_count(pass) < least)
        TRY(flow_step(&pass->flow));
    return NULL;
}
