/* The table heap: a row for each allocation, sent once it is known what became of the block. */
#include "base/text.h"
#include "query/table/table.h"
#include "sources/heap/tables/frames.h"
#include "sources/heap/tables/leaks.h"
#include "trace/lineage.h"
#include "wire/atomic.h"

enum {
    HEAP_SIZE = ROW_OWN,
    HEAP_STATE,
    HEAP_AT_PEAK,
    HEAP_NAME,
    HEAP_BLOCK,
    HEAP_BLOCK_SIZE,
    HEAP_STANDS_FOR,
    HEAP_CELLS
};

/* A block's note is its number among all allocations, and below that its processor. */
enum {
    CPU_BITS = 16
};

struct ended_block {
    struct heap_block block;
    uint32_t pid;
    uint32_t window;
    const char *process;
    const char *state;
    int64_t end;
};

typedef ARRAY(struct ended_block) ended_list;

struct heap_rows {
    struct heap_tracker tracker;
    struct row_sink *sink;
    const struct event *event;
    struct map thread_names;
    uint32_t last_tid;
    ARRAY(const struct stack *) askers; /* stack_below_allocator, by stack id */

    /* Over all processes, without the copies that children inherited. */
    uint64_t allocations, live_bytes, peak_bytes;
    uint64_t peak_note; /* of the allocation that made the peak */
    /* Those that were live at the highest point so far. They wait, since a higher may come. */
    ended_list at_peak;

    /* A copy that a child lost gets a row only if the original was not lost too. */
    ended_list lost_copies;
    struct map lost, lost_in_child;
    uint64_t unsorted_processes;
    uint32_t window; /* the largest of any sampled process, or 0 */
    bool reads_summary;
    struct pk_heap_resident resident;
    struct buffer unobserved;
};

static void deinit(void *state)
{
    struct heap_rows *rows = state;
    heap_tracker_deinit(&rows->tracker);
    map_deinit(&rows->thread_names);
    map_deinit(&rows->lost);
    map_deinit(&rows->lost_in_child);
    ARRAY_DEINIT(&rows->askers);
    ARRAY_DEINIT(&rows->at_peak);
    ARRAY_DEINIT(&rows->lost_copies);
    buffer_deinit(&rows->unobserved);
}

static struct heap_weight weight_of(const struct ended_block *ended)
{
    return heap_weight(ended->window, ended->block.flags, ended->block.size, ended->block.time);
}

static pk_error *emit(struct heap_rows *rows, const struct ended_block *ended, bool is_at_peak)
{
    const struct heap_block *block = &ended->block;
    const struct stack *stack = (const struct stack *)block->stack;
    if (stack) {
        TRY_ALLOC(ARRAY_RESERVE(&rows->askers, (size_t)stack->id + 1));
        const struct stack **asker = &rows->askers.items[stack->id];
        stack = *asker = *asker ?: stack_below_allocator(stack);
    }
    struct heap_weight weight = weight_of(ended);
    union cell row[HEAP_CELLS] = {
        [ROW_TIME].number = block->time,
        [ROW_DURATION].number =
            (int64_t)MIN((uint64_t)ended->end - (uint64_t)block->time, INT64_MAX),
        [ROW_PID].number = (int32_t)ended->pid,
        [ROW_TID].number = (int32_t)block->tid,
        [ROW_CPU].number = (uint16_t)block->note,
        [ROW_PROCESS].text = ended->process,
        [ROW_THREAD].text = map_get(&rows->thread_names, MAP_KEY(block->tid)),
        [ROW_STACK].stack = stack,
        [HEAP_SIZE].number = (int64_t)weight.bytes,
        [HEAP_STATE].text = ended->state,
        [HEAP_AT_PEAK].number = is_at_peak,
        [HEAP_NAME].text = block->heap && *block->heap ? block->heap : NULL,
        [HEAP_BLOCK].bits = block->address,
        [HEAP_BLOCK_SIZE].number = (int64_t)block->size,
        [HEAP_STANDS_FOR].number = (int64_t)weight.blocks,
    };
    return row_emit(rows->sink, row, NULL);
}

