/* The verifier's tables: of findings, processes, modules, outstanding blocks and each log. */
#include "query/table/table.h"
#include "sources/verifier/tables/run.h"

/* A row's own cells are its event's fields, in the order of layouts.c. */
#define CELL(position) (ROW_OWN + (position))

enum {
    MOST_CELLS = CELL(32)
};

static void deinit(void *state)
{
    verifier_decoder_deinit(state);
}

static pk_error *emit(const struct event *event, const void *fields, struct row_sink *sink)
{
    union cell row[MOST_CELLS] = {{0}};
    TRY(row_from_event(sink, event, row));
    row[ROW_STACK].stack = stack_without_header(event->stack);
    union cell *cell = &row[CELL(0)];
    for (const struct verifier_field *field = verifier_layout(event->type->descriptor.id)->fields;
         field->name && cell < row + MOST_CELLS; field++, cell++) {
        const void *member = (const char *)fields + field->offset;
        const char *const *text = member;
        if (field->type != VERIFIER_STRING)
            cell->bits = load_u64(member);
        else if (**text)
            TRY_ALLOC(cell->text = row_text(sink, bytes_of_string(*text)));
    }
    return row_emit(sink, row, event);
}

static pk_error *add(void *state, const struct event *event, struct row_sink *sink)
{
    union verifier_fields fields;
    TRY(verifier_decode(state, event, &fields));
    return emit(event, &fields, sink);
}

static bool wants_findings(const struct event_type *type)
{
    enum pk_verifier_event id = verifier_event_id(type);
    return id == PK_VERIFIER_FINDING || id == PK_VERIFIER_FINDING_STACK;
}

static pk_error *emit_findings(void *state, struct row_sink *sink)
{
    const struct verifier_run *run = state;
    for (size_t i = 0; i < run->findings.count; i++)
        TRY(emit(&run->findings.items[i]->event, &run->findings.items[i]->fields, sink));
    return NULL;
}

/* clang-format off */
#define COLUMNS(...) .columns = (const struct table_column[]){__VA_ARGS__, {NULL}}
#define AGGREGATES(...) .aggregates = (const struct table_aggregate[]){__VA_ARGS__, {NULL}}
#define PRESETS(...) .presets = (const struct query[]){__VA_ARGS__, {NULL}}
#define SUM(name, heading) {name, heading, AGGREGATE_SUM, name}
#define TABLE(variable, id, ...)                                                 \
    static bool wants_##variable(const struct event_type *type)                  \
    {                                                                            \
        return verifier_event_id(type) == (id);                                  \
    }                                                                            \
    const struct table table_verifier_##variable = {                             \
        .hint = "record with --verify", .cell_count = MOST_CELLS,                \
        .state_size = sizeof(struct verifier_decoder), .deinit = deinit,         \
        .wants = wants_##variable, .add = add, __VA_ARGS__}

static const struct query findings_overview[] = {
    {.title = "Verifier findings", .by = "kind,message", .flat = true, .is_bad = true},
    {NULL},
};

const struct table table_verifier_findings = {
    .hint = "record with --verify", .cell_count = MOST_CELLS, .check = &verifier_check,
    .wants = wants_findings, .add = table_add_to_check, .finish = emit_findings,
    .name = "findings", .summary = "The verifier's findings", .row_name = "finding",
    COLUMNS({"kind", CELL_TEXT, CELL(2), "such as use-after-free"},
            {"message", CELL_TEXT, CELL(3), "what happened the first time"},
            {"times", CELL_INTEGER, CELL(4), "how often it happened"},
            {"owner", CELL_TEXT, CELL(5), "the module at fault"},
            {"object", CELL_ADDRESS, CELL(6), "the block, lock or request"},
            {"size", CELL_BYTES, CELL(7), "of the block"},
            {"tag", CELL_TEXT, CELL(8), "of the block"}),
    AGGREGATES(SUM("times", "Times")), .show = "count,times", .measure = "count",
    PRESETS({"findings", "Verifier findings by kind and stack", .by = "kind,message,stack"}),
    .overview = findings_overview};

