/* The table `leaks`: a row for each site of the leak report, in each process. */
#include "query/table/table.h"
#include "sources/heap/tables/frames.h"
#include "sources/heap/tables/leaks.h"

enum {
    KIND = ROW_OWN,
    BLOCKS,
    BYTES,
    HEAP,
    FUNCTION,
    FILE_NAME,
    LINE,
    CELL_COUNT
};

static pk_error *finish(void *state, struct row_sink *sink)
{
    const struct leak_report *report = state;
    for (size_t i = 0; i < report->sites.count; i++) {
        const struct leak_site *site = &report->sites.items[i];
        const struct stack_frame *own = allocation_culprit(site->stack) ?: &(struct stack_frame){0};
        union cell row[CELL_COUNT] = {
            [ROW_TIME].bits = (uint64_t)site->process->time - (uint64_t)site->oldest,
            [ROW_DURATION].number = site->oldest,
            [ROW_PID].number = (int32_t)site->process->pid,
            [ROW_TID].number = (int32_t)site->process->pid,
            [ROW_CPU].number = NO_NUMBER,
            [ROW_PROCESS].text = site->process->name,
            [ROW_THREAD].text = site->process->name,
            [ROW_STACK].stack = site->stack,
            [KIND].text = verdict_names[site->verdict],
            [BLOCKS].number = site->amount.blocks,
            [BYTES].number = site->amount.bytes,
            [HEAP].text = site->heap,
            [FUNCTION].text = own->function,
            [FILE_NAME].text = own->file,
            [LINE].number = own->line ? own->line : NO_NUMBER,
        };
        TRY(row_emit(sink, row, NULL));
    }
    return NULL;
}

static void describe(const void *state, struct buffer *notes)
{
    const struct leak_report *report = state;
    if (!report->live.window)
        return;
    heap_append_sampling(notes, report->live.window);
    buffer_append_byte(notes, '\n');
}

static const struct table_column columns[] = {
    {"kind", CELL_TEXT, KIND, "definite, indirect, possible, reachable or unsorted",
     .choices = "definite|indirect|possible|reachable|unsorted"},
    {"blocks", CELL_INTEGER, BLOCKS, "how many were live"},
    {"bytes", CELL_BYTES, BYTES, "their sizes together"},
    {"heap", CELL_TEXT, HEAP, "the name given to pikes_heap_register"},
    {"function", CELL_TEXT, FUNCTION, "of the innermost frame that is the program's own"},
    {"file", CELL_TEXT, FILE_NAME, "of that frame"},
    {"line", CELL_INTEGER, LINE, "of that frame"},
    {NULL},
};

static const struct table_aggregate aggregates[] = {
    {"blocks", "Blocks", AGGREGATE_SUM, "blocks"},
    {"bytes", "Bytes", AGGREGATE_SUM, "bytes"},
    {NULL},
};

#define LEAKED "kind != \"reachable\""

static const struct query presets[] = {
    {.name = "leaks",
     .title = "Leak sites, less those that are suppressed",
     .by = "kind,function,file,line",
     .where = LEAKED,
     .flat = true,
     .min_percent = -1},
    {NULL},
};

static const struct query overview[] = {
    {.name = "leaks",
     .title = "Leaks",
     .by = "function,kind",
     .where = LEAKED,
     .only_on = SCREEN_PAGE,
     .is_bad = true},
    {NULL},
};

const struct table table_leaks = {
    .name = "leaks",
    .summary = "Leak sites",
    .row_name = "leak site",
    .hint = "record with --heap",
    .columns = columns,
    .has_no_events = true,
    .cell_count = CELL_COUNT,
    .span = SPAN_WHOLE,
    .aggregates = aggregates,
    .show = "blocks,bytes",
    .measure = "bytes",
    .presets = presets,
    .overview = overview,
    .check = &leak_check,
    .wants = is_heap_event,
    .add = table_add_to_check,
    .finish = finish,
    .describe = describe,
};
