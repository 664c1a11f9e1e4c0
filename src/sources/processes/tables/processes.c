/* The table processes: a row for each program that ran. Its stack is the programs that led to it.
 */
#include "base/pair_map.h"
#include "base/text.h"
#include "query/table/commands.h"
#include "query/table/table.h"
#include "sources/processes/tables/programs.h"
#include "trace/stack_table.h"

enum {
    PROCESS_PPID = ROW_OWN,
    PROCESS_STATUS,
    PROCESS_ENDING,
    PROCESS_CPU_TIME,
    PROCESS_PEAK_RSS,
    PROCESS_AT_LEAST,
    PROCESS_START,
    PROCESS_CRITICAL,
    PROCESS_DEPTH,
    PROCESS_CHILDREN,
    PROCESS_CAUSE,
    PROCESS_CELLS
};

struct state {
    program_list programs;
    struct pair_map by_pid; /* the last */
    struct arena arena;
    struct buffer label;
    size_t without_command, with_bounds;
    bool may_lack_some;
};

static void deinit(void *own)
{
    struct state *state = own;
    ARRAY_DEINIT(&state->programs);
    pair_map_deinit(&state->by_pid);
    arena_deinit(&state->arena);
    buffer_deinit(&state->label);
}

static bool wants(const struct event_type *type)
{
    return type->is_background && !type->is_derived;
}

static struct program *find(const struct state *state, uint32_t pid)
{
    return (struct program *)pair_map_get(&state->by_pid, pid, 1);
}

static pk_error *add_frame(struct state *state, struct program *program, struct row_sink *sink)
{
    buffer_clear(&state->label);
    command_abbreviate(&state->label, program->command ?: program->row[ROW_PROCESS].text);
    buffer_append_string(&state->label, program->command ? "" : " ?");
    struct code_place place = {.function = buffer_string(&state->label)};
    TRY(buffer_check(&state->label));
    const struct location *location;
    TRY(stack_table_locate(sink->stacks, NULL, 0, 0,
                           &(struct code_names){.places = &place, .count = 1}, &location));
    program->row[ROW_STACK].stack = program->parent ? program->parent->row[ROW_STACK].stack : NULL;
    return stack_table_push(sink->stacks, &program->row[ROW_STACK].stack, location);
}

static void adopt(struct program *parent, struct program *child)
{
    child->parent = parent;
    child->earlier_sibling = parent->last_child;
    parent->last_child = child;
    parent->children++;
    child->depth = parent->depth + 1;
    child->cause.earlier = &parent->cause;
}

static pk_error *add_start(struct state *state, const struct event *event, struct row_sink *sink)
{
    struct program *program = ARENA_NEW(&state->arena, struct program, 1);
    TRY_ALLOC(program && ARRAY_PUSH(&state->programs, program));
    *program = (struct program){
        .end = {.ending = PK_PROGRAM_RUNNING, .cpu_ns = PK_NOT_KNOWN, .peak_rss = PK_NOT_KNOWN},
        .end_time = MAX(sink->end, event->time),
        .command = commands_find(sink->commands, event->pid, event->time)};
    memcpy(&program->start, event->payload.data, sizeof program->start);
    TRY(row_from_event(sink, event, program->row));
    program->row[ROW_CPU].number = NO_NUMBER;
    struct program *before = find(state, event->pid), *parent = find(state, program->start.ppid);
    bool replaces = before && program->start.flags & PK_PROGRAM_REPLACES;
    if (before && !before->has_end) {
        before->end_time = event->time;
        before->end.ending = replaces ? PK_PROGRAM_REPLACED : PK_PROGRAM_ENDED;
    }
    program->cause = (struct row_cause){.pid = program->start.ppid,
                                        .tid = program->start.parent_tid ?: program->start.ppid,
                                        .time = event->time};
    if (replaces) {
        program->cause.pid = program->cause.tid = event->pid;
        adopt(before, program);
    } else {
        program->start.flags &= ~(uint32_t)PK_PROGRAM_REPLACES;
        if (parent && !parent->has_end)
            adopt(parent, program);
    }
    TRY_ALLOC(pair_map_put(&state->by_pid, event->pid, 1, (uintptr_t)program));
    return add_frame(state, program, sink);
}

