/* The table memory: a row for each measurement of a process, which lasts until the next. */
#include "base/text.h"
#include "sources/memory/tables/heap_use.h"

enum {
    MEMORY_RSS = ROW_OWN,
    MEMORY_HEAP_LIVE,
    MEMORY_HEAP_FREE,
    MEMORY_MAPPED,
    MEMORY_FILES,
    MEMORY_STACKS,
    MEMORY_OTHER,
    MEMORY_PSS,
    MEMORY_SWAP,
    MEMORY_AT_PEAK,
    MEMORY_CELLS
};

enum {
    /* What is below one part in so many of the largest peak is not worth a note. */
    NOTED_PARTS = 20
};

/* A row waits for its duration, and the highest so far for whether it stays so. */
struct held_rows {
    union cell last[MEMORY_CELLS];
    union cell peak[MEMORY_CELLS];
    bool has_peak;
    bool knew_blocks; /* at the peak */
    uint64_t kernel_peak;
    struct live_estimate estimate;
};

struct memory_rows {
    struct heap_use use;
    struct row_sink *sink;
    struct held_rows largest;
};

static void deinit(void *state)
{
    heap_use_deinit(&((struct memory_rows *)state)->use);
}

static pk_error *close_last(struct memory_rows *rows, struct held_rows *held, int64_t time)
{
    uint64_t duration = (uint64_t)time - held->last[ROW_TIME].bits;
    held->last[ROW_DURATION].number = (int64_t)MIN(duration, INT64_MAX);
    if (!held->last[MEMORY_AT_PEAK].number)
        return row_emit(rows->sink, held->last, NULL);
    held->peak[MEMORY_AT_PEAK].number = 0;
    TRY(held->has_peak ? row_emit(rows->sink, held->peak, NULL) : NULL);
    memcpy(held->peak, held->last, sizeof held->peak);
    held->has_peak = true;
    return NULL;
}

static pk_error *on_measured(void *context, struct address_space *space)
{
    struct memory_rows *rows = context;
    struct held_rows *held = space->data;
    if (held)
        TRY(close_last(rows, held, space->measured_at));
    else
        TRY_ALLOC(space->data = held = calloc(1, sizeof *held));
    const struct heap_process *blocks = heap_use_blocks(&rows->use, space);
    uint64_t live = space->parts[PART_HEAP];
    TRY(blocks ? heap_resident_live(blocks, space, &held->estimate, &live) : NULL);
    const struct pk_memory_measurement *measurement = &space->measurement;
    union cell row[MEMORY_CELLS] = {
        [ROW_TIME].number = space->measured_at,
        [ROW_PID].number = (int32_t)space->pid,
        [ROW_TID].number = (int32_t)space->pid,
        [ROW_CPU].number = NO_NUMBER,
        [ROW_PROCESS].text = space->name,
        [ROW_THREAD].text = space->name,
        [MEMORY_RSS].bits = measurement->rss,
        [MEMORY_HEAP_LIVE].bits = live,
        [MEMORY_HEAP_FREE].bits = space->parts[PART_HEAP] - live,
        [MEMORY_MAPPED].bits = space->parts[PART_MAPPED],
        [MEMORY_FILES].bits = space->parts[PART_FILES],
        [MEMORY_STACKS].bits = space->parts[PART_STACKS],
        [MEMORY_OTHER].bits = space->parts[PART_OTHER],
        [MEMORY_PSS].number = measurement->pss ? (int64_t)measurement->pss : NO_NUMBER,
        [MEMORY_SWAP].bits = measurement->swap,
        [MEMORY_AT_PEAK].number = space->is_at_peak,
    };
    for (size_t part = MEMORY_HEAP_LIVE; part <= MEMORY_OTHER && !space->regions.all.count; part++)
        row[part].number = NO_NUMBER;
    memcpy(held->last, row, sizeof row);
    held->knew_blocks = space->is_at_peak ? blocks != NULL : held->knew_blocks;
    held->kernel_peak = MAX(held->kernel_peak, measurement->peak_rss);
    return NULL;
}

static pk_error *on_ended(void *context, struct address_space *space, int64_t time)
{
    struct memory_rows *rows = context;
    struct held_rows *held = space->data;
    if (!held)
        return NULL;
    TRY(close_last(rows, held, time));
    if (held->peak[MEMORY_RSS].bits > rows->largest.peak[MEMORY_RSS].bits)
        rows->largest = *held;
    return row_emit(rows->sink, held->peak, NULL);
}

static pk_error *add(void *state, const struct event *event, struct row_sink *sink)
{
    struct memory_rows *rows = state;
    rows->sink = sink;
    rows->use.memory.observer = (struct memory_observer){
        .context = rows, .measured = on_measured, .ended = on_ended, .destroy_data = free};
    return heap_use_apply(&rows->use, event, sink);
}

