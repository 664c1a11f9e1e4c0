/* The route graph: a table's largest groups over time. */
#include "output/report/words.h"
#include "viewer/routes/result_cache.h"
#include "viewer/routes/window.h"
#include "viewer/server/routes.h"

enum {
    NAMED_SERIES = 5, /* one more holds the rest */
    MOST_KEYS = 4,
    /* A large table is drawn once in many columns, and a zoom sums those while each is small. */
    LARGE_ROWS = 200000,
    FINE_COLUMNS = 65536,
    LEAST_FINE_PER_COLUMN = 8
};

struct graph {
    struct row_consumer consumer;
    const struct result *result;
    const struct table_column *measure; /* NULL counts rows */
    bool is_time;                       /* the measure is */
    struct window window;
    size_t named_count;
    struct tuples series_numbers; /* by the cells that the keys come from */
    struct bin *bins;
};

static void graph_deinit(struct graph *graph)
{
    tuples_deinit(&graph->series_numbers);
    free(graph->bins);
    *graph = (struct graph){0};
}

static struct bin *bins_of(const struct graph *graph, size_t series)
{
    return graph->bins + series * (graph->window.width + 1);
}

static pk_error *add_row(struct row_consumer *consumer, const union cell *row,
                         const struct event *event)
{
    (void)event;
    struct graph *graph = CONTAINER_OF(consumer, struct graph, consumer);
    const struct plan *plan = graph->result->plan;
    union cell key[MOST_KEYS] = {0};
    for (size_t i = 0; i < plan->key_count; i++)
        key[i] = row[plan->keys[i].cell];
    union cell *entry = tuples_get(&graph->series_numbers, key);
    TRY_ALLOC(entry);
    if (!entry->bits) {
        while (entry->bits < graph->named_count &&
               !group_holds_row(graph->result, graph->result->rows.items[entry->bits], row))
            entry->bits++;
        entry->bits++;
    }
    struct bin *bins = bins_of(graph, entry->bits - 1);
    double amount = graph->measure ? tally_read(graph->measure, row) : 1;
    if (__builtin_isnan(amount))
        return NULL;
    if (plan->table->span == SPAN_HELD)
        series_add_span(bins, &graph->window, row[ROW_TIME].number, row[ROW_DURATION].number,
                        amount);
    else if (graph->is_time)
        series_add_span(bins, &graph->window, row[ROW_TIME].number, (int64_t)MIN(amount, 0x1p62),
                        1);
    else
        series_add_instant(bins, &graph->window, row[ROW_TIME].number, amount);
    return NULL;
}

/* The table's leading columns; a stack is drawn by the module that was running. */
static pk_error *choose_keys(struct table_request *asked)
{
    CLEANUP(plan_deinit) struct plan plan = {0};
    TRY(plan_init(&plan, asked->table, &asked->query));
    AUTO_BUFFER struct buffer keys = {0};
    for (size_t key = 0, count = 0; key < plan.key_count && count < MOST_KEYS; key++) {
        const struct table_column *column = &plan.keys[key];
        if (column->type == CELL_STACK || (count && column->cell == ROW_STACK))
            break;
        if (column->type != CELL_TIME)
            buffer_printf(&keys, "%s%s", count++ ? "," : "", column->name);
    }
    const struct aggregate *measure = &plan.aggregates[plan.measure];
    TRY_ALLOC(asked->query.sort = asked->query.show = arena_strdup(&asked->arena, measure->name));
    TRY(buffer_check(&keys));
    return table_request_regroup(asked, "", keys.size ? buffer_string(&keys) : "module");
}

static void append_series_label(struct buffer *out, const struct plan *plan,
                                const struct group *group)
{
    if (group->parent->parent) {
        append_series_label(out, plan, group->parent);
        buffer_append_string(out, " › ");
    }
    append_label(out, plan, group);
}

static pk_error *put_graph(struct json *out, const struct graph *graph)
{
    const struct plan *plan = graph->result->plan;
    AUTO_BUFFER struct buffer label = {0};
    put_object(out, NULL);
    put_text(out, "by", plan->query.by);
    put_text(out, "unit",
             graph->is_time ? "ratio" : aggregate_unit(&plan->aggregates[plan->measure]));
    put_array(out, "series");
    for (size_t i = 0; i <= graph->named_count; i++) {
        buffer_clear(&label);
        if (i < graph->named_count)
            append_series_label(&label, plan, graph->result->rows.items[i]);
        put_object(out, NULL);
        put_text(out, "label", i < graph->named_count ? buffer_string(&label) : NULL);
        put_series(out, "values", bins_of(graph, i), graph->window.width);
        end_object(out);
    }
    end_array(out);
    end_object(out);
    return buffer_check(&label);
}

