/* Filters a table's rows for one view, and holds back those that cannot be judged yet. */
#include "query/table/pipeline.h"

#include "query/table/columns.h"
#include "query/table/text_pool.h"

enum {
    BATCH_CELLS = 4096
};

pk_error *pipeline_add_filter(struct pipeline *pipeline, const char *text)
{
    struct filter *filter;
    TRY(error_prefix(
        filter_create_for_rows(text, pipeline->plan->table, pipeline->plan->columns, &filter),
        "--where"));
    if (ARRAY_PUSH(&pipeline->filters, filter))
        return NULL;
    filter_destroy(filter);
    return error_no_memory();
}

pk_error *pipeline_init(struct pipeline *pipeline, const struct plan *plan)
{
    *pipeline = (struct pipeline){.plan = plan};
    for (size_t i = 0; i < plan->computed_count; i++)
        TRY(filter_create_for_rows(plan->computed[i].name, plan->table, plan->columns,
                                   &pipeline->computed[i].expression));
    if (plan->query.inside) {
        const struct table *regions = table_with_role(ROLE_REGIONS);
        TRY_ALLOC(pipeline->region_columns = table_all_columns(regions, &pipeline->arena));
        TRY(error_prefix(filter_create_for_rows(plan->query.inside, regions,
                                                pipeline->region_columns, &pipeline->region_filter),
                         "--inside"));
    }
    return plan->query.where ? pipeline_add_filter(pipeline, plan->query.where) : NULL;
}

void pipeline_deinit(struct pipeline *pipeline)
{
    for (size_t i = 0; i < pipeline->filters.count; i++)
        filter_destroy(pipeline->filters.items[i]);
    for (size_t i = 0; i < COUNT_OF(pipeline->computed); i++) {
        filter_destroy(pipeline->computed[i].expression);
        ARRAY_DEINIT(&pipeline->computed[i].by_type);
    }
    ARRAY_DEINIT(&pipeline->filters);
    ARRAY_DEINIT(&pipeline->choices);
    filter_destroy(pipeline->region_filter);
    pair_map_deinit(&pipeline->dropped_threads);
    inside_deinit(&pipeline->inside);
    view_deinit(&pipeline->view);
    buffer_deinit(&pipeline->scratch);
    spill_deinit(&pipeline->held);
    arena_deinit(&pipeline->arena);
}

pk_error *pipeline_begin(struct pipeline *pipeline, const struct time_axis *axis,
                         struct time_range range, struct text_pool *texts)
{
    const struct plan *plan = pipeline->plan;
    TRY(view_init(&pipeline->view, plan, axis));
    pipeline->range = range;
    pipeline->texts = texts;
    if (pipeline->region_filter)
        pipeline->held_cells = view_cells_used(&pipeline->view) |
                               (pipeline->consumer ? pipeline->consumer->cells : 0) |
                               UINT64_C(1) << plan->table->cause_cell | 1 << ROW_TIME |
                               1 << ROW_PID | 1 << ROW_TID;
    pipeline->idle_cell = plan->query.without_idle ? plan->table->idle_cell : 0;
    bool takes_all = !pipeline->dropped_threads.count && !pipeline->held_cells &&
                     range.from == INT64_MIN && range.to == INT64_MAX;
    pipeline->is_plain = takes_all && !pipeline->filters.count && !plan->computed_count;
    struct filter_needs needs = pipeline_needs(pipeline);
    pipeline->follows_type = takes_all && !pipeline->idle_cell && !needs.cells && !needs.content &&
                             !(pipeline->consumer && plan->computed_count);
    pipeline->given_cells =
        view_cells_used(&pipeline->view) & UINT64_MAX >> (64 - plan->table->cell_count);
    return NULL;
}

