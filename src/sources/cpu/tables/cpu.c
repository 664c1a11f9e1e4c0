/* The table cpu: a row for each sample of a processor. */
#include "query/table/table.h"
#include "sources/cpu/tables/kind_cache.h"

enum {
    CPU_WEIGHT = ROW_OWN,
    CPU_CONTEXT,
    CPU_IDLE,
    CPU_CELLS
};

static bool wants(const struct event_type *type)
{
    return cpu_kind_has_samples(cpu_kind_of(type));
}

static pk_error *add(void *state, const struct event *event, struct row_sink *sink)
{
    struct cpu_kind_cache *cache = state;
    struct sample sample;
    if (!sample_read(cpu_kind_cached(cache, event->type), event, &sample))
        return NULL;
    union cell row[CPU_CELLS];
    TRY(row_from_event(sink, event, row));
    if (!event->pid)
        row[ROW_PROCESS].text = IDLE_PROCESS_NAME;
    row[CPU_WEIGHT].number = (int64_t)MIN(sample.weight_ns, INT64_MAX);
    row[CPU_CONTEXT].number = sample.context;
    row[CPU_IDLE].number = sample.is_idle;
    return row_emit(sink, row, event);
}

static union cell context_name(union cell context)
{
    return (union cell){.text = sample_context_name((enum pk_cpu_context)context.number)};
}

static const struct table_column columns[] = {
    {"weight", CELL_DURATION, CPU_WEIGHT, "the processor time that it stands for"},
    {"context", CELL_TEXT, CPU_CONTEXT, "user, kernel, softirq (DPC) or hardirq (ISR)",
     context_name, .choices = "user|kernel|softirq|hardirq"},
    {NULL},
};

static const struct table_aggregate aggregates[] = {
    {"weight_ms", "Weight", AGGREGATE_SUM, "weight"},
    {NULL},
};

#define BUSY .show = "count,weight_ms,percent", .without_idle = true

static const struct query presets[] = {
    {"functions", "Exclusive time by function", .by = "function,module", BUSY, .flat = true},
    {"exclusive", "Exclusive time by process, thread, module and function",
     .by = "process,pid,thread,tid,module,function", BUSY, .min_percent = 0.5},
    {"inclusive", "Inclusive time by stack", .by = "stack", BUSY},
    {"inclusive-functions", "Inclusive time by function", .by = "frame", BUSY},
    {"lines", "Exclusive time by source line", .by = "file,line,function", BUSY, .flat = true},
    {"flame", "Flame by process and stack", .by = "process,pid,stack", BUSY, .drawing = DRAW_FLAME},
    {"utilization-by-process", "Utilization by process", .by = "process,pid", BUSY,
     .drawing = DRAW_TIMELINE},
    {"utilization-by-thread", "Utilization by process and thread", .by = "process,pid,thread,tid",
     BUSY, .drawing = DRAW_TIMELINE, .min_percent = 0.5},
    {"utilization-by-cpu", "Utilization by CPU", .by = "cpu", .sort = "cpu", BUSY,
     .drawing = DRAW_TIMELINE, .limit = SIZE_MAX},
    {"utilization-by-process-stack", "Utilization by process and stack", .by = "process,pid,stack",
     BUSY},
    {"utilization-by-thread-stack", "Utilization by process, thread and stack",
     .by = "process,pid,thread,tid,stack", BUSY},
    {"utilization-by-section", "Utilization by COFF group (section), module and function",
     .by = "section,module,function", BUSY, .min_percent = 0.5},
    {"dpc-isr", "DPC and ISR (softirq and hardirq) by module and stack",
     .by = "context,module,stack", .where = "context == 'softirq' || context == 'hardirq'", BUSY},
    {NULL},
};

static const struct query overview[] = {
    {.title = "Busiest programs", .by = "process", BUSY, .drawing = DRAW_TIMELINE, .limit = 4},
    {.title = "Busiest threads", .by = "process,pid,thread,tid", BUSY, .only_on = SCREEN_PAGE},
    {"functions", "Hottest functions", .by = "function,module", BUSY, .flat = true, .limit = 8},
    {.title = "Hot paths", .by = "stack", BUSY, .min_percent = 5},
    {NULL},
};

static const struct track tracks[] = {
    {"cpu", "CPU", TRACK_RUNNING, .amount = "weight", .detail = "context", .colours = {"#4b86dd"}},
    {NULL},
};

const struct table table_cpu = {
    .name = "cpu",
    .summary = "CPU samples",
    .row_name = "sample",
    .hint = "record with --cpu",
    .columns = columns,
    .cell_count = CPU_CELLS,
    .idle_cell = CPU_IDLE,
    .aggregates = aggregates,
    .show = "count,weight_ms",
    .measure = "weight_ms",
    .role = ROLE_PROFILE,
    .tracks = tracks,
    .presets = presets,
    .overview = overview,
    .state_size = sizeof(struct cpu_kind_cache),
    .wants = wants,
    .add = add,
};