static pk_error *emit_waiting(struct heap_rows *rows, bool is_at_peak)
{
    for (size_t i = 0; i < rows->at_peak.count; i++)
        TRY(emit(rows, &rows->at_peak.items[i], is_at_peak));
    rows->at_peak.count = 0;
    return NULL;
}

static pk_error *on_allocated(void *context, struct heap_process *process, struct heap_block *block)
{
    struct heap_rows *rows = context;
    const struct event *event = rows->event;
    if (event->tid != rows->last_tid) {
        const char *name = row_text(rows->sink, bytes_of_string(event->thread_name));
        TRY_ALLOC(name && map_put(&rows->thread_names, MAP_KEY(event->tid), name));
        rows->last_tid = event->tid;
    }
    block->note = ++rows->allocations << CPU_BITS | (uint16_t)event->cpu;
    rows->window = MAX(rows->window, process->window);
    rows->live_bytes += heap_weight_of(process, block).bytes;
    if (rows->live_bytes <= rows->peak_bytes)
        return NULL;
    rows->peak_bytes = rows->live_bytes;
    rows->peak_note = block->note;
    return emit_waiting(rows, false);
}

static pk_error *end_block(struct heap_rows *rows, const struct ended_block *ended)
{
    if (ended->block.flags & PK_BLOCK_INHERITED)
        return NULL;
    rows->live_bytes -= weight_of(ended).bytes;
    if (ended->block.note > rows->peak_note)
        return emit(rows, ended, false);
    TRY_ALLOC(ARRAY_PUSH(&rows->at_peak, *ended));
    return NULL;
}

static pk_error *on_freed(void *context, struct heap_process *process,
                          const struct heap_block *block, int64_t time)
{
    return end_block(context, &(struct ended_block){*block, process->pid, process->window,
                                                    process->name, "freed", time});
}

/* False if memory ran out. */
static bool note_lost_copy(struct heap_rows *rows, const struct ended_block *copy)
{
    return map_get(&rows->lost_in_child, MAP_KEY(copy->block.note)) ||
           (map_put(&rows->lost_in_child, MAP_KEY(copy->block.note), rows) &&
            ARRAY_PUSH(&rows->lost_copies, *copy));
}

static pk_error *on_ended(void *context, struct heap_process *process, int64_t time)
{
    struct heap_rows *rows = context;
    /* Inherited blocks matter only if they are lost or unsorted. */
    struct block_walk walk = {.skips_inherited_pages =
                                  process->is_in_exec ||
                                  process->blocks.inherited_verdict == PK_REACHABLE};
    bool is_unsorted = false;
    for (const struct heap_block *block; (block = blocks_next(&process->blocks, &walk));) {
        struct ended_block ended = {*block,        process->pid, process->window,
                                    process->name, "exec",       time};
        if (block->flags & PK_BLOCK_PROTECTED) {
            ended.state = "protected";
        } else if (!process->is_in_exec) {
            ended.state = verdict_names[block->verdict];
            is_unsorted |= block->verdict == PK_UNSORTED;
            if (block->verdict < PK_REACHABLE)
                TRY_ALLOC(block->flags & PK_BLOCK_INHERITED
                              ? note_lost_copy(rows, &ended)
                              : map_put(&rows->lost, MAP_KEY(block->note), rows));
        }
        TRY(end_block(rows, &ended));
    }
    rows->unsorted_processes += is_unsorted;
    return NULL;
}