static pk_error *graph_init(struct graph *graph, const struct cached_result *answer,
                            struct window window)
{
    const struct plan *plan = &answer->plan;
    const struct aggregate *measure = &plan->aggregates[plan->measure];
    *graph = (struct graph){
        .consumer = {.take = add_row, .cells = 1 << ROW_TIME | 1 << ROW_DURATION},
        .result = &answer->result,
        .measure = measure->tally ? &plan->tallies[measure->tally].column : NULL,
        .is_time = measure->type == CELL_DURATION && plan->table->span != SPAN_HELD,
        .window = window,
        .named_count = MIN(answer->result.rows.count, NAMED_SERIES),
        .series_numbers = {plan->key_count, plan->key_count + 1},
        .bins = calloc((NAMED_SERIES + 1) * (window.width + 1), sizeof *graph->bins)};
    TRY_ALLOC(graph->bins);
    return NULL;
}

/* The groups are those of the selection, but they are drawn across the window. */
static pk_error *add_rows(struct graph *graph, struct viewer *viewer,
                          const struct cached_result *answer)
{
    struct table_request across = answer->asked;
    across.ranges[SIDE_NEW] = (struct time_range){
        across.table->span == SPAN_INSTANT ? graph->window.start : INT64_MIN, graph->window.end};
    CLEANUP(table_run_deinit) struct table_run run = {.consumer = &graph->consumer};
    return table_request_run(&across, viewer, &answer->plan, SIDE_NEW, &run);
}

/* Graphs are drawn beside the table's requests, so they have a cache of their own. */
struct graphs {
    struct result_cache cache;
    struct graph fine;      /* only its window and bins outlast a request */
    struct buffer fine_key; /* of the answer that it was drawn for */
};

static void graphs_deinit(void *state)
{
    struct graphs *graphs = state;
    result_cache_deinit(&graphs->cache);
    graph_deinit(&graphs->fine);
    buffer_deinit(&graphs->fine_key);
}

static pk_error *add_from_fine(struct graph *graph, struct graphs *graphs, struct viewer *viewer,
                               const struct cached_result *answer, struct window all)
{
    struct graph *fine = &graphs->fine;
    if (!bytes_equal(buffer_bytes(&graphs->fine_key), buffer_bytes(&answer->key))) {
        buffer_clear(&graphs->fine_key);
        graph_deinit(fine);
        TRY(graph_init(fine, answer, all));
        TRY(add_rows(fine, viewer, answer));
        buffer_append(&graphs->fine_key, answer->key.data, answer->key.size);
    }
    bool has_means = graph->is_time || answer->plan.table->span == SPAN_HELD;
    for (size_t i = 0; i <= graph->named_count; i++)
        series_add_finer(bins_of(graph, i), &graph->window, bins_of(fine, i), &all, has_means);
    return NULL;
}

pk_error *answer_graph(struct viewer *viewer, const struct request *request, struct json *out)
{
    static const struct viewer_part part = {sizeof(struct graphs), graphs_deinit};
    struct graphs *graphs = viewer_part(viewer, &part);
    TRY_ALLOC(graphs);
    const struct store *store = &viewer->stores[SIDE_NEW];
    struct window window, all = window_of_all(store, FINE_COLUMNS);
    TRY(window_read(request, store, &window));
    CLEANUP(table_request_deinit) struct table_request asked = {0};
    TRY(table_request_init(&asked, viewer, request));
    TRY(choose_keys(&asked));
    const struct cached_result *answer;
    TRY(result_cache_get(&graphs->cache, viewer, &asked, &answer));
    CLEANUP(graph_deinit) struct graph graph = {0};
    TRY(graph_init(&graph, answer, window));
    if (store_table(store, answer->plan.table)->row_count >= LARGE_ROWS &&
        window.scale * LEAST_FINE_PER_COLUMN <= all.scale)
        TRY(add_from_fine(&graph, graphs, viewer, answer, all));
    else
        TRY(add_rows(&graph, viewer, answer));
    return put_graph(out, &graph);
}
