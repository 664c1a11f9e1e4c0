/* Hands a reader's events to tables, and their rows to pipelines. */
#include "query/table/scan.h"

#include "query/table/columns.h"
#include "query/verdict/check.h"

struct own_pipeline {
    struct plan plan;
    struct pipeline pipeline;
};

void scan_deinit(struct scan *scan)
{
    for (size_t i = 0; i < scan->own_pipelines.count; i++) {
        pipeline_deinit(&scan->own_pipelines.items[i]->pipeline);
        plan_deinit(&scan->own_pipelines.items[i]->plan);
        free(scan->own_pipelines.items[i]);
    }
    for (struct scanned_table *one = scan->tables; one < scan->tables + scan->table_count; one++) {
        if (one->table->check)
            one->table->check->deinit(one->state);
        else if (one->table->deinit)
            one->table->deinit(one->state);
        free(one->state);
        ARRAY_DEINIT(&one->pipelines);
        ARRAY_DEINIT(&one->region_pipelines);
    }
    ARRAY_DEINIT(&scan->own_pipelines);
    ARRAY_DEINIT(&scan->types);
    text_pool_deinit(&scan->texts);
}

pk_error *row_learn_names(struct row_sink *sink, const struct event *event,
                          struct thread_names *out)
{
    const char *process = text_pool_add_hinted(sink->texts, event->process_name, 2 * event->pid);
    const char *thread = text_pool_add_hinted(sink->texts, event->thread_name, 2 * event->tid + 1);
    TRY_ALLOC(process && thread);
    *out = (struct thread_names){.id = event->names_id, .process = process, .thread = thread};
    return NULL;
}

const char *row_text(struct row_sink *sink, struct bytes text)
{
    return text_pool_add(sink->texts, text);
}

pk_error *table_add_to_check(void *state, const struct event *event, struct row_sink *sink)
{
    return CONTAINER_OF(sink, struct scanned_table, sink)->table->check->add(state, event, true);
}

static pk_error *emit_to_all(struct row_sink *sink, const union cell *row,
                             const struct event *event)
{
    struct scanned_table *from = CONTAINER_OF(sink, struct scanned_table, sink);
    for (size_t i = 0; i < from->pipelines.count; i++)
        TRY(pipeline_add(from->pipelines.items[i], row, event));
    for (size_t i = 0; i < from->region_pipelines.count; i++)
        TRY(pipeline_add_region(from->region_pipelines.items[i], row, event));
    return NULL;
}

static pk_error *emit_to_one(struct row_sink *sink, const union cell *row,
                             const struct event *event)
{
    return pipeline_add(CONTAINER_OF(sink, struct scanned_table, sink)->pipelines.items[0], row,
                        event);
}

static void stop_tables_after(struct scan *scan, size_t index)
{
    for (size_t i = index + 1; i < scan->table_count; i++)
        scan->stopped |= (uint64_t)!scan->tables[i].region_pipelines.count << i;
    for (size_t i = 0; i < scan->types.count; i++)
        scan->types.items[i].tables &= ~scan->stopped;
}

static pk_error *emit_first(struct row_sink *sink, const union cell *row, const struct event *event)
{
    struct scanned_table *from = CONTAINER_OF(sink, struct scanned_table, sink);
    from->has_rows = true;
    if (from->scan->wants_first_only && from->pipelines.count) {
        const struct view *view = &from->pipelines.items[0]->view;
        bool is_last = from + 1 == from->scan->tables + from->scan->table_count;
        if (from->scan->waits_for_match && !is_last && !view->groups.count && !view->pending_count)
            return emit_to_all(sink, row, event);
        stop_tables_after(from->scan, (size_t)(from - from->scan->tables));
    }
    bool has_one = from->pipelines.count == 1 && !from->region_pipelines.count;
    sink->emit = has_one ? emit_to_one : emit_to_all;
    return sink->emit(sink, row, event);
}

const struct scanned_table *scan_table(const struct scan *scan, const struct table *table)
{
    for (size_t i = 0; i < scan->table_count; i++) {
        if (scan->tables[i].table == table)
            return &scan->tables[i];
    }
    return NULL;
}

pk_error *scan_add_table(struct scan *scan, const struct table *table, struct scanned_table **out)
{
    if ((*out = (struct scanned_table *)scan_table(scan, table)))
        return NULL;
    if (scan->table_count == SCAN_MAX_TABLES)
        return error_new("more than %d tables at once", SCAN_MAX_TABLES);
    void *state = calloc(1, MAX(table->check ? table->check->state_size : table->state_size, 1));
    TRY_ALLOC(state);
    *out = &scan->tables[scan->table_count++];
    **out = (struct scanned_table){
        .sink = {.emit = emit_first, .texts = &scan->texts, .recent_names = scan->recent_names},
        .table = table,
        .state = state,
        .scan = scan};
    return NULL;
}

