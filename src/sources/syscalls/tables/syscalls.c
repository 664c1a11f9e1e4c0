/* The table syscalls: a row for each system call that returned. */
#include "base/errno_name.h"
#include "sources/syscalls/tables/rows.h"

enum {
    CALL_NAME = ROW_OWN,
    CALL_PATH,
    CALL_PEER,
    CALL_FD,
    CALL_BYTES,
    CALL_RESULT,
    CALL_CELLS
};

static pk_error *add(void *state, const struct event *event, struct row_sink *sink)
{
    (void)state;
    struct system_call call;
    if (!system_call_read(event, &call))
        return NULL;
    unsigned kind = call.signature->kind;
    if (kind == PK_CALL_ENDS && strcmp(call.name, "rt_sigreturn") != 0)
        return NULL;
    union cell row[CALL_CELLS];
    TRY(row_from_ended(sink, event, call.fixed.duration_ns, call.fixed.vfork_child, row));
    TRY(row_set_path(sink, call.path, &row[CALL_PATH]));
    TRY(row_set_peer(sink, call.path, &row[CALL_PEER]));
    int fd = pk_signature_find(call.signature, 'f');
    row[CALL_NAME].text = call.name;
    row[CALL_FD].number = fd < 0 ? NO_NUMBER : (int32_t)call.arguments[fd];
    row[CALL_BYTES].number = (int64_t)call.fixed.bytes;
    row[CALL_RESULT].number = call.fixed.result;
    return row_emit(sink, row, event);
}

static int errno_of(union cell result)
{
    return system_call_errno(&(struct system_call){.fixed.result = result.number});
}

static union cell error_of(union cell result)
{
    return (union cell){.text = errno_name(errno_of(result))};
}

static union cell has_failed(union cell result)
{
    return (union cell){.number = errno_of(result) != 0};
}

static const struct table_column columns[] = {
    {"call", CELL_TEXT, CALL_NAME, "the system call, such as openat"},
    {"path", CELL_TEXT, CALL_PATH, PATH_HELP, .is_argument = true},
    {"peer", CELL_TEXT, CALL_PEER, PEER_HELP},
    {"fd", CELL_INTEGER, CALL_FD, "the descriptor that it was given"},
    {"bytes", CELL_BYTES, CALL_BYTES, "read or written"},
    {"error", CELL_TEXT, CALL_RESULT, "such as ENOENT, if it failed", .derive = error_of},
    {"failed", CELL_INTEGER, CALL_RESULT, "1 if it failed, or 0", .derive = has_failed},
    {"result", CELL_INTEGER, CALL_RESULT, "what the kernel returned; an error is negative"},
    {NULL},
};

static const struct table_aggregate aggregates[] = {
    {"errors", "Errors", AGGREGATE_SUM, "failed"},
    {"total_bytes", "Bytes", AGGREGATE_SUM, "bytes"},
    {"weight_ms", "Time", AGGREGATE_SUM, "duration"},
    {"mean_ms", "Mean", AGGREGATE_MEAN, "duration"},
    {"max_ms", "Max", AGGREGATE_MAX, "duration"},
    {NULL},
};

#define TOTALS "count,errors,total_bytes,weight_ms,percent"
#define ON_FILES "path != \"\" && peer == \"\""

static const struct query presets[] = {
    {"syscalls", "System calls by call", .by = "call"},
    {"syscalls-by-file", "System calls by file and call", .by = "path,call", .where = ON_FILES},
    {"syscalls-by-peer", "System calls by a socket's peer and call", .by = "peer,call",
     .where = "peer != \"\""},
    {"syscalls-by-stack", "System calls by call and stack", .by = "call,stack"},
    {"syscalls-failed", "Failed system calls by call, error and path", .by = "call,error,path",
     .where = "failed == 1", .show = "count,weight_ms", .sort = "count"},
    {"syscalls-slowest", "The slowest system calls", .by = "call,path,process,pid",
     .show = "count,max_ms,mean_ms,weight_ms", .sort = "max_ms", .flat = true, .min_percent = -1},
    {NULL},
};

static const struct query overview[] = {
    {"syscalls", "System calls", .by = "call", .limit = 8},
    {NULL},
};

static const struct track tracks[] = {
    {"syscalls", "system call", TRACK_SLICES, .detail = "call"},
    {NULL},
};

const struct table table_syscalls = {
    .name = "syscalls",
    .summary = "System calls",
    .row_name = "call",
    .hint = "record with --syscalls",
    .columns = columns,
    .cell_count = CALL_CELLS,
    .span = SPAN_WHOLE,
    .aggregates = aggregates,
    .show = TOTALS,
    .measure = "weight_ms",
    .tracks = tracks,
    .presets = presets,
    .overview = overview,
    .wants = is_system_call,
    .add = add,
};
