/*
 * The table pins: a row for each live block that keeps free memory resident, at the measurement
 * of its process that had the most of that.
 */
#include "sources/memory/tables/callers.h"
#include "sources/memory/tables/heap_use.h"

enum {
    PIN_SIZE = ROW_OWN,
    PIN_PINNED,
    PIN_BLOCK,
    PIN_CELLS
};

enum {
    /* Finding pins sorts the blocks, so it waits until the free part has risen by one in so many.
     */
    RISE_PARTS = 32
};

struct process_pins {
    pin_list best;
    uint64_t best_pinned;
    uint64_t free_when_tried;
    struct live_estimate estimate;
};

struct pin_rows {
    struct heap_use use;
    struct row_sink *sink;
    pin_list found;
};

static void deinit(void *state)
{
    struct pin_rows *rows = state;
    heap_use_deinit(&rows->use);
    ARRAY_DEINIT(&rows->found);
}

static void destroy_pins(void *data)
{
    ARRAY_DEINIT(&((struct process_pins *)data)->best);
    free(data);
}

static pk_error *on_measured(void *context, struct address_space *space)
{
    struct pin_rows *rows = context;
    const struct heap_process *blocks = heap_use_blocks(&rows->use, space);
    /* A sample does not show which pages are nearly empty. */
    if (!blocks || blocks->window)
        return NULL;
    TRY_ALLOC(space->data = space->data ?: calloc(1, sizeof(struct process_pins)));
    struct process_pins *pins = space->data;
    uint64_t live, pinned = 0;
    TRY(heap_resident_live(blocks, space, &pins->estimate, &live));
    uint64_t free_bytes = space->parts[PART_HEAP] - live;
    pins->free_when_tried = MAX(MIN(pins->free_when_tried, free_bytes), pins->best_pinned);
    if (free_bytes <= pins->free_when_tried + pins->free_when_tried / RISE_PARTS)
        return NULL;
    pins->free_when_tried = free_bytes;
    TRY(heap_find_pins(blocks, space, &rows->found));
    for (size_t i = 0; i < rows->found.count; i++)
        pinned += rows->found.items[i].pinned;
    if (pinned > pins->best_pinned) {
        pin_list old = pins->best;
        pins->best = rows->found;
        pins->best_pinned = pinned;
        rows->found = old;
    }
    return NULL;
}

static pk_error *on_ended(void *context, struct address_space *space, int64_t time)
{
    (void)time;
    const struct pin_rows *rows = context;
    const struct process_pins *pins = space->data;
    const struct stack *last = NULL, *asker = NULL;
    for (size_t i = 0; pins && i < pins->best.count; i++) {
        const struct heap_block *block = &pins->best.items[i].block;
        if ((const struct stack *)block->stack != last)
            asker = stack_of_requester(last = (const struct stack *)block->stack);
        union cell row[PIN_CELLS] = {
            [ROW_TIME].number = block->time,        [ROW_PID].number = (int32_t)space->pid,
            [ROW_TID].number = (int32_t)block->tid, [ROW_CPU].number = NO_NUMBER,
            [ROW_PROCESS].text = space->name,       [ROW_STACK].stack = asker,
            [PIN_SIZE].bits = block->size,          [PIN_PINNED].bits = pins->best.items[i].pinned,
            [PIN_BLOCK].bits = block->address,
        };
        TRY(row_emit(rows->sink, row, NULL));
    }
    return NULL;
}

static pk_error *add(void *state, const struct event *event, struct row_sink *sink)
{
    struct pin_rows *rows = state;
    rows->sink = sink;
    rows->use.memory.observer = (struct memory_observer){
        .context = rows, .measured = on_measured, .ended = on_ended, .destroy_data = destroy_pins};
    return heap_use_apply(&rows->use, event, sink);
}

static pk_error *finish(void *state, struct row_sink *sink)
{
    return memory_tracker_finish(&((struct pin_rows *)state)->use.memory, sink->end);
}

static const struct table_column columns[] = {
    {"size", CELL_BYTES, PIN_SIZE, "the bytes that were asked for"},
    {"pinned", CELL_BYTES, PIN_PINNED, "the free resident bytes between it and the block below"},
    {"block", CELL_ADDRESS, PIN_BLOCK, "its address"},
    {NULL},
};

static const struct table_aggregate aggregates[] = {
    {"bytes", "Size", AGGREGATE_SUM, "size"},
    {"pinned_bytes", "Pinned", AGGREGATE_SUM, "pinned"},
    {NULL},
};

#define TITLE "Live blocks that keep free memory resident"

static const struct query presets[] = {
    {"pins", TITLE, .by = "process,stack", .show = "count,bytes,pinned_bytes,percent",
     .invert = true},
    {NULL},
};

static const struct query overview[] = {
    {.name = "pins", .title = TITLE, .by = "function,file,line", .flat = true, .limit = 3},
    {NULL},
};

const struct table table_pins = {
    .name = "pins",
    .summary = TITLE,
    .row_name = "block",
    .hint = "record with --memory and --heap",
    .columns = columns,
    .has_no_events = true,
    .other_source = "heap",
    .cell_count = PIN_CELLS,
    .span = SPAN_WHOLE,
    .aggregates = aggregates,
    .show = "count,bytes,pinned_bytes",
    .measure = "pinned_bytes",
    .presets = presets,
    .overview = overview,
    .state_size = sizeof(struct pin_rows),
    .deinit = deinit,
    .wants = heap_use_wants,
    .add = add,
    .finish = finish,
};