pk_error *scan_add_pipeline(struct scan *scan, struct pipeline *pipeline)
{
    struct scanned_table *from;
    TRY(scan_add_table(scan, pipeline->plan->table, &from));
    TRY_ALLOC(ARRAY_PUSH(&from->pipelines, pipeline));
    if (!pipeline->region_filter)
        return NULL;
    TRY(scan_add_table(scan, table_with_role(ROLE_REGIONS), &from));
    TRY_ALLOC(ARRAY_PUSH(&from->region_pipelines, pipeline));
    return NULL;
}

pk_error *scan_add_consumer(struct scan *scan, const struct table *table,
                            const struct row_selection *selection, struct row_consumer *consumer)
{
    TRY_ALLOC(ARRAY_RESERVE(&scan->own_pipelines, scan->own_pipelines.count + 1));
    struct own_pipeline *own = calloc(1, sizeof *own);
    TRY_ALLOC(own);
    scan->own_pipelines.items[scan->own_pipelines.count++] = own;
    TRY(plan_init(&own->plan, table, &(struct query){.by = "pid"}));
    TRY(pipeline_init(&own->pipeline, &own->plan));
    own->pipeline.consumer = consumer;
    for (size_t i = 0; i < selection->filter_count; i++)
        TRY(pipeline_add_filter(&own->pipeline, selection->filters[i]));
    return scan_add_pipeline(scan, &own->pipeline);
}

static bool needs_commands(const struct scanned_table *one)
{
    uint64_t cells = 0;
    for (size_t i = 0; i < one->pipelines.count; i++) {
        const struct pipeline *pipeline = one->pipelines.items[i];
        cells |= view_cells_used(&pipeline->view) | pipeline_needs(pipeline).cells |
                 (pipeline->consumer ? pipeline->consumer->cells : 0);
    }
    return cells >> ROW_COMMAND & 1 || !one->pipelines.count || one->region_pipelines.count ||
           columns_find(one->table->columns, "command");
}

/* Narrows the range if the table has a summary that is enough. */
static void use_summary(struct scan *scan, struct time_range range, struct time_range *needed)
{
    struct scanned_table *only = scan->tables;
    if (scan->table_count != 1 || !only->table->find_summary || only->pipelines.count != 1 ||
        range.from > only->sink.start || range.to < only->sink.end)
        return;
    const struct pipeline *pipeline = only->pipelines.items[0];
    const struct plan *plan = pipeline->plan;
    bool only_sums = !pipeline->consumer && pipeline->filters.count == 1 && !plan->computed_count;
    for (size_t i = 1; i < plan->tally_count; i++)
        only_sums &= plan->tallies[i].kind == TALLY_SUM || plan->tallies[i].kind == TALLY_CONTINUED;
    uint64_t cells = view_cells_used(&pipeline->view), keys = 0;
    for (size_t i = 0; i < plan->key_count; i++)
        keys |= UINT64_C(1) << plan->keys[i].cell;
    if (only_sums && !(keys >> ROW_OWN))
        only->table->find_summary(only->state, scan->reader, plan->query.where, cells,
                                  &needed->from);
}

pk_error *scan_begin(struct scan *scan, struct reader *reader, struct time_range range,
                     const struct time_axis *axis)
{
    struct reader_totals totals = reader_totals(scan->reader = reader);
    struct time_axis whole =
        time_axis_of((struct time_range){totals.start, totals.end}, ALL_TIME, 0, 1);
    struct time_range needed = range;
    for (struct scanned_table *one = scan->tables; one < scan->tables + scan->table_count; one++) {
        one->sink.start = totals.start;
        one->sink.end = totals.end;
        struct check_scope scope = {
            .suppressions = reader_suppressions(reader), .range = range, .is_by_process = true};
        if (one->table->check)
            TRY(one->table->check->begin(one->state, reader, scope));
        /* A row that lasts, such as a region, may come from events outside the range. */
        needed = one->table->span == SPAN_INSTANT ? needed : ALL_TIME;
        for (size_t i = 0; i < one->pipelines.count; i++)
            TRY(pipeline_begin(one->pipelines.items[i], axis ? axis : &whole, range, &scan->texts));
        one->sink.stacks = reader_stacks(reader);
        one->sink.commands = needs_commands(one) ? reader_commands(reader) : NULL;
        needed.from = one->sink.commands ? INT64_MIN : needed.from;
    }
    if (scan->keeps_reader_range)
        return NULL;
    use_summary(scan, range, &needed);
    reader_set_range(reader, needed.from, needed.to);
    return NULL;
}

