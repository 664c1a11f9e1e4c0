/* The table mappings: a row for each mapping, or for each piece of one that was unmapped in part.
 */
#include "sources/memory/tables/tracker.h"

enum {
    MAPPING_SIZE = ROW_OWN,
    MAPPING_RESIDENT,
    MAPPING_AT_PEAK,
    MAPPING_PATH,
    MAPPING_STATE,
    MAPPING_PART,
    MAPPING_START,
    MAPPING_CELLS
};

struct ended_mapping {
    struct mapping mapping;
    int64_t end;
};

/* Those that had pages at the highest point so far. They wait, since a higher may come. */
typedef ARRAY(struct ended_mapping) ended_list;

struct mapping_rows {
    struct memory_tracker tracker;
    struct row_sink *sink;
    bool has_unfollowed;
};

static void deinit(void *state)
{
    memory_tracker_deinit(&((struct mapping_rows *)state)->tracker);
}

static void destroy_list(void *data)
{
    ARRAY_DEINIT((ended_list *)data);
    free(data);
}

/* What a child inherited is its parent's row, unless the child was seen to hold some of it. */
static pk_error *emit(const struct mapping_rows *rows, const struct address_space *space,
                      const struct mapping *mapping, int64_t end, bool is_live)
{
    if (mapping->is_inherited && !mapping->resident && !mapping->at_peak)
        return NULL;
    union cell row[MAPPING_CELLS] = {
        [ROW_TIME].number = mapping->time,
        [ROW_DURATION].number = (int64_t)MIN((uint64_t)end - (uint64_t)mapping->time, INT64_MAX),
        [ROW_PID].number = (int32_t)space->pid,
        [ROW_TID].number = (int32_t)(mapping->is_inherited ? space->pid : mapping->tid),
        [ROW_CPU].number = (int32_t)mapping->cpu,
        [ROW_PROCESS].text = space->name,
        [ROW_THREAD].text = mapping->thread,
        [ROW_STACK].stack = mapping->stack,
        [MAPPING_SIZE].bits = mapping->range.end - mapping->range.start,
        [MAPPING_RESIDENT].number = !is_live             ? 0
                                    : space->measured_at ? (int64_t)mapping->resident
                                                         : NO_NUMBER,
        [MAPPING_AT_PEAK].number = space->measured_at ? (int64_t)mapping->at_peak : NO_NUMBER,
        [MAPPING_PATH].text = mapping->path,
        [MAPPING_STATE].text = is_live ? "live" : "unmapped",
        [MAPPING_PART].text = memory_part_names[mapping->part],
        [MAPPING_START].bits = mapping->range.start,
    };
    return row_emit(rows->sink, row, NULL);
}

static pk_error *emit_waiting(const struct mapping_rows *rows, const struct address_space *space,
                              bool is_peak_theirs)
{
    ended_list *waiting = space->data;
    for (size_t i = 0; waiting && i < waiting->count; i++) {
        struct ended_mapping *ended = &waiting->items[i];
        ended->mapping.at_peak *= is_peak_theirs;
        TRY(emit(rows, space, &ended->mapping, ended->end, false));
    }
    if (waiting)
        waiting->count = 0;
    return NULL;
}

static pk_error *on_measured(void *context, struct address_space *space)
{
    return space->is_at_peak ? emit_waiting(context, space, false) : NULL;
}

static pk_error *on_unmapped(void *context, struct address_space *space,
                             const struct mapping *piece, int64_t time)
{
    if (!piece->at_peak)
        return emit(context, space, piece, time, false);
    TRY_ALLOC(space->data = space->data ?: calloc(1, sizeof(ended_list)));
    TRY_ALLOC(ARRAY_PUSH((ended_list *)space->data, (struct ended_mapping){*piece, time}));
    return NULL;
}

static pk_error *on_ended(void *context, struct address_space *space, int64_t time)
{
    struct mapping_rows *rows = context;
    rows->has_unfollowed |= !space->is_followed && space->unseen.count;
    for (size_t i = 0; i < space->mappings.all.count; i++)
        TRY(emit(rows, space, space->mappings.all.items[i], time, true));
    for (size_t i = 0; i < space->unseen.count; i++) {
        const struct mapping *unseen = &space->unseen.items[i];
        if (unseen->resident || unseen->at_peak)
            TRY(emit(rows, space, unseen, time, unseen->resident));
    }
    return emit_waiting(rows, space, true);
}

