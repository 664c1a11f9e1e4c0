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
    bool is_live;
    int64_t resident; /* or NO_NUMBER */
    uint64_t at_peak;
};

/* A process's highest measurement so far. */
struct peak {
    int64_t time;
    struct region_list regions;
    ARRAY(struct ended_mapping)
    ended; /* that had pages then. They wait, since a higher may come. */
};

struct mapping_rows {
    struct memory_tracker tracker;
    struct row_sink *sink;
    bool has_unfollowed;
};

static void deinit(void *state)
{
    memory_tracker_deinit(&((struct mapping_rows *)state)->tracker);
}

static void destroy_peak(void *data)
{
    struct peak *peak = data;
    region_list_deinit(&peak->regions);
    ARRAY_DEINIT(&peak->ended);
    free(peak);
}

static uint64_t resident_at_peak(const struct address_space *space, const struct mapping *mapping)
{
    const struct peak *peak = space->data;
    return peak && mapping->time <= peak->time
               ? region_list_resident(&peak->regions, mapping->range)
               : 0;
}

/* What a child inherited is its parent's row, unless the child was seen to hold some of it. */
static pk_error *emit(const struct mapping_rows *rows, const struct address_space *space,
                      const struct ended_mapping *ended)
{
    const struct mapping *mapping = &ended->mapping;
    if (mapping->is_inherited && ended->resident <= 0 && !ended->at_peak)
        return NULL;
    union cell row[MAPPING_CELLS] = {
        [ROW_TIME].number = mapping->time,
        [ROW_DURATION].number =
            (int64_t)MIN((uint64_t)ended->end - (uint64_t)mapping->time, INT64_MAX),
        [ROW_PID].number = (int32_t)space->pid,
        [ROW_TID].number = (int32_t)(mapping->is_inherited ? space->pid : mapping->tid),
        [ROW_CPU].number = (int32_t)mapping->cpu,
        [ROW_PROCESS].text = space->name,
        [ROW_THREAD].text = mapping->thread,
        [ROW_STACK].stack = mapping->stack,
        [MAPPING_SIZE].bits = mapping->range.end - mapping->range.start,
        [MAPPING_RESIDENT].number = ended->resident,
        [MAPPING_AT_PEAK].number = space->measured_at ? (int64_t)ended->at_peak : NO_NUMBER,
        [MAPPING_PATH].text = mapping->path,
        [MAPPING_STATE].text = ended->is_live ? "live" : "unmapped",
        [MAPPING_PART].text = memory_part_names[mapping->part],
        [MAPPING_START].bits = mapping->range.start,
    };
    return row_emit(rows->sink, row, NULL);
}

static pk_error *emit_waiting(const struct mapping_rows *rows, const struct address_space *space,
                              bool is_peak_theirs)
{
    struct peak *peak = space->data;
    for (size_t i = 0; peak && i < peak->ended.count; i++) {
        peak->ended.items[i].at_peak *= is_peak_theirs;
        TRY(emit(rows, space, &peak->ended.items[i]));
    }
    return NULL;
}

static pk_error *on_measured(void *context, struct address_space *space)
{
    if (!space->is_at_peak)
        return NULL;
    TRY(emit_waiting(context, space, false));
    struct peak *peak = space->data ?: calloc(1, sizeof *peak);
    TRY_ALLOC(space->data = peak);
    peak->time = space->measured_at;
    peak->ended.count = 0;
    return region_list_copy(&peak->regions, &space->regions);
}

static pk_error *on_unmapped(void *context, struct address_space *space,
                             const struct mapping *piece, int64_t time)
{
    struct ended_mapping ended = {
        .mapping = *piece, .end = time, .at_peak = resident_at_peak(space, piece)};
    struct peak *peak = space->data;
    if (!peak || !ended.at_peak)
        return emit(context, space, &ended);
    TRY_ALLOC(ARRAY_PUSH(&peak->ended, ended));
    return NULL;
}

static pk_error *on_ended(void *context, struct address_space *space, int64_t time)
{
    struct mapping_rows *rows = context;
    rows->has_unfollowed |= !space->is_followed && space->unseen.count;
    for (size_t i = 0; i < space->mappings.all.count; i++) {
        const struct mapping *mapping = space->mappings.all.items[i];
        struct ended_mapping ended = {.mapping = *mapping,
                                      .end = time,
                                      .is_live = true,
                                      .resident = NO_NUMBER,
                                      .at_peak = resident_at_peak(space, mapping)};
        if (mapping->time <= space->measured_at)
            ended.resident = (int64_t)region_list_resident(&space->regions, mapping->range);
        TRY(emit(rows, space, &ended));
    }
    for (size_t i = 0; i < space->unseen.count; i++) {
        const struct unseen_memory *unseen = &space->unseen.items[i];
        struct ended_mapping ended = {.mapping = unseen->mapping,
                                      .end = time,
                                      .is_live = unseen->resident,
                                      .resident = (int64_t)unseen->resident,
                                      .at_peak = unseen->at_peak};
        TRY(unseen->resident || unseen->at_peak ? emit(rows, space, &ended) : NULL);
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
                                                      .destroy_data = destroy_peak};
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
    {"mappings", "Mapped size", TRACK_LEVEL, .amount = "size", .detail = "state",
     .released = (const char *const[]){"unmapped", NULL}, .colours = {"#8a7f3b", "#c9bd6b"}},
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
