/* Filters a table's rows for one view, and holds back those that cannot be judged yet. */
#include "query/table/tap.h"

#include "query/table/columns.h"
#include "query/table/text_pool.h"

enum {
    BATCH_ROWS = 1024
};

pk_error *tap_add_filter(struct tap *tap, const char *text)
{
    struct filter *filter;
    TRY(error_prefix(filter_create_for_rows(text, tap->plan->columns, &filter), "--where"));
    struct filter_needs needs = filter_needs(filter);
    if (!(needs.late_column ? ARRAY_PUSH(&tap->late_filters, filter)
                            : ARRAY_PUSH(&tap->filters, filter))) {
        filter_destroy(filter);
        return error_no_memory();
    }
    if (needs.late_column && needs.event)
        return error_usage("--where: give the condition on the event in a --where of its own");
    tap->is_late |= needs.late_column;
    return NULL;
}

pk_error *tap_init(struct tap *tap, const struct plan *plan)
{
    *tap = (struct tap){plan};
    for (size_t i = 0; i < plan->computed_count; i++)
        TRY(filter_create_for_rows(plan->computed[i].name, plan->columns,
                                   &tap->computed[i].expression));
    for (size_t i = 0; i < plan->key_count; i++)
        tap->is_late |= plan->keys[i].is_late;
    for (size_t i = 0; i < plan->tally_count; i++)
        tap->is_late |= plan->tallies[i].column.is_late;
    if (plan->query.inside) {
        const struct table *regions;
        TRY(table_find("regions", &regions));
        TRY_ALLOC(tap->region_columns = table_all_columns(regions, &tap->arena));
        TRY(error_prefix(
            filter_create_for_rows(plan->query.inside, tap->region_columns, &tap->region_filter),
            "--inside"));
    }
    return plan->query.where ? tap_add_filter(tap, plan->query.where) : NULL;
}

void tap_deinit(struct tap *tap)
{
    for (size_t i = 0; i < tap->filters.count; i++)
        filter_destroy(tap->filters.items[i]);
    for (size_t i = 0; i < tap->late_filters.count; i++)
        filter_destroy(tap->late_filters.items[i]);
    for (size_t i = 0; i < COUNT_OF(tap->computed); i++) {
        filter_destroy(tap->computed[i].expression);
        ARRAY_DEINIT(&tap->computed[i].by_type);
    }
    ARRAY_DEINIT(&tap->filters);
    ARRAY_DEINIT(&tap->late_filters);
    filter_destroy(tap->region_filter);
    inside_deinit(&tap->inside);
    view_deinit(&tap->view);
    buffer_deinit(&tap->batch);
    buffer_deinit(&tap->scratch);
    spill_deinit(&tap->held);
    arena_deinit(&tap->arena);
}

pk_error *tap_begin(struct tap *tap, const struct time_axis *axis, struct time_range range,
                    struct text_pool *texts)
{
    const struct plan *plan = tap->plan;
    TRY(view_init(&tap->view, plan, axis));
    tap->range = range;
    tap->texts = texts;
    if (tap->is_late || tap->region_filter)
        tap->held_cells = view_cells_used(&tap->view) | 1 << ROW_TIME | 1 << ROW_PID | 1 << ROW_TID;
    if (tap->is_late)
        tap->held_cells |= UINT64_MAX >> (64 - plan->table->cell_count);
    tap->is_plain = !tap->consumer && !tap->held_cells && !tap->filters.count &&
                    !plan->computed_count && range.from == INT64_MIN && range.to == INT64_MAX;
    tap->idle_cell = plan->query.without_idle ? plan->table->idle_cell : 0;
    return NULL;
}

/* Whether the row belongs to the range. If it is cut to fit, the new times go in `clipped`. */
static bool fit_range(const struct tap *tap, const union cell *row, union cell *clipped)
{
    enum row_span span = tap->plan->table->span;
    int64_t time = row[ROW_TIME].number, duration = row[ROW_DURATION].number, end;
    if (duration == NO_NUMBER || __builtin_add_overflow(time, duration, &end))
        end = INT64_MAX;
    if (time > tap->range.to)
        return false;
    bool overlaps = time >= tap->range.from || end > tap->range.from;
    if (span == SPAN_CLIPPED && overlaps && duration != NO_NUMBER) {
        clipped[ROW_TIME].number = MAX(time, tap->range.from);
        clipped[ROW_DURATION].number = MIN(end, tap->range.to) - clipped[ROW_TIME].number;
    }
    return span == SPAN_CLIPPED || (span == SPAN_HELD && tap->plan->series)
               ? overlaps
               : time >= tap->range.from;
}