static pk_error *add(void *state, const struct event *event, struct row_sink *sink)
{
    struct mapping_rows *rows = state;
    rows->sink = sink;
    rows->tracker.observer = (struct memory_observer){.context = rows,
                                                      .measured = on_measured,
                                                      .unmapped = on_unmapped,
                                                      .ended = on_ended,
                                                      .destroy_data = destroy_list};
    return memory_tracker_apply(&rows->tracker, event, sink);
}

static pk_error *finish(void *state, struct row_sink *sink)
{
    return memory_tracker_finish(&((struct mapping_rows *)state)->tracker, sink->end);
}

static void describe(const void *state, struct buffer *notes)
{
    if (((const struct mapping_rows *)state)->has_unfollowed)
        buffer_append_string(notes, "Mappings that were seen only from outside have no stack; "
                                    "--view faults shows who touched them\n");
}

static const struct table_column columns[] = {
    {"size", CELL_BYTES, MAPPING_SIZE, "the bytes of addresses that it has"},
    {"resident", CELL_BYTES, MAPPING_RESIDENT,
     "its resident bytes at the end; 0 if it is unmapped"},
    {"at_peak", CELL_BYTES, MAPPING_AT_PEAK, "its resident bytes when its process had the most"},
    {"path", CELL_TEXT, MAPPING_PATH, "its file", .is_argument = true},
    {"state", CELL_TEXT, MAPPING_STATE, "live or unmapped", .choices = "live|unmapped"},
    {"part", CELL_TEXT, MAPPING_PART, "heap, mapped, files, stacks or other",
     .choices = MEMORY_PART_CHOICES},
    {"start", CELL_ADDRESS, MAPPING_START, "its first address"},
    {NULL},
};

static const struct table_aggregate aggregates[] = {
    {"bytes", "Size", AGGREGATE_SUM, "size"},
    {"resident_bytes", "At the end", AGGREGATE_SUM, "resident"},
    {"peak_bytes", "At the peak", AGGREGATE_SUM, "at_peak"},
    {NULL},
};

#define RESIDENT .show = "count,bytes,resident_bytes,peak_bytes,percent", .sort = "peak_bytes"

static const struct query presets[] = {
    {"mappings", "Mappings by the stack that made them", .by = "process,part,stack",
     .show = "count,bytes,resident_bytes,peak_bytes,percent", .invert = true},
    {"mappings-resident", "Resident memory by the stack that mapped it", .by = "process,part,stack",
     .where = "at_peak > 0 || resident > 0", RESIDENT, .invert = true},
    {"mappings-files", "Mapped files", .by = "path", .where = "part == 'files'",
     .show = "count,bytes,resident_bytes,peak_bytes"},
    {"mappings-over-time", "Mapped bytes by part, over time", .by = "part",
     .drawing = DRAW_TIMELINE},
    {NULL},
};

static const struct query overview[] = {
    {.title = "Resident memory by the stack that mapped it",
     .by = "part,stack",
     .where = "at_peak > 0",
     RESIDENT,
     .invert = true,
     .min_percent = 5},
    {.name = "mappings-resident",
     .title = "Resident memory by the line that mapped it",
     .by = "function,file,line,part",
     .where = "at_peak > 0 && line > 0",
     .show = "count,resident_bytes,peak_bytes",
     .sort = "peak_bytes",
     .flat = true,
     .limit = 3},
    {NULL},
};

static const struct track tracks[] = {
    {"mappings", "Mapped size", TRACK_LEVEL, .amount = "size", .colours = {"#8a7f3b", "#c9bd6b"}},
    {NULL},
};

const struct table table_mappings = {
    .name = "mappings",
    .summary = "Mappings",
    .row_name = "mapping",
    .hint = "record with --memory",
    .columns = columns,
    .has_no_events = true,
    .cell_count = MAPPING_CELLS,
    .span = SPAN_HELD,
    .aggregates = aggregates,
    .show = "count,bytes,resident_bytes,peak_bytes",
    .measure = "bytes",
    .tracks = tracks,
    .presets = presets,
    .overview = overview,
    .state_size = sizeof(struct mapping_rows),
    .deinit = deinit,
    .wants = is_memory_event,
    .add = add,
    .finish = finish,
    .describe = describe,
};