TABLE(summary, PK_VERIFIER_SUMMARY,
    .name = "verifier", .summary = "The verifier's statistics", .row_name = "verified program",
    COLUMNS({"checks", CELL_ADDRESS, CELL(1), "the verify level"},
            {"raises", CELL_INTEGER, CELL(8), "of a thread's level"},
            {"spin_locks", CELL_INTEGER, CELL(9), "acquired"},
            {"synchronized", CELL_INTEGER, CELL(10), "other locks acquired"},
            {"trims", CELL_INTEGER, CELL(11), "freed blocks whose pages went back to the system"},
            {"attempted", CELL_INTEGER, CELL(12), "allocations"},
            {"succeeded", CELL_INTEGER, CELL(13), "allocations"},
            {"special", CELL_INTEGER, CELL(14), "allocations with a guard page"},
            {"untagged", CELL_INTEGER, CELL(15), "allocations"},
            {"failed", CELL_INTEGER, CELL(16), "allocations that the system refused"},
            {"failed_deliberately", CELL_INTEGER, CELL(17), "allocations"},
            {"paged_bytes", CELL_BYTES, CELL(23), "at the end"},
            {"peak_paged_bytes", CELL_BYTES, CELL(25), "at most"},
            {"nonpaged_bytes", CELL_BYTES, CELL(27), "at the end"},
            {"peak_nonpaged_bytes", CELL_BYTES, CELL(29), "at most"}),
    AGGREGATES(SUM("raises", "Raises"), SUM("spin_locks", "Spin locks"),
               SUM("synchronized", "Synchronized"), SUM("trims", "Trims"),
               SUM("attempted", "Attempted"), SUM("succeeded", "Succeeded"),
               SUM("special", "Special"), SUM("untagged", "No tag"), SUM("failed", "Failed"),
               SUM("failed_deliberately", "Deliberately"), SUM("paged_bytes", "Paged"),
               SUM("peak_paged_bytes", "Peak paged"), SUM("nonpaged_bytes", "Nonpaged"),
               SUM("peak_nonpaged_bytes", "Peak nonpaged")),
    .show = "attempted,special,failed,failed_deliberately,paged_bytes,peak_paged_bytes",
    .measure = "attempted",
    PRESETS({"verifier", "Verifier statistics by process", .by = "process,pid", .flat = true}));

TABLE(modules, PK_VERIFIER_MODULE,
    .name = "verified-modules", .summary = "Verified modules", .row_name = "module",
    COLUMNS({"module", CELL_TEXT, CELL(2), "its name"},
            {"path", CELL_TEXT, CELL(3), "its file"},
            {"state", CELL_TEXT, CELL(4), "loaded, unloaded or never loaded"},
            {"paged_blocks", CELL_INTEGER, CELL(6), "at the end"},
            {"paged_bytes", CELL_BYTES, CELL(7), "at the end"},
            {"peak_paged_bytes", CELL_BYTES, CELL(9), "at most"},
            {"nonpaged_blocks", CELL_INTEGER, CELL(10), "at the end"},
            {"nonpaged_bytes", CELL_BYTES, CELL(11), "at the end"},
            {"peak_nonpaged_bytes", CELL_BYTES, CELL(13), "at most"}),
    AGGREGATES(SUM("paged_blocks", "Paged blocks"), SUM("paged_bytes", "Paged"),
               SUM("peak_paged_bytes", "Peak paged"), SUM("nonpaged_blocks", "Nonpaged blocks"),
               SUM("nonpaged_bytes", "Nonpaged"), SUM("peak_nonpaged_bytes", "Peak nonpaged")),
    .show = "paged_bytes,peak_paged_bytes,nonpaged_bytes,peak_nonpaged_bytes", .measure = "count",
    PRESETS({"verified-modules", "Verified modules and their memory", .by = "module,state",
             .sort = "module:asc", .flat = true, .min_percent = -1}));

