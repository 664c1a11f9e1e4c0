/* The table faults: a row for each page fault, or for each sample or count of them. */
#include "sources/memory/tables/callers.h"
#include "sources/memory/tables/tracker.h"

enum {
    FAULT_KIND = ROW_OWN,
    FAULT_PATH,
    FAULT_PART,
    FAULT_COUNT,
    FAULT_BYTES,
    FAULT_TARGET,
    FAULT_CELLS
};

struct fault_row {
    union cell cells[FAULT_CELLS];
};

/* Those at addresses that the next measurement may say something of. */
typedef ARRAY(struct fault_row) fault_list;

struct fault_rows {
    struct memory_tracker tracker;
    struct row_sink *sink;
    bool has_counts;
};

static void deinit(void *state)
{
    memory_tracker_deinit(&((struct fault_rows *)state)->tracker);
}

static void destroy_list(void *data)
{
    ARRAY_DEINIT((fault_list *)data);
    free(data);
}

static bool locate(const struct address_space *space, union cell *row)
{
    enum memory_part part;
    if (!space_describe(space, row[FAULT_TARGET].bits, &part, &row[FAULT_PATH].text))
        return false;
    row[FAULT_PART].text = memory_part_names[part];
    return true;
}

/* pikes also reads and patches the program's code. Its hooks touch the heap for the program. */
static pk_error *emit_unless_own(const struct fault_rows *rows, union cell *row)
{
    const char *part = row[FAULT_PART].text;
    bool is_own = row[FAULT_PATH].text == memory_own_path ||
                  ((!part || part == memory_part_names[PART_FILES]) &&
                   stack_is_in_pikes(row[ROW_STACK].stack));
    return is_own ? NULL : row_emit(rows->sink, row, NULL);
}

static pk_error *emit_waiting(void *context, struct address_space *space)
{
    const struct fault_rows *rows = context;
    fault_list *waiting = space->data;
    for (size_t i = 0; waiting && i < waiting->count; i++) {
        locate(space, waiting->items[i].cells);
        TRY(emit_unless_own(rows, waiting->items[i].cells));
    }
    if (waiting)
        waiting->count = 0;
    return NULL;
}

static pk_error *on_ended(void *context, struct address_space *space, int64_t time)
{
    (void)time;
    return emit_waiting(context, space);
}

static pk_error *add_fault(struct fault_rows *rows, const struct event *event)
{
    struct pk_memory_fault fault;
    if (!MEMORY_PAYLOAD(event, &fault))
        return NULL;
    struct fault_row made = {0};
    union cell *row = made.cells;
    TRY(row_from_event(rows->sink, event, row));
    TRY(memory_payload_text(event, sizeof fault, rows->sink, &row[FAULT_PATH].text));
    bool is_timed = fault.duration_ns <= (uint64_t)MAX(event->time, 0);
    row[ROW_TIME].number -= is_timed ? (int64_t)fault.duration_ns : 0;
    row[ROW_DURATION].number = is_timed ? (int64_t)fault.duration_ns : NO_NUMBER;
    row[FAULT_KIND].text = fault.is_major ? "major" : "minor";
    row[FAULT_COUNT].bits = MIN(fault.count, INT64_MAX);
    row[FAULT_BYTES].bits = MIN(fault.bytes, INT64_MAX);
    row[FAULT_TARGET].number = fault.address ? (int64_t)fault.address : NO_NUMBER;
    rows->has_counts |= !fault.address && !event->stack && !is_timed;
    if (row[FAULT_PATH].text)
        row[FAULT_PART].text = memory_part_names[PART_FILES];
    struct address_space *space;
    TRY(memory_tracker_space(&rows->tracker, event, rows->sink, &space));
    if (row[FAULT_PATH].text || !fault.address || locate(space, row))
        return emit_unless_own(rows, row);
    TRY_ALLOC(space->data = space->data ?: calloc(1, sizeof(fault_list)));
    TRY_ALLOC(ARRAY_PUSH((fault_list *)space->data, made));
    return NULL;
}

static pk_error *add(void *state, const struct event *event, struct row_sink *sink)
{
    struct fault_rows *rows = state;
    rows->sink = sink;
    rows->tracker.observer = (struct memory_observer){
        .context = rows, .measured = emit_waiting, .ended = on_ended, .destroy_data = destroy_list};
    return event->type->descriptor.id == PK_MEMORY_FAULT
               ? add_fault(rows, event)
               : memory_tracker_apply(&rows->tracker, event, sink);
}

static pk_error *finish(void *state, struct row_sink *sink)
{
    return memory_tracker_finish(&((struct fault_rows *)state)->tracker, sink->end);
}

static void describe(const void *state, struct buffer *notes)
{
    if (((const struct fault_rows *)state)->has_counts)
        buffer_append_string(notes, "Page faults were only counted, because perf events were "
                                    "refused; \"pikes doctor\" says why\n");
}

static const struct table_column columns[] = {
    {"kind", CELL_TEXT, FAULT_KIND, "major if it waited for a disk, or else minor",
     .choices = "minor|major"},
    {"path", CELL_TEXT, FAULT_PATH, "the file that is mapped there", .is_argument = true},
    {"part", CELL_TEXT, FAULT_PART, "heap, mapped, files, stacks or other",
     .choices = MEMORY_PART_CHOICES},
    {"weight", CELL_INTEGER, FAULT_COUNT, "how many faults it stands for"},
    {"bytes", CELL_BYTES, FAULT_BYTES, "what they brought in; on Linux, a page for each"},
    {"target", CELL_ADDRESS, FAULT_TARGET, "the address that was touched"},
    {NULL},
};

static const struct table_aggregate aggregates[] = {
    {"faults", "Faults", AGGREGATE_SUM, "weight"},
    {"bytes", "Bytes", AGGREGATE_SUM, "bytes"},
    {"total_ms", "Time", AGGREGATE_SUM, "duration"},
    {NULL},
};

static const struct query presets[] = {
    {"faults", "Page faults by stack", .by = "process,kind,stack", .show = "faults,bytes,percent",
     .invert = true},
    {"faults-major", "Page faults that waited for a disk, by file", .by = "process,path",
     .where = "kind == 'major'", .show = "faults,bytes,total_ms"},
    {"faults-over-time", "Page faults by process, over time", .by = "process,pid",
     .drawing = DRAW_TIMELINE},
    {NULL},
};

static const struct query overview[] = {
    {.name = "faults",
     .title = "Page faults",
     .by = "function,module,kind",
     .show = "faults,bytes,percent",
     .flat = true,
     .limit = 5},
    {NULL},
};

static const struct track tracks[] = {
    {"faults", "page fault", TRACK_MARKS, .colours = {"#b5651d", "#e8a05c"}},
    {NULL},
};

const struct table table_faults = {
    .name = "faults",
    .summary = "Page faults",
    .row_name = "sample",
    .hint = "record with --memory",
    .columns = columns,
    .has_no_events = true,
    .cell_count = FAULT_CELLS,
    .span = SPAN_WHOLE,
    .aggregates = aggregates,
    .show = "faults,bytes",
    .measure = "faults",
    .tracks = tracks,
    .presets = presets,
    .overview = overview,
    .state_size = sizeof(struct fault_rows),
    .deinit = deinit,
    .wants = is_memory_event,
    .add = add,
    .finish = finish,
    .describe = describe,
};