static pk_error *compute(struct tap *tap, size_t index, union cell *row, const struct event *event)
{
    struct computed_column *computed = &tap->computed[index];
    const struct table_column *column = &tap->plan->computed[index];
    union cell *cell = &row[column->cell];
    size_t type = event ? event->type->index : SIZE_MAX;
    if (type < computed->by_type.capacity && (cell->text = computed->by_type.items[type]))
        return NULL;
    struct filter_value value;
    TRY(filter_evaluate(computed->expression, row, event, &value));
    if (column->type == CELL_REAL) {
        /* Adding 0 turns -0, whose bits are NO_NUMBER's, into 0. */
        *cell =
            value.is_number ? (union cell){.real = value.number + 0.0} : (union cell){NO_NUMBER};
        return NULL;
    }
    buffer_clear(&tap->scratch);
    if (!value.is_missing)
        buffer_append_byte(&tap->scratch, value.is_number ? TAG_NUMBER : TAG_TEXT);
    buffer_append(&tap->scratch, value.text.data, value.text.size);
    TRY(buffer_check(&tap->scratch));
    TRY_ALLOC(cell->text = text_pool_add(tap->texts, buffer_bytes(&tap->scratch)));
    if (event && value.follows_type) {
        TRY_ALLOC(ARRAY_RESERVE(&computed->by_type, type + 1));
        computed->by_type.items[type] = cell->text;
    }
    return NULL;
}

static size_t held_row_size(const struct tap *tap)
{
    return (size_t)__builtin_popcountll(tap->held_cells) * sizeof(union cell);
}

static pk_error *hold(struct tap *tap, const union cell *row)
{
    for (uint64_t left = tap->held_cells; left; left &= left - 1)
        buffer_append(&tap->batch, &row[__builtin_ctzll(left)], sizeof *row);
    TRY(buffer_check(&tap->batch));
    if (tap->batch.size < BATCH_ROWS * held_row_size(tap))
        return NULL;
    TRY(spill_append(&tap->held, buffer_bytes(&tap->batch)));
    buffer_clear(&tap->batch);
    return NULL;
}

static pk_error *deliver(struct tap *tap, const union cell *row, const struct event *event)
{
    return tap->consumer ? tap->consumer->take(tap->consumer, row, event)
                         : view_add(&tap->view, row);
}

pk_error *tap_add_filtered(struct tap *tap, const union cell *given, const struct event *event)
{
    const struct plan *plan = tap->plan;
    union cell copy[ROW_MAX_CELLS];
    bool is_changed = plan->computed_count || plan->table->span == SPAN_CLIPPED;
    const union cell *row =
        is_changed ? memcpy(copy, given, plan->table->cell_count * sizeof *copy) : given;
    bool passes = fit_range(tap, row, copy);
    for (size_t i = 0; passes && i < tap->filters.count; i++)
        TRY(filter_test_row(tap->filters.items[i], row, event, &passes));
    if (!passes)
        return NULL;
    if (tap->idle_cell && row[tap->idle_cell].number) {
        tap->idle_count += !tap->held_cells;
        return NULL;
    }
    for (size_t i = 0; i < plan->computed_count; i++)
        TRY(compute(tap, i, copy, event));
    return tap->held_cells ? hold(tap, row) : deliver(tap, row, event);
}

pk_error *tap_add_region(struct tap *tap, const union cell *region, const struct event *event)
{
    bool passes;
    TRY(filter_test_row(tap->region_filter, region, event, &passes));
    TRY_ALLOC(!passes || inside_add(&tap->inside, region));
    return NULL;
}

static pk_error *release_batch(struct tap *tap, const void *state)
{
    union cell row[ROW_MAX_CELLS] = {0};
    for (size_t at = 0; at < tap->batch.size;) {
        for (uint64_t left = tap->held_cells; left; left &= left - 1, at += sizeof *row)
            row[__builtin_ctzll(left)].bits = load_u64(tap->batch.data + at);
        bool passes = !tap->region_filter || inside_holds(&tap->inside, row);
        if (passes && tap->is_late)
            tap->plan->table->settle(state, row);
        for (size_t i = 0; passes && i < tap->late_filters.count; i++)
            TRY(filter_test_row(tap->late_filters.items[i], row, NULL, &passes));
        if (passes)
            TRY(deliver(tap, row, NULL));
    }
    return NULL;
}

pk_error *tap_finish(struct tap *tap, const void *state)
{
    inside_finish(&tap->inside);
    TRY(release_batch(tap, state));
    /* The buffer has held a whole batch before, if there is one to read. */
    tap->batch.size = BATCH_ROWS * held_row_size(tap);
    for (uint64_t at = 0; at < spill_size(&tap->held); at += tap->batch.size) {
        TRY(spill_read(&tap->held, at, tap->batch.data, tap->batch.size));
        TRY(release_batch(tap, state));
    }
    view_flush(&tap->view);
    return NULL;
}

void tap_warn(const struct tap *tap, const struct warning_sink *warnings)
{
    for (size_t i = 0; i < tap->filters.count; i++)
        filter_warn_of_unknown_fields(tap->filters.items[i], warnings);
    for (size_t i = 0; i < tap->plan->computed_count; i++)
        filter_warn_of_unknown_fields(tap->computed[i].expression, warnings);
    if (tap->region_filter)
        filter_warn_of_unknown_fields(tap->region_filter, warnings);
}