static pk_error *add(void *own, const struct event *event, struct row_sink *sink)
{
    struct state *state = own;
    uint16_t id = event->type->descriptor.id;
    if (id == PK_PROGRAM_START && event->payload.size >= sizeof(struct pk_program_start))
        return add_start(state, event, sink);
    struct program *program = find(state, event->pid);
    if (id != PK_PROGRAM_END || event->payload.size < sizeof program->end || !program ||
        program->has_end)
        return NULL;
    memcpy(&program->end, event->payload.data, sizeof program->end);
    program->end_time = MAX(event->time, program->row[ROW_TIME].number);
    program->has_end = true;
    return NULL;
}

static int64_t amount_of(uint64_t value)
{
    return value > INT64_MAX ? NO_NUMBER : (int64_t)value;
}

static pk_error *emit(struct state *state, const struct program *program, struct row_sink *sink)
{
    static const char *const endings[] = {"ended", "exit", "signal", "exec", "running"};
    static const char *const bounded[] = {NULL, "cpu_time", "peak_rss", "cpu_time,peak_rss"};
    const struct pk_program_end *end = &program->end;
    union cell row[PROCESS_CELLS];
    memcpy(row, program->row, sizeof program->row);
    row[ROW_DURATION].number = program->end_time - row[ROW_TIME].number;
    row[PROCESS_PPID].number = program->start.ppid ? (int64_t)program->start.ppid : NO_NUMBER;
    row[PROCESS_STATUS].number = end->ending == PK_PROGRAM_EXITED   ? (int64_t)end->status
                                 : end->ending == PK_PROGRAM_KILLED ? 128 + (int64_t)end->status
                                                                    : NO_NUMBER;
    row[PROCESS_ENDING].text = endings[end->ending < COUNT_OF(endings) ? end->ending : 0];
    row[PROCESS_CPU_TIME].number = amount_of(end->cpu_ns);
    row[PROCESS_PEAK_RSS].number = amount_of(end->peak_rss);
    unsigned bounds = end->bounds & ((end->cpu_ns != PK_NOT_KNOWN ? PK_CPU_TIME_AT_LEAST : 0) |
                                     (end->peak_rss != PK_NOT_KNOWN ? PK_PEAK_RSS_AT_LEAST : 0));
    row[PROCESS_AT_LEAST].text = bounded[bounds];
    row[PROCESS_START].number = row[ROW_TIME].number - sink->start;
    row[PROCESS_CRITICAL].number = program->critical;
    row[PROCESS_DEPTH].number = program->depth;
    row[PROCESS_CHILDREN].number = program->children;
    row[PROCESS_CAUSE].bits = (uintptr_t)&program->cause;
    state->without_command += !program->command;
    state->with_bounds += end->ending != PK_PROGRAM_REPLACED &&
                          (bounds || end->cpu_ns == PK_NOT_KNOWN || end->peak_rss == PK_NOT_KNOWN);
    state->may_lack_some |= (program->start.flags & PK_PROGRAM_MAY_HIDE) != 0;
    return row_emit(sink, row, NULL);
}

static pk_error *finish(void *own, struct row_sink *sink)
{
    struct state *state = own;
    TRY_ALLOC(programs_find_critical_path(&state->programs));
    for (size_t i = 0; i < state->programs.count; i++)
        TRY(emit(state, state->programs.items[i], sink));
    return NULL;
}

static void describe(const void *own, struct buffer *notes)
{
    const struct state *state = own;
    char count[QUANTITY_TEXT_SIZE];
    if (state->programs.count < 2)
        return;
    if (state->may_lack_some)
        buffer_append_string(notes, "Some processes were found only by looking, so short-lived "
                                    "ones may be missing\n");
    if (state->without_command)
        buffer_printf(notes, "The command of %s of them is not known\n",
                      format_count(state->without_command, count));
    if (state->with_bounds)
        buffer_printf(notes, "For %s of them a figure is missing, or may be a little low\n",
                      format_count(state->with_bounds, count));
}

