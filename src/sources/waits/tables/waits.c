/* The table waits: a row for each time that a thread was off the processor. */
#include "query/table/table.h"
#include "sources/cpu/tables/kind_cache.h"

enum {
    WAIT_REASON = ROW_OWN,
    WAIT_IDLE,
    WAIT_CELLS
};

static bool wants(const struct event_type *type)
{
    return cpu_kind_has_waits(cpu_kind_of(type));
}

static pk_error *add(void *state, const struct event *event, struct row_sink *sink)
{
    struct wait wait;
    if (!wait_read(cpu_kind_cached(state, event->type), event, &wait))
        return NULL;
    union cell row[WAIT_CELLS];
    TRY(row_from_event(sink, event, row));
    if (!event->pid)
        row[ROW_PROCESS].text = IDLE_PROCESS_NAME;
    if (wait.tid) {
        row[ROW_TID].number = wait.tid;
        row[ROW_THREAD].text = wait.thread;
    }
    row[ROW_TIME].number = wait.start;
    row[ROW_DURATION].number = (int64_t)MIN(wait.duration_ns, INT64_MAX);
    row[WAIT_REASON].text = wait_reason_name(wait.reason);
    row[WAIT_IDLE].number = !event->pid;
    return row_emit(sink, row, event);
}

static const struct table_column columns[] = {
    {"reason", CELL_TEXT, WAIT_REASON, "blocked or preempted", .choices = "blocked|preempted"},
    {NULL},
};

static const struct table_aggregate aggregates[] = {
    {"weight_ms", "Waited", AGGREGATE_SUM, "duration"},
    {"mean_ms", "Mean", AGGREGATE_MEAN, "duration"},
    {"max_ms", "Max", AGGREGATE_MAX, "duration"},
    {NULL},
};

#define WAITING .show = "count,weight_ms,percent", .without_idle = true

static const struct query presets[] = {
    {"waits", "Waits by process, thread, reason and stack",
     .by = "process,pid,thread,tid,reason,stack", WAITING},
    {"waits-over-time", "Waits by process and thread, over time", .by = "process,pid,thread,tid",
     WAITING, .drawing = DRAW_TIMELINE},
    {NULL},
};

static const struct query overview[] = {
    {.title = "Longest waits", .by = "reason,stack", WAITING, .min_percent = 10},
    {.title = "Longest waits",
     .by = "thread,tid,pid,reason",
     .without_idle = true,
     .only_on = SCREEN_PAGE},
    {NULL},
};

static const struct track tracks[] = {
    {"waits", "Waiting", TRACK_WAITING, .detail = "reason", .colours = {"#e6dcc8", "#5a5039"}},
    {NULL},
};

const struct table table_waits = {
    .name = "waits",
    .summary = "Waits",
    .row_name = "wait",
    .hint = "record with --waits",
    .columns = columns,
    .cell_count = WAIT_CELLS,
    .idle_cell = WAIT_IDLE,
    .span = SPAN_CLIPPED,
    .aggregates = aggregates,
    .show = "count,weight_ms",
    .measure = "weight_ms",
    .tracks = tracks,
    .presets = presets,
    .overview = overview,
    .state_size = sizeof(struct cpu_kind_cache),
    .wants = wants,
    .add = add,
};