static pk_error *add_peak(struct heap_rows *rows, const struct event *event)
{
    struct pk_heap_peak peak;
    if (!HEAP_PAYLOAD(event->payload, &peak))
        return NULL;
    rows->peak_bytes += peak.bytes;
    union cell row[HEAP_CELLS] = {
        [ROW_TIME].number = event->time,
        [ROW_STACK].stack = event->stack ? stack_below_allocator(event->stack) : NULL,
        [HEAP_SIZE].number = (int64_t)MIN(peak.bytes, INT64_MAX),
        [HEAP_AT_PEAK].number = true,
        [HEAP_STANDS_FOR].number = (int64_t)MIN(peak.blocks, INT64_MAX),
    };
    return row_emit(rows->sink, row, NULL);
}

#define AT_PEAK "at_peak == 1"

/* The recorder's sums are of all that it recorded, which a copy or a damaged trace may lack. */
static void find_summary(void *state, const struct reader *reader, const char *where,
                         uint64_t cells, int64_t *time)
{
    const uint64_t summed = BIT(ROW_STACK) | BIT(HEAP_SIZE) | BIT(HEAP_STANDS_FOR);
    if (!where || strcmp(where, AT_PEAK) != 0 || cells & ~summed || reader_trace_count(reader) != 1)
        return;
    const struct trace_summary *trace = reader_trace(reader, 0);
    size_t recordings = 0;
    for (size_t i = 0; i < trace->property_count; i++)
        recordings += strcmp(trace->properties[i].key, "recorder") == 0;
    uint64_t number;
    struct heap_rows *rows = state;
    rows->reads_summary = recordings == 1 && !trace->damaged && !trace->lost &&
                          !*trace_property(trace, LINEAGE_PROPERTY) &&
                          parse_unsigned(trace_property(trace, PK_HEAP_PEAK_PROPERTY), &number);
    if (rows->reads_summary)
        *time = (int64_t)MIN(number, INT64_MAX);
}

static pk_error *add(void *state, const struct event *event, struct row_sink *sink)
{
    struct heap_rows *rows = state;
    rows->tracker.observer = (struct heap_tracker_observer){rows, on_allocated, on_freed, on_ended};
    rows->sink = sink;
    rows->event = event;
    if (UNLIKELY(event->type->descriptor.id == PK_HEAP_UNOBSERVED)) {
        struct bytes message = heap_payload_text(event->payload, 0);
        buffer_printf(&rows->unobserved, "%.*s\n", (int)message.size, message.data);
    }
    if (UNLIKELY(event->type->descriptor.id == PK_HEAP_RESIDENT))
        resident_note(&rows->resident, event);
    uint32_t window;
    if (UNLIKELY(event->type->descriptor.id == PK_HEAP_SAMPLED) &&
        HEAP_PAYLOAD(event->payload, &window))
        rows->window = MAX(rows->window, window);
    if (rows->reads_summary)
        return event->type->descriptor.id == PK_HEAP_PEAK ? add_peak(rows, event) : NULL;
    struct heap_event heap_event = heap_event_of(event);
    return heap_tracker_apply(&rows->tracker, &heap_event);
}

static pk_error *finish(void *state, struct row_sink *sink)
{
    struct heap_rows *rows = state;
    for (size_t i = 0; i < rows->tracker.processes.count; i++)
        TRY(heap_tracker_end(&rows->tracker, rows->tracker.processes.items[i], sink->end));
    for (size_t i = 0; i < rows->lost_copies.count; i++) {
        const struct ended_block *copy = &rows->lost_copies.items[i];
        if (!map_get(&rows->lost, MAP_KEY(copy->block.note)))
            TRY(emit(rows, copy, false));
    }
    return emit_waiting(rows, true);
}

static void describe(const void *state, struct buffer *notes)
{
    const struct heap_rows *rows = state;
    char size[QUANTITY_TEXT_SIZE];
    if (rows->window) {
        heap_append_sampling(notes, rows->window);
        buffer_append_byte(notes, '\n');
    }
    if (rows->peak_bytes)
        buffer_printf(notes, "The heap's peak was %s\n", format_size(rows->peak_bytes, size));
    resident_append(notes, &rows->resident);
    if (rows->unsorted_processes)
        buffer_append_string(notes, "Unsorted blocks need not be leaks; \"pikes leaks\" says why "
                                    "they were not scanned\n");
    buffer_append(notes, rows->unobserved.data, rows->unobserved.size);
}