/* Whether the row belongs to the range. If it is cut to fit, the new times go in `clipped`. */
static bool fit_range(const struct pipeline *pipeline, const union cell *row, union cell *clipped)
{
    enum row_span span = pipeline->plan->table->span;
    int64_t time = row[ROW_TIME].number, duration = row[ROW_DURATION].number, end;
    if (duration == NO_NUMBER || __builtin_add_overflow(time, duration, &end))
        end = INT64_MAX;
    if (time > pipeline->range.to)
        return false;
    bool overlaps = time >= pipeline->range.from || end > pipeline->range.from;
    if (span == SPAN_CLIPPED && overlaps && duration != NO_NUMBER) {
        clipped[ROW_TIME].number = MAX(time, pipeline->range.from);
        clipped[ROW_DURATION].number = MIN(end, pipeline->range.to) - clipped[ROW_TIME].number;
    }
    return span == SPAN_CLIPPED || (span == SPAN_HELD && pipeline->plan->series)
               ? overlaps
               : time >= pipeline->range.from;
}

static pk_error *compute(struct pipeline *pipeline, size_t index, union cell *row,
                         const struct event *event)
{
    struct computed_column *computed = &pipeline->computed[index];
    const struct table_column *column = &pipeline->plan->computed[index];
    union cell *cell = &row[column->cell];
    size_t type = event ? event->type->index : SIZE_MAX;
    if (type < computed->by_type.capacity && (cell->text = computed->by_type.items[type]))
        return NULL;
    struct filter_value value;
    TRY(filter_evaluate(computed->expression, row, event, column->type != CELL_REAL, &value));
    if (column->type == CELL_REAL) {
        /* Adding 0 turns -0, whose bits are NO_NUMBER's, into 0. */
        *cell = value.is_number ? (union cell){.real = value.number.nearest + 0.0}
                                : (union cell){NO_NUMBER};
        cell[1].number = value.number.excess;
        return NULL;
    }
    buffer_clear(&pipeline->scratch);
    if (!value.is_missing)
        buffer_append_byte(&pipeline->scratch, value.is_number ? TAG_NUMBER : TAG_TEXT);
    buffer_append(&pipeline->scratch, value.text.data, value.text.size);
    TRY(buffer_check(&pipeline->scratch));
    TRY_ALLOC(cell->text = text_pool_add(pipeline->texts, buffer_bytes(&pipeline->scratch)));
    if (event && value.follows_type) {
        TRY_ALLOC(ARRAY_RESERVE(&computed->by_type, type + 1));
        computed->by_type.items[type] = cell->text;
    }
    return NULL;
}

static pk_error *hold(struct pipeline *pipeline, const union cell *row)
{
    union cell kept[ROW_MAX_CELLS];
    size_t count = 0;
    for (uint64_t left = pipeline->held_cells; left; left &= left - 1)
        kept[count++] = row[__builtin_ctzll(left)];
    return spill_append(&pipeline->held, bytes_of(kept, count * sizeof *kept));
}

static NOINLINE pk_error *note_choice(struct pipeline *pipeline, size_t type, bool passes)
{
    for (size_t i = 0; passes && i < pipeline->plan->computed_count; i++) {
        const struct computed_column *computed = &pipeline->computed[i];
        if (type >= computed->by_type.capacity || !computed->by_type.items[type])
            return NULL;
    }
    TRY_ALLOC(ARRAY_RESERVE(&pipeline->choices, type + 1));
    pipeline->choices.items[type] = passes ? ROWS_KEPT : ROWS_DROPPED;
    return NULL;
}

pk_error *pipeline_add_kept(struct pipeline *pipeline, const union cell *given,
                            const struct event *event)
{
    const struct plan *plan = pipeline->plan;
    if (!plan->computed_count)
        return pipeline_deliver(pipeline, given, event);
    union cell row[ROW_MAX_CELLS];
    for (uint64_t left = pipeline->given_cells; left; left &= left - 1)
        row[__builtin_ctzll(left)] = given[__builtin_ctzll(left)];
    for (size_t i = 0; i < plan->computed_count; i++)
        row[plan->computed[i].cell].text = pipeline->computed[i].by_type.items[event->type->index];
    return view_add(&pipeline->view, row);
}

