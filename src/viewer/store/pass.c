/* Chooses where a pass gets its rows, and reads the trace again if it must. */
#include "viewer/store/pass.h"

#include "viewer/store/replay.h"

enum {
    TIME_INTERVALS = 100 /* as in a report's CSV */
};

void pass_deinit(struct pass *pass)
{
    tap_deinit(&pass->tap);
    scan_deinit(&pass->scan);
    pair_map_deinit(&pass->dropped_threads);
    if (pass->reader)
        reader_destroy(pass->reader);
}

static pk_error *add_to_visitor(struct view *view, const union cell *row)
{
    struct row_visitor *visitor = CONTAINER_OF(view, struct pass, tap.view)->visitor;
    return visitor->visit(visitor, row);
}

static pk_error *add_unless_dropped(struct view *view, const union cell *row)
{
    struct pass *pass = CONTAINER_OF(view, struct pass, tap.view);
    return pair_map_get(&pass->dropped_threads, row[ROW_PID].bits, row[ROW_TID].bits)
               ? NULL
               : pass->add_to_view(view, row);
}

static void divert_to_visitor(struct pass *pass)
{
    if (!pass->visitor)
        return;
    pass->tap.view.add = add_to_visitor;
    pass->tap.held_cells |= pass->tap.held_cells ? pass->visitor->cells : 0;
}

static pk_error *read_again(struct pass *pass, struct viewer *viewer,
                            const struct question *question, const struct time_axis *axis,
                            enum side side)
{
    const struct store *store = viewer->stores[side];
    struct time_range range = question->ranges[side];
    for (size_t i = 0; i < store->owners.count; i++) {
        const struct owner *owner = &store->owners.items[i];
        TRY_ALLOC(
            question->kept_owners[side][i] ||
            pair_map_put(&pass->dropped_threads, (uint64_t)owner->pid, (uint64_t)owner->tid, 1));
    }
    TRY(viewer_open_reader(viewer, side, &pass->reader));
    TRY(scan_add_tap(&pass->scan, &pass->tap));
    if (!scan_needs_every_event(&pass->scan))
        reader_set_range(pass->reader, range.from, range.to);
    TRY(scan_begin(&pass->scan, store->start, store->end, axis, range));
    divert_to_visitor(pass);
    pass->add_to_view = pass->tap.view.add;
    pass->tap.view.add = add_unless_dropped;
    for (uint64_t count = 0;; count++) {
        const struct event *event;
        TRY(reader_next(pass->reader, &event));
        if (!event)
            return scan_finish(&pass->scan);
        TRY(scan_event(&pass->scan, event));
        if (count % EVENTS_PER_NOTE == 0)
            TRY(viewer_note_progress(viewer, pass->reader, event->time));
    }
}

static void add_needs(struct filter_needs *all, const struct filter *filter)
{
    struct filter_needs needs = filter ? filter_needs(filter) : (struct filter_needs){0};
    all->content |= needs.content;
    all->cells |= needs.cells;
}

static struct filter_needs needs_of(const struct tap *tap)
{
    struct filter_needs needs = {0};
    for (size_t i = 0; i < tap->filters.count; i++)
        add_needs(&needs, tap->filters.items[i]);
    for (size_t i = 0; i < tap->plan->computed_count; i++)
        add_needs(&needs, tap->computed[i].expression);
    add_needs(&needs, tap->region_filter);
    return needs;
}

pk_error *pass_run(struct pass *pass, struct viewer *viewer, const struct question *question,
                   const struct plan *plan, enum side side)
{
    struct tap *tap = &pass->tap;
    TRY(tap_init(tap, plan));
    if (*question->where)
        TRY(tap_add_filter(tap, question->where));
    if (viewer->where)
        TRY(tap_add_filter(tap, viewer->where));
    struct time_axis axis = {0};
    /* The base has the same intervals. */
    for (enum side each = SIDE_NEW; each <= side; each++) {
        const struct store *store = viewer->stores[each];
        int64_t start = MIN(MAX(store->start, question->ranges[each].from), store->end);
        int64_t end = MAX(MIN(store->end, question->ranges[each].to), start);
        axis = time_axis_of(store->start, start, end, axis.step, TIME_INTERVALS);
    }
    struct filter_needs needs = needs_of(tap);
    if (needs.content)
        return read_again(pass, viewer, question, &axis, side);
    TRY(tap_begin(tap, &axis, question->ranges[side], &pass->scan.texts));
    divert_to_visitor(pass);
    return replay_rows(viewer->stores[side], tap, question->kept_owners[side],
                       needs.cells | (pass->visitor ? pass->visitor->cells : 0));
}