static pk_error *finish(void *state, struct row_sink *sink)
{
    return memory_tracker_finish(&((struct memory_rows *)state)->use.memory, sink->end);
}

static void describe(const void *state, struct buffer *notes)
{
    const struct held_rows *largest = &((const struct memory_rows *)state)->largest;
    uint64_t rss = largest->peak[MEMORY_RSS].bits;
    char size[QUANTITY_TEXT_SIZE];
    if (largest->kernel_peak > rss + MAX(rss / NOTED_PARTS, 1 << 20))
        buffer_printf(notes,
                      "By the kernel's record, %s had %s at a moment that was not measured\n",
                      largest->peak[ROW_PROCESS].text, format_size(largest->kernel_peak, size));
    if (!largest->knew_blocks &&
        largest->peak[MEMORY_HEAP_LIVE].number > (int64_t)(rss / NOTED_PARTS))
        buffer_append_string(notes, "Without --heap, all that malloc holds counts as live, whether "
                                    "it is free or not\n");
}

static const struct table_column columns[] = {
    {"rss", CELL_BYTES, MEMORY_RSS, "resident bytes, which the next six add up to"},
    {"heap_live", CELL_BYTES, MEMORY_HEAP_LIVE,
     "in live blocks; without --heap, all that malloc holds"},
    {"heap_free", CELL_BYTES, MEMORY_HEAP_FREE, "with --heap, the rest of what malloc holds"},
    {"mapped", CELL_BYTES, MEMORY_MAPPED, "in other anonymous and shared mappings"},
    {"files", CELL_BYTES, MEMORY_FILES, "in mapped files, such as code"},
    {"stacks", CELL_BYTES, MEMORY_STACKS, "in the stacks of threads"},
    {"other", CELL_BYTES, MEMORY_OTHER, "in static variables, and pikes' own"},
    {"pss", CELL_BYTES, MEMORY_PSS, "rss, with each shared page divided among its processes"},
    {"swap", CELL_BYTES, MEMORY_SWAP, "bytes that are swapped out, and so not in rss"},
    {"at_peak", CELL_INTEGER, MEMORY_AT_PEAK, "1 for the process's highest rss"},
    {NULL},
};

/* A sum over time would mean nothing. */
static const struct table_aggregate aggregates[] = {
    {"max_rss", "Resident", AGGREGATE_MAX, "rss"},
    {"max_heap_live", "Heap live", AGGREGATE_MAX, "heap_live"},
    {"max_heap_free", "Heap free", AGGREGATE_MAX, "heap_free"},
    {"max_mapped", "Mapped", AGGREGATE_MAX, "mapped"},
    {"max_files", "Files", AGGREGATE_MAX, "files"},
    {"max_stacks", "Stacks", AGGREGATE_MAX, "stacks"},
    {"max_other", "Other", AGGREGATE_MAX, "other"},
    {NULL},
};

#define PARTS "max_rss,max_heap_live,max_heap_free,max_mapped,max_files,max_stacks,max_other"
#define PEAKS .by = "process,pid", .where = "at_peak == 1", .flat = true

static const struct query presets[] = {
    {"memory", "Resident memory at each process's peak", PEAKS},
    {"memory-parts", "The most of each part of resident memory, by time", .by = "process,pid,time"},
    {"memory-over-time", "Resident memory by process, over time", .by = "process,pid",
     .show = "max_rss", .drawing = DRAW_TIMELINE},
    {NULL},
};

static const struct query overview[] = {
    {"memory", "Resident memory at each process's peak", PEAKS, .limit = 5,
     .only_on = SCREEN_TERMINAL},
    {"memory", "Peak memory", PEAKS, .show = "max_rss,max_heap_live,max_heap_free,max_mapped",
     .limit = 5, .only_on = SCREEN_PAGE},
    {NULL},
};

static const struct track tracks[] = {
    {"memory", "Resident", TRACK_LEVEL, .amount = "rss", .colours = {"#2a9d8f", "#5fd0c2"}},
    {NULL},
};

const struct table table_memory = {
    .name = "memory",
    .summary = "Resident memory",
    .row_name = "measurement",
    .hint = "record with --memory",
    .columns = columns,
    .has_no_events = true,
    .is_per_process = true,
    .cell_count = MEMORY_CELLS,
    .span = SPAN_HELD,
    .aggregates = aggregates,
    .show = PARTS,
    .measure = "max_rss",
    .tracks = tracks,
    .presets = presets,
    .overview = overview,
    .state_size = sizeof(struct memory_rows),
    .deinit = deinit,
    .wants = heap_use_wants,
    .add = add,
    .finish = finish,
    .describe = describe,
};