pk_error *pipeline_add_filtered(struct pipeline *pipeline, const union cell *given,
                                const struct event *event)
{
    const struct plan *plan = pipeline->plan;
    union cell copy[ROW_MAX_CELLS];
    bool is_changed = plan->computed_count || plan->table->span == SPAN_CLIPPED;
    const union cell *row =
        is_changed ? memcpy(copy, given, plan->table->cell_count * sizeof *copy) : given;
    bool passes = fit_range(pipeline, row, copy);
    for (size_t i = 0; passes && i < pipeline->filters.count; i++)
        TRY(filter_test_row(pipeline->filters.items[i], row, event, &passes));
    if (pipeline->follows_type && event)
        TRY(note_choice(pipeline, event->type->index, passes));
    if (!passes || (pipeline->dropped_threads.count &&
                    pair_map_get(&pipeline->dropped_threads, row[ROW_PID].bits, row[ROW_TID].bits)))
        return NULL;
    if (pipeline->idle_cell && row[pipeline->idle_cell].number) {
        pipeline->idle_count += !pipeline->held_cells;
        return NULL;
    }
    for (size_t i = 0; i < plan->computed_count; i++)
        TRY(compute(pipeline, i, copy, event));
    return pipeline->held_cells ? hold(pipeline, row) : pipeline_deliver(pipeline, row, event);
}

pk_error *pipeline_add_region(struct pipeline *pipeline, const union cell *region,
                              const struct event *event)
{
    bool passes;
    TRY(filter_test_row(pipeline->region_filter, region, event, &passes));
    pipeline->inside.is_per_process = pipeline->plan->table->is_per_process;
    TRY_ALLOC(!passes || inside_add(&pipeline->inside, region));
    return NULL;
}

static pk_error *release(struct pipeline *pipeline, const union cell *cells, size_t count)
{
    union cell row[ROW_MAX_CELLS] = {0};
    unsigned cause = pipeline->plan->table->cause_cell;
    for (size_t at = 0; at < count;) {
        for (uint64_t left = pipeline->held_cells; left; left &= left - 1)
            row[__builtin_ctzll(left)] = cells[at++];
        if (cause ? inside_holds_cause(&pipeline->inside, (const struct row_cause *)row[cause].bits)
                  : inside_holds(&pipeline->inside, row))
            TRY(pipeline_deliver(pipeline, row, NULL));
    }
    return NULL;
}

pk_error *pipeline_finish(struct pipeline *pipeline)
{
    inside_finish(&pipeline->inside);
    union cell batch[BATCH_CELLS];
    size_t row_size = (size_t)__builtin_popcountll(pipeline->held_cells) * sizeof *batch;
    for (uint64_t at = 0, size; at < spill_size(&pipeline->held); at += size) {
        size = MIN(spill_size(&pipeline->held) - at, sizeof batch / row_size * row_size);
        TRY(spill_read(&pipeline->held, at, batch, size));
        TRY(release(pipeline, batch, size / sizeof *batch));
    }
    view_flush(&pipeline->view);
    return NULL;
}

static void add_needs(struct filter_needs *all, const struct filter *filter)
{
    struct filter_needs needs = filter ? filter_needs(filter) : (struct filter_needs){0};
    all->content |= needs.content;
    all->cells |= needs.cells;
}

struct filter_needs pipeline_needs(const struct pipeline *pipeline)
{
    struct filter_needs needs = {0};
    for (size_t i = 0; i < pipeline->filters.count; i++)
        add_needs(&needs, pipeline->filters.items[i]);
    for (size_t i = 0; i < pipeline->plan->computed_count; i++)
        add_needs(&needs, pipeline->computed[i].expression);
    add_needs(&needs, pipeline->region_filter);
    return needs;
}

void pipeline_warn(const struct pipeline *pipeline, const struct warning_sink *warnings)
{
    for (size_t i = 0; i < pipeline->filters.count; i++)
        filter_warn_of_unknown_fields(pipeline->filters.items[i], warnings);
    for (size_t i = 0; i < pipeline->plan->computed_count; i++)
        filter_warn_of_unknown_fields(pipeline->computed[i].expression, warnings);
    if (pipeline->region_filter)
        filter_warn_of_unknown_fields(pipeline->region_filter, warnings);
}