static pk_error *learn_type(struct scan *scan, const struct event_type *type)
{
    TRY_ALLOC(ARRAY_RESERVE(&scan->types, (size_t)type->index + 1));
    scan->types.count = MAX(scan->types.count, (size_t)type->index + 1);
    uint64_t wanted = 0;
    for (size_t i = 0; i < scan->table_count; i++) {
        const struct table *table = scan->tables[i].table;
        wanted |= (uint64_t)(table->wants ? table->wants(type) : !type->is_background) << i;
    }
    scan->types.items[type->index] =
        (struct scanned_type){.type = type, .tables = wanted & ~scan->stopped};
    return NULL;
}

/* A type that tells of processes is left unknown, so that each of its events comes this way. */
static NOINLINE pk_error *meet_type(struct scan *scan, const struct event *event)
{
    TRY(learn_type(scan, event->type));
    if (!event->type->is_background || event->type->is_derived)
        return NULL;
    scan->types.items[event->type->index].type = NULL;
    return reader_note_background(scan->reader, event);
}

static pk_error *finish(struct scan *scan)
{
    scan->has_ended = true;
    struct scanned_table *end = scan->tables + scan->table_count;
    for (struct scanned_table *one = scan->tables; one < end; one++) {
        if (one->table->check)
            TRY(one->table->check->finish(&(struct check_run){.state = one->state}, false));
        if (one->table->finish)
            TRY(one->table->finish(one->state, &one->sink));
    }
    for (struct scanned_table *one = scan->tables; one < end; one++) {
        for (size_t i = 0; i < one->pipelines.count; i++)
            TRY(pipeline_finish(one->pipelines.items[i]));
    }
    return NULL;
}

static pk_error *read_events(struct scan *scan)
{
    struct reader *reader = scan->reader;
    for (scan->wants_pause = scan->has_ended; !scan->wants_pause;) {
        const struct event *event;
        TRY(reader_next_of_any(reader, &event));
        if (!event)
            return finish(scan);
        size_t index = event->type->index;
        if (UNLIKELY(index >= scan->types.count || !scan->types.items[index].type))
            TRY(meet_type(scan, event));
        for (uint64_t left = scan->types.items[index].tables; left; left &= left - 1) {
            struct scanned_table *one = &scan->tables[__builtin_ctzll(left)];
            TRY(one->table->add(one->state, event, &one->sink));
        }
    }
    return NULL;
}

struct scan_demand {
    struct type_demand demand;
    struct scan *scan;
    uint64_t stack_tables; /* a bit for each whose events' stacks may be read */
};

static pk_error *ask_tables(struct type_demand *demand, const struct event_type *type, bool *out)
{
    struct scan *scan = CONTAINER_OF(demand, struct scan_demand, demand)->scan;
    bool is_known = type->index < scan->types.count && scan->types.items[type->index].type;
    TRY(is_known ? NULL : learn_type(scan, type));
    struct scanned_type *known = &scan->types.items[type->index];
    if (type->is_background && !type->is_derived)
        known->type = NULL; /* as meet_type leaves it */
    *out = known->tables;
    return NULL;
}

static pk_error *ask_tables_for_stacks(struct type_demand *demand, const struct event_type *type,
                                       bool *out)
{
    const struct scan_demand *own = CONTAINER_OF(demand, struct scan_demand, demand);
    TRY(ask_tables(demand, type, out));
    *out = own->scan->types.items[type->index].tables & own->stack_tables;
    return NULL;
}

/* Events and regions only pass a stack on to their rows. Other tables may use it themselves. */
static bool needs_stacks(const struct scanned_table *one)
{
    bool only_passes = one->table->role == ROLE_EVENTS || one->table->role == ROLE_REGIONS;
    bool needs = !only_passes || !one->pipelines.count || one->region_pipelines.count;
    for (size_t i = 0; !needs && i < one->pipelines.count; i++) {
        const struct pipeline *pipeline = one->pipelines.items[i];
        const struct row_consumer *consumer = pipeline->consumer;
        struct filter_needs named = pipeline_needs(pipeline);
        /* A consumer that names no cells may read the whole event. */
        uint64_t cells = view_cells_used(&pipeline->view) | named.cells |
                         (consumer ? consumer->cells ?: UINT64_MAX : 0);
        needs = named.stack || cells >> ROW_STACK & 1;
    }
    return needs;
}

pk_error *scan_read(struct scan *scan)
{
    struct scan_demand demand = {.demand = {.ask = ask_tables, .ask_stacks = ask_tables_for_stacks},
                                 .scan = scan};
    for (size_t i = 0; i < scan->table_count; i++)
        demand.stack_tables |= (uint64_t)needs_stacks(&scan->tables[i]) << i;
    reader_set_demand(scan->reader, &demand.demand);
    pk_error *error = read_events(scan);
    reader_set_demand(scan->reader, NULL);
    return error;
}

pk_error *scan_run(struct scan *scan, struct reader *reader, struct time_range range)
{
    TRY(scan_begin(scan, reader, range, NULL));
    return scan_read(scan);
}
