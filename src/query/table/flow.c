/* Each table gets a tap whose rows go to a consumer in place of its view. */
#include "query/table/flow.h"

struct outlet {
    struct plan plan;
    struct tap tap;
};

static void outlet_destroy(struct outlet *outlet)
{
    tap_deinit(&outlet->tap);
    plan_deinit(&outlet->plan);
    free(outlet);
}

void flow_deinit(struct flow *flow)
{
    for (size_t i = 0; i < flow->outlets.count; i++)
        outlet_destroy(flow->outlets.items[i]);
    ARRAY_DEINIT(&flow->outlets);
    scan_deinit(&flow->scan);
}

static pk_error *outlet_init(struct outlet *outlet, const struct table *table,
                             const struct row_selection *selection, struct row_consumer *consumer)
{
    TRY(plan_init(&outlet->plan, table, &(struct query){.by = "pid"}));
    TRY(tap_init(&outlet->tap, &outlet->plan));
    outlet->tap.consumer = consumer;
    outlet->tap.is_late = table->settle != NULL;
    for (size_t i = 0; i < selection->filter_count; i++)
        TRY(tap_add_filter(&outlet->tap, selection->filters[i]));
    return NULL;
}

pk_error *flow_add(struct flow *flow, const struct table *table,
                   const struct row_selection *selection, struct row_consumer *consumer)
{
    TRY_ALLOC(ARRAY_RESERVE(&flow->outlets, flow->outlets.count + 1));
    struct outlet *outlet = calloc(1, sizeof *outlet);
    TRY_ALLOC(outlet);
    pk_error *error = outlet_init(outlet, table, selection, consumer);
    if (error) {
        outlet_destroy(outlet);
        return error;
    }
    flow->outlets.items[flow->outlets.count++] = outlet;
    return scan_add_tap(&flow->scan, &outlet->tap);
}

pk_error *flow_begin(struct flow *flow, struct reader *reader, struct time_range range)
{
    bool reads_all = scan_needs_every_event(&flow->scan);
    reader_set_range(reader, reads_all ? INT64_MIN : range.from, reads_all ? INT64_MAX : range.to);
    struct reader_totals totals = reader_totals(flow->reader = reader);
    struct time_axis axis = time_axis_of(totals.start, totals.start, totals.end, 0, 1);
    return scan_begin(&flow->scan, totals.start, totals.end, &axis, range);
}

pk_error *flow_step(struct flow *flow)
{
    const struct event *event;
    TRY(reader_next(flow->reader, &event));
    flow->has_ended = !event;
    return event ? scan_event(&flow->scan, event) : scan_finish(&flow->scan);
}

pk_error *flow_run(struct flow *flow, struct reader *reader, struct time_range range)
{
    TRY(flow_begin(flow, reader, range));
    while (!flow->has_ended)
        TRY(flow_step(flow));
    return NULL;
}
