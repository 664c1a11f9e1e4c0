/* The table io: a row for each read, write or flush of a file, a disk or the network. */
#include "base/macros.h"
#include "base/text.h"
#include "sources/syscalls/tables/rows.h"

enum {
    IO_KIND = ROW_OWN,
    IO_OPERATION,
    IO_PATH,
    IO_PEER,
    IO_BYTES,
    IO_CELLS
};

static const char *const kinds[] = {
    [PK_IO_FILE] = "file", [PK_IO_DISK] = "disk", [PK_IO_NETWORK] = "network"};
static const char *const operations[] = {
    [PK_IO_READ] = "read", [PK_IO_WRITE] = "write", [PK_IO_FLUSH] = "flush"};

static bool is_transfer(const struct event_type *type)
{
    return type->descriptor.id == PK_IO_TRANSFER &&
           strcmp(type->provider_name, PK_IO_PROVIDER) == 0;
}

static bool moves_data(const struct pk_signature *signature)
{
    return signature->kind >= PK_CALL_READS && signature->kind <= PK_CALL_FLUSHES;
}

static bool wants(const struct event_type *type)
{
    return is_system_call(type) ? moves_data(pk_signature_named(type->schema->name))
                                : is_transfer(type);
}

static pk_error *emit(struct row_sink *sink, const struct event *event,
                      const struct pk_io_transfer *transfer, struct bytes path, uint32_t child)
{
    union cell row[IO_CELLS];
    TRY(row_from_ended(sink, event, transfer->duration_ns, child, row));
    TRY(row_set_path(sink, path, &row[IO_PATH]));
    TRY(row_set_peer(sink, transfer->kind == PK_IO_NETWORK ? path : bytes_of("", 0),
                     &row[IO_PEER]));
    row[IO_KIND].text = kinds[transfer->kind];
    row[IO_OPERATION].text = operations[transfer->operation];
    row[IO_BYTES].number = (int64_t)MIN(transfer->bytes, INT64_MAX);
    return row_emit(sink, row, event);
}

/* What an eventfd or a timer gives is no data. */
static pk_error *emit_part(struct row_sink *sink, const struct event *event,
                           const struct system_call *call, enum pk_io_operation operation,
                           struct bytes path, uint64_t duration_ns)
{
    if (bytes_start_with(path, "anon_inode:"))
        return NULL;
    struct pk_io_transfer transfer = {duration_ns, call->fixed.bytes,
                                      path_is_peer(path) ? PK_IO_NETWORK : PK_IO_FILE, operation};
    return emit(sink, event, &transfer, path, call->fixed.vfork_child);
}

static pk_error *add_call(const struct event *event, struct row_sink *sink)
{
    struct system_call call;
    if (!system_call_read(event, &call) || system_call_errno(&call))
        return NULL;
    /* A copy, as by sendfile, is a read and a write. The write has the time of both. */
    if (pk_signature_find(call.signature, 'g') >= 0)
        TRY(emit_part(sink, event, &call, PK_IO_READ, call.texts[0], PK_IO_UNKNOWN_DURATION));
    enum pk_io_operation operation = call.signature->kind == PK_CALL_READS    ? PK_IO_READ
                                     : call.signature->kind == PK_CALL_WRITES ? PK_IO_WRITE
                                                                              : PK_IO_FLUSH;
    return emit_part(sink, event, &call, operation, call.path, call.fixed.duration_ns);
}

static pk_error *add(void *state, const struct event *event, struct row_sink *sink)
{
    (void)state;
    if (!is_transfer(event->type))
        return add_call(event, sink);
    struct pk_io_transfer transfer;
    if (event->payload.size <= sizeof transfer)
        return NULL;
    memcpy(&transfer, event->payload.data, sizeof transfer);
    if (transfer.kind >= COUNT_OF(kinds) || transfer.operation >= COUNT_OF(operations))
        return NULL;
    const char *path = (const char *)event->payload.data + sizeof transfer;
    return emit(sink, event, &transfer,
                bytes_of(path, strnlen(path, event->payload.size - sizeof transfer)), 0);
}

static const struct table_column columns[] = {
    {"kind", CELL_TEXT, IO_KIND, "file, disk or network", .choices = "file|disk|network"},
    {"operation", CELL_TEXT, IO_OPERATION, "read, write or flush", .choices = "read|write|flush"},
    {"path", CELL_TEXT, IO_PATH, PATH_HELP, .is_argument = true},
    {"peer", CELL_TEXT, IO_PEER, PEER_HELP},
    {"bytes", CELL_BYTES, IO_BYTES, "read or written"},
    {NULL},
};

static const struct table_aggregate aggregates[] = {
    {"total_bytes", "Bytes", AGGREGATE_SUM, "bytes"},
    {"weight_ms", "Time", AGGREGATE_SUM, "duration"},
    {"mean_ms", "Mean", AGGREGATE_MEAN, "duration"},
    {"max_ms", "Max", AGGREGATE_MAX, "duration"},
    {NULL},
};

static const struct query presets[] = {
    {"io", "I/O by kind, path and operation", .by = "kind,path,operation"},
    {"io-by-process", "I/O by process, kind and operation", .by = "process,pid,kind,operation"},
    {"io-disks", "Disk I/O by process, file and operation", .by = "process,pid,path,operation",
     .where = "kind == \"disk\"", .sort = "total_bytes"},
    {"io-by-peer", "Network I/O by peer and operation", .by = "peer,operation",
     .where = "kind == \"network\""},
    {"io-by-stack", "I/O by operation and stack", .by = "operation,stack"},
    {"io-over-time", "Bytes by kind and operation, over time", .by = "kind,operation",
     .sort = "total_bytes", .drawing = DRAW_TIMELINE},
    {NULL},
};

static const struct query overview[] = {
    {"io", "I/O", .by = "kind,operation,path", .flat = true, .limit = 6},
    {NULL},
};

static const struct track tracks[] = {
    {"io", "transfer", TRACK_MARKS, .detail = "operation"},
    {NULL},
};

const struct table table_io = {
    .name = "io",
    .summary = "I/O",
    .row_name = "transfer",
    .hint = "record with --syscalls",
    .columns = columns,
    .cell_count = IO_CELLS,
    .span = SPAN_WHOLE,
    .aggregates = aggregates,
    .show = "count,total_bytes,weight_ms,percent",
    .measure = "weight_ms",
    .tracks = tracks,
    .presets = presets,
    .overview = overview,
    .wants = wants,
    .add = add,
};