TABLE(blocks, PK_VERIFIER_BLOCK,
    .name = "pool-blocks", .summary = "Outstanding verified blocks", .row_name = "block",
    COLUMNS({"block", CELL_ADDRESS, CELL(2), "its address"},
            {"size", CELL_BYTES, CELL(3), "as asked for"},
            {"tag", CELL_TEXT, CELL(4), "if it has one"},
            {"pool", CELL_TEXT, CELL(5), "paged or nonpaged"}),
    AGGREGATES({"bytes", "Bytes", AGGREGATE_SUM, "size"}), .show = "count,bytes", .measure = "bytes",
    PRESETS({"pool-blocks", "Outstanding blocks by pool, tag and stack", .by = "pool,tag,stack"}));

#define LOG_COLUMNS(...) \
    .show = "count", .measure = "count", \
    COLUMNS({"sequence", CELL_INTEGER, CELL(1), "its place in its process's log"}, \
            {"action", CELL_TEXT, CELL(2), "what happened"}, __VA_ARGS__)
#define CALL {"call", CELL_TEXT, CELL(3), "the function, or the request's name"}

TABLE(faults, PK_VERIFIER_FAULT,
    .name = "fault-log", .summary = "Injected faults", .row_name = "injected fault",
    LOG_COLUMNS(CALL, {"descriptor", CELL_INTEGER, CELL(4), "or -1"},
                {"size", CELL_BYTES, CELL(5), "as asked for"},
                {"error", CELL_INTEGER, CELL(6), "errno"}),
    PRESETS({"fault-log", "Injected faults by call and stack", .by = "call,stack"}));

TABLE(levels, PK_VERIFIER_LEVEL,
    .name = "irql-log", .summary = "Level changes", .row_name = "level change",
    LOG_COLUMNS({"cause", CELL_TEXT, CELL(3), "what changed it"},
                {"object", CELL_ADDRESS, CELL(4), "the lock, if any"},
                {"old", CELL_INTEGER, CELL(5), "the level before"},
                {"new", CELL_INTEGER, CELL(6), "and after"}),
    PRESETS({"irql-log", "Level changes by levels and stack", .by = "old,new,stack"}));

TABLE(hangs, PK_VERIFIER_HANG,
    .name = "hang-log", .summary = "Requests that passed a limit", .row_name = "hang",
    LOG_COLUMNS(CALL, {"request", CELL_ADDRESS, CELL(4), "its address"},
                {"elapsed_ms", CELL_INTEGER, CELL(5), "how long it had taken"},
                {"descriptor", CELL_INTEGER, CELL(6), "or -1"}),
    PRESETS({"hang-log", "Hangs by limit, call and stack", .by = "action,call,stack"}));

TABLE(pending, PK_VERIFIER_PENDING,
    .name = "pending-log", .summary = "Calls that were forced pending", .row_name = "forced result",
    LOG_COLUMNS(CALL, {"allowed", CELL_BYTES, CELL(4), "what a short call was cut to"},
                {"size", CELL_BYTES, CELL(5), "as asked for"},
                {"descriptor", CELL_INTEGER, CELL(6), "or -1"}),
    PRESETS({"pending-log", "Forced results by kind, call and stack", .by = "action,call,stack"}));

TABLE(pool, PK_VERIFIER_POOL,
    .name = "pool-log", .summary = "The last allocations and frees", .row_name = "pool operation",
    LOG_COLUMNS({"tag", CELL_TEXT, CELL(3), "if the block has one"},
                {"block", CELL_ADDRESS, CELL(4), "its address"},
                {"size", CELL_BYTES, CELL(5), "as asked for"}),
    PRESETS({"pool-log", "The last allocations and frees, by stack", .by = "action,stack"}));

TABLE(requests, PK_VERIFIER_REQUEST,
    .name = "request-log", .summary = "The last requests", .row_name = "request operation",
    LOG_COLUMNS(CALL, {"request", CELL_ADDRESS, CELL(4), "its address"},
                {"size", CELL_INTEGER, CELL(5), "bytes asked for, or the result"},
                {"descriptor", CELL_INTEGER, CELL(6), "or -1"}),
    PRESETS({"request-log", "The last requests by call and stack", .by = "call,action,stack"}));
/* clang-format on */