static const struct table_column columns[] = {
    {"ppid", CELL_INTEGER, PROCESS_PPID, "the process that started it"},
    COMMAND_COLUMN,
    {"status", CELL_INTEGER, PROCESS_STATUS, "its exit status, or 128 plus the signal"},
    {"ending", CELL_TEXT, PROCESS_ENDING, "exit, signal, exec, running, or ended if that is all",
     .choices = "exit|signal|exec|running|ended"},
    {"cpu_time", CELL_DURATION, PROCESS_CPU_TIME, "its processor time, without its children's"},
    {"peak_rss", CELL_BYTES, PROCESS_PEAK_RSS, "the most memory that it had resident"},
    {"at_least", CELL_TEXT, PROCESS_AT_LEAST, "which of those two were read before its end"},
    {"start", CELL_DURATION, PROCESS_START, "when it began, from the start of the recording"},
    {"critical", CELL_DURATION, PROCESS_CRITICAL, "its own time on the critical path"},
    {"depth", CELL_INTEGER, PROCESS_DEPTH, "how many recorded programs led to it"},
    {"children", CELL_INTEGER, PROCESS_CHILDREN, "how many programs it started or executed"},
    {NULL},
};

static const struct table_aggregate aggregates[] = {
    {"cpu_time_ms", "CPU", AGGREGATE_SUM, "cpu_time"},
    {"duration_ms", "Elapsed", AGGREGATE_SUM, "duration"},
    {"critical_ms", "Critical", AGGREGATE_SUM, "critical"},
    {"peak_rss", "Peak", AGGREGATE_MAX, "peak_rss"},
    {NULL},
};

#define IN_A_TREE "(depth > 0 || children > 0)"

static const struct query presets[] = {
    {"processes", "Programs, with their commands", .by = "pid,process,status,command",
     .show = "duration_ms,cpu_time_ms,peak_rss", .flat = true},
    {"process-tree", "The tree of programs, each with all that it started", .by = "stack",
     .show = "count,cpu_time_ms,peak_rss", .min_percent = -1},
    {"programs", "Totals by program", .by = "process", .flat = true},
    {"critical-path", "The critical path, in order", .by = "start,pid,command",
     .where = "critical > 0", .show = "critical_ms,percent,duration_ms", .sort = "start",
     .measure = "critical_ms", .flat = true, .min_percent = 0.5},
    {NULL},
};

static const struct query overview[] = {
    {"programs", "Totals by program", .by = "process", .where = IN_A_TREE, .flat = true,
     .limit = 6},
    {"critical-path", "Longest steps of the critical path", .by = "command,pid",
     .where = "critical > 0 && ending != \"running\" && " IN_A_TREE,
     .show = "critical_ms,percent,cpu_time_ms,peak_rss", .sort = "critical_ms", .flat = true,
     .limit = 6},
    {NULL},
};

static const struct track tracks[] = {
    {"programs", "program", TRACK_SLICES, .detail = "command", .colours = {"#6b8e9f", "#7fa8bc"}},
    {NULL},
};

const struct table table_processes = {
    .name = "processes",
    .summary = "Programs",
    .row_name = "program",
    .hint = "record a command",
    .columns = columns,
    .cell_count = PROCESS_CELLS,
    .cause_cell = PROCESS_CAUSE,
    .span = SPAN_WHOLE,
    .tracks = tracks,
    .has_no_events = true,
    .aggregates = aggregates,
    .show = "count,cpu_time_ms,duration_ms,peak_rss",
    .measure = "cpu_time_ms",
    .presets = presets,
    .overview = overview,
    .state_size = sizeof(struct state),
    .deinit = deinit,
    .wants = wants,
    .add = add,
    .finish = finish,
    .describe = describe,
};