static const struct table_column columns[] = {
    {"size", CELL_BYTES, HEAP_SIZE,
     "the bytes that were asked for; of a sample, those that it stands for", .is_field = true},
    {"state", CELL_TEXT, HEAP_STATE,
     "freed, definite, indirect, possible, reachable, unsorted, protected or exec",
     .choices = "freed|definite|indirect|possible|reachable|unsorted|protected|exec"},
    {"at_peak", CELL_INTEGER, HEAP_AT_PEAK, "1 if it was live when the most bytes were"},
    {"heap", CELL_TEXT, HEAP_NAME, "the name given to pikes_heap_register"},
    {"block", CELL_ADDRESS, HEAP_BLOCK, "its address"},
    {"block_size", CELL_BYTES, HEAP_BLOCK_SIZE, "its own size, also of a sample"},
    {"stands_for", CELL_INTEGER, HEAP_STANDS_FOR,
     "1; or of a sample, an estimate of the blocks like it"},
    {NULL},
};

static const struct table_aggregate aggregates[] = {
    {"count", "Count", AGGREGATE_SUM, "stands_for"},
    {"bytes", "Bytes", AGGREGATE_SUM, "size"},
    {"max_bytes", "Largest", AGGREGATE_MAX, "block_size"},
    {"mean_ms", "Mean life", AGGREGATE_MEAN, "duration"},
    {NULL},
};

#define LEAKED                                                                             \
    "state == \"definite\" || state == \"indirect\" || state == \"possible\" || state == " \
    "\"unsorted\""
#define SHARES .show = "count,bytes,percent"

static const struct query presets[] = {
    {"heap", "Bytes allocated, by stack", .by = "process,stack", SHARES},
    {"heap-leaks", "Leaked blocks, by kind and stack", .by = "state,stack", .where = LEAKED, SHARES,
     .invert = true},
    {"heap-peak", "Blocks that were live at the peak, by stack", .by = "stack", .where = AT_PEAK,
     SHARES, .invert = true},
    {"heap-allocations", "The stacks that allocate most often", .by = "stack", SHARES,
     .sort = "count", .invert = true},
    {"heap-short-lived", "Blocks that were freed within 100 us, by stack", .by = "stack",
     .where = "state == \"freed\" && duration < 100000", .show = "count,bytes,mean_ms,percent",
     .sort = "count", .invert = true},
    {"heap-over-time", "Live bytes by process, over time", .by = "process,pid", SHARES,
     .drawing = DRAW_TIMELINE},
    {NULL},
};

static const struct query overview[] = {
    {.title = "Heap blocks", .by = "state", .show = "count,bytes"},
    {.title = "Heap at its peak", .by = "function", .where = AT_PEAK, SHARES, .limit = 5},
    {NULL},
};

static const struct track tracks[] = {
    {"heap", "Heap size", TRACK_LEVEL, .amount = "size", .detail = "state",
     .released = (const char *const[]){"freed", "exec", NULL}, .colours = {"#e2569a", "#f57ab5"}},
    {NULL},
};

const struct table table_heap = {
    .name = "heap",
    .summary = "Heap",
    .row_name = "allocation",
    .hint = "record with --heap",
    .columns = columns,
    .has_no_events = true,
    .sums_its_count = true,
    .cell_count = HEAP_CELLS,
    .span = SPAN_HELD,
    .aggregates = aggregates,
    .show = "count,bytes",
    .measure = "bytes",
    .tracks = tracks,
    .presets = presets,
    .overview = overview,
    .state_size = sizeof(struct heap_rows),
    .deinit = deinit,
    .find_summary = find_summary,
    .wants = is_heap_event,
    .add = add,
    .finish = finish,
    .describe = describe,
};
