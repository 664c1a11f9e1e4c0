/* The verifier's tables: of findings, processes, modules, outstanding blocks and each log. */
#include "query/table/table.h"
#include "sources/verifier/tables/run.h"

/* A row's own cells are the members of its event's struct. Each log has one with its own names. */
#define CELL(event, member) \
    (ROW_OWN + offsetof(struct pk_##event##_event, member) / sizeof(uint64_t))
#define CELL_COUNT (ROW_OWN + sizeof(union verifier_fields) / sizeof(uint64_t))

PK_EVENT_STRUCT(pk_fault_event, PK_FAULT_FIELDS);
PK_EVENT_STRUCT(pk_level_event, PK_LEVEL_FIELDS);
PK_EVENT_STRUCT(pk_hang_event, PK_HANG_FIELDS);
PK_EVENT_STRUCT(pk_pending_event, PK_PENDING_FIELDS);
PK_EVENT_STRUCT(pk_pool_event, PK_POOL_FIELDS);
PK_EVENT_STRUCT(pk_request_event, PK_REQUEST_FIELDS);

static void deinit(void *state)
{
    verifier_decoder_deinit(state);
}

static pk_error *emit(const struct event *event, const void *fields, struct row_sink *sink)
{
    union cell row[CELL_COUNT] = {{0}};
    TRY(row_from_event(sink, event, row));
    row[ROW_STACK].stack = stack_without_header(event->stack);
    FOR_EACH_VERIFIER_FIELD(field, event->type->descriptor.id) {
        uint64_t member = load_u64((const char *)fields + field.offset);
        union cell *cell = &row[ROW_OWN + field.offset / sizeof member];
        if (field.type != IN_STRING)
            cell->bits = member;
        else if (*(const char *)member)
            TRY_ALLOC(cell->text = row_text(sink, bytes_of_string((const char *)member)));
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
        .hint = "record with --verify", .cell_count = CELL_COUNT,                \
        .state_size = sizeof(struct verifier_decoder), .deinit = deinit,         \
        .wants = wants_##variable, .add = add, __VA_ARGS__}

static const struct query findings_overview[] = {
    {.title = "Verifier findings", .by = "kind,message", .flat = true, .is_bad = true},
    {NULL},
};

const struct table table_verifier_findings = {
    .hint = "record with --verify", .cell_count = CELL_COUNT, .check = &verifier_check,
    .wants = wants_findings, .add = table_add_to_check, .finish = emit_findings,
    .name = "findings", .summary = "The verifier's findings", .row_name = "finding",
    COLUMNS({"kind", CELL_TEXT, CELL(finding, kind), "such as use-after-free"},
            {"message", CELL_TEXT, CELL(finding, message), "what happened the first time"},
            {"times", CELL_INTEGER, CELL(finding, count), "how often it happened"},
            {"owner", CELL_TEXT, CELL(finding, module), "the module at fault"},
            {"object", CELL_ADDRESS, CELL(finding, address), "the block, lock or request"},
            {"size", CELL_BYTES, CELL(finding, size), "of the block"},
            {"tag", CELL_TEXT, CELL(finding, tag), "of the block"}),
    AGGREGATES(SUM("times", "Times")), .show = "count,times", .measure = "count",
    PRESETS({"findings", "Verifier findings by kind and stack", .by = "kind,message,stack"}),
    .overview = findings_overview};

TABLE(summary, PK_VERIFIER_SUMMARY,
    .name = "verifier", .summary = "The verifier's statistics", .row_name = "verified program",
    COLUMNS({"checks", CELL_ADDRESS, CELL(summary, checks), "the verify level"},
            {"raises", CELL_INTEGER, CELL(summary, raises), "of a thread's level"},
            {"spin_locks", CELL_INTEGER, CELL(summary, spin_locks), "acquired"},
            {"synchronized", CELL_INTEGER, CELL(summary, synchronized), "other locks acquired"},
            {"trims", CELL_INTEGER, CELL(summary, trims),
             "freed blocks whose pages went back to the system"},
            {"attempted", CELL_INTEGER, CELL(summary, attempted), "allocations"},
            {"succeeded", CELL_INTEGER, CELL(summary, succeeded), "allocations"},
            {"special", CELL_INTEGER, CELL(summary, special), "allocations with a guard page"},
            {"untagged", CELL_INTEGER, CELL(summary, untagged), "allocations"},
            {"failed", CELL_INTEGER, CELL(summary, failed), "allocations that the system refused"},
            {"failed_deliberately", CELL_INTEGER, CELL(summary, failed_deliberately),
             "allocations"},
            {"paged_bytes", CELL_BYTES, CELL(summary, paged.bytes), "at the end"},
            {"peak_paged_bytes", CELL_BYTES, CELL(summary, paged.peak_bytes), "at most"},
            {"nonpaged_bytes", CELL_BYTES, CELL(summary, nonpaged.bytes), "at the end"},
            {"peak_nonpaged_bytes", CELL_BYTES, CELL(summary, nonpaged.peak_bytes), "at most"}),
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
    COLUMNS({"module", CELL_TEXT, CELL(module, name), "its name"},
            {"path", CELL_TEXT, CELL(module, path), "its file"},
            {"state", CELL_TEXT, CELL(module, state), "loaded, unloaded or never loaded"},
            {"paged_blocks", CELL_INTEGER, CELL(module, paged.blocks), "at the end"},
            {"paged_bytes", CELL_BYTES, CELL(module, paged.bytes), "at the end"},
            {"peak_paged_bytes", CELL_BYTES, CELL(module, paged.peak_bytes), "at most"},
            {"nonpaged_blocks", CELL_INTEGER, CELL(module, nonpaged.blocks), "at the end"},
            {"nonpaged_bytes", CELL_BYTES, CELL(module, nonpaged.bytes), "at the end"},
            {"peak_nonpaged_bytes", CELL_BYTES, CELL(module, nonpaged.peak_bytes), "at most"}),
    AGGREGATES(SUM("paged_blocks", "Paged blocks"), SUM("paged_bytes", "Paged"),
               SUM("peak_paged_bytes", "Peak paged"), SUM("nonpaged_blocks", "Nonpaged blocks"),
               SUM("nonpaged_bytes", "Nonpaged"), SUM("peak_nonpaged_bytes", "Peak nonpaged")),
    .show = "paged_bytes,peak_paged_bytes,nonpaged_bytes,peak_nonpaged_bytes", .measure = "count",
    PRESETS({"verified-modules", "Verified modules and their memory", .by = "module,state",
             .sort = "module:asc", .flat = true, .min_percent = -1}));

TABLE(blocks, PK_VERIFIER_BLOCK,
    .name = "pool-blocks", .summary = "Outstanding verified blocks", .row_name = "block",
    COLUMNS({"block", CELL_ADDRESS, CELL(block, address), "its address"},
            {"size", CELL_BYTES, CELL(block, size), "as asked for"},
            {"tag", CELL_TEXT, CELL(block, tag), "if it has one"},
            {"pool", CELL_TEXT, CELL(block, pool), "paged or nonpaged"}),
    AGGREGATES({"bytes", "Bytes", AGGREGATE_SUM, "size"}), .show = "count,bytes", .measure = "bytes",
    PRESETS({"pool-blocks", "Outstanding blocks by pool, tag and stack", .by = "pool,tag,stack"}));

#define LOG_COLUMNS(...) \
    .show = "count", .measure = "count", \
    COLUMNS({"sequence", CELL_INTEGER, CELL(log, sequence), "its place in its process's log"}, \
            {"action", CELL_TEXT, CELL(log, action), "what happened"}, __VA_ARGS__)
#define CALL {"call", CELL_TEXT, CELL(log, name), "the function, or the request's name"}

TABLE(faults, PK_VERIFIER_FAULT,
    .name = "fault-log", .summary = "Injected faults", .row_name = "injected fault",
    LOG_COLUMNS(CALL, {"descriptor", CELL_INTEGER, CELL(fault, descriptor), "or -1"},
                {"size", CELL_BYTES, CELL(fault, size), "as asked for"},
                {"error", CELL_INTEGER, CELL(fault, error), "errno"}),
    PRESETS({"fault-log", "Injected faults by call and stack", .by = "call,stack"}));

TABLE(levels, PK_VERIFIER_LEVEL,
    .name = "irql-log", .summary = "Level changes", .row_name = "level change",
    LOG_COLUMNS({"cause", CELL_TEXT, CELL(level, cause), "what changed it"},
                {"object", CELL_ADDRESS, CELL(level, address), "the lock, if any"},
                {"old", CELL_INTEGER, CELL(level, old), "the level before"},
                {"new", CELL_INTEGER, CELL(level, new), "and after"}),
    PRESETS({"irql-log", "Level changes by levels and stack", .by = "old,new,stack"}));

TABLE(hangs, PK_VERIFIER_HANG,
    .name = "hang-log", .summary = "Requests that passed a limit", .row_name = "hang",
    LOG_COLUMNS(CALL, {"request", CELL_ADDRESS, CELL(hang, address), "its address"},
                {"elapsed_ms", CELL_INTEGER, CELL(hang, elapsed_ms), "how long it had taken"},
                {"descriptor", CELL_INTEGER, CELL(hang, descriptor), "or -1"}),
    PRESETS({"hang-log", "Hangs by limit, call and stack", .by = "action,call,stack"}));

TABLE(pending, PK_VERIFIER_PENDING,
    .name = "pending-log", .summary = "Calls that were forced pending", .row_name = "forced result",
    LOG_COLUMNS(CALL, {"allowed", CELL_BYTES, CELL(pending, allowed),
                 "what a short call was cut to"},
                {"size", CELL_BYTES, CELL(pending, size), "as asked for"},
                {"descriptor", CELL_INTEGER, CELL(pending, descriptor), "or -1"}),
    PRESETS({"pending-log", "Forced results by kind, call and stack", .by = "action,call,stack"}));

TABLE(pool, PK_VERIFIER_POOL,
    .name = "pool-log", .summary = "The last allocations and frees", .row_name = "pool operation",
    LOG_COLUMNS({"tag", CELL_TEXT, CELL(pool, tag), "if the block has one"},
                {"block", CELL_ADDRESS, CELL(pool, address), "its address"},
                {"size", CELL_BYTES, CELL(pool, size), "as asked for"}),
    PRESETS({"pool-log", "The last allocations and frees, by stack", .by = "action,stack"}));

TABLE(requests, PK_VERIFIER_REQUEST,
    .name = "request-log", .summary = "The last requests", .row_name = "request operation",
    LOG_COLUMNS(CALL, {"request", CELL_ADDRESS, CELL(request, address), "its address"},
                {"size", CELL_INTEGER, CELL(request, size), "bytes asked for, or the result"},
                {"descriptor", CELL_INTEGER, CELL(request, descriptor), "or -1"}),
    PRESETS({"request-log", "The last requests by call and stack", .by = "call,action,stack"}));
/* clang-format on */
