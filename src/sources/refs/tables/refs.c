/* The table `refs`: one row for each AddRef, Release or other record of a counted object. */
#include "query/table/table.h"

#include "trace/refs/record.h"

enum {
    CLASS = ROW_OWN,
    SERIAL,
    OBJECT,
    OPERATION,
    CHANGE,
    ADDED,
    RELEASED,
    REFCOUNT,
    HOLDER,
    CELL_COUNT
};

static const struct table_column columns[] = {
    {"class", CELL_TEXT, CLASS, "the object's class", .is_field = true},
    {"serial", CELL_INTEGER, SERIAL, "its number in the class", .is_field = true},
    {"object", CELL_ADDRESS, OBJECT, "its address", .is_field = true},
    {"operation", CELL_TEXT, OPERATION, "Create, AddRef, Release, Take, Drop and so on"},
    {"change", CELL_INTEGER, CHANGE, "1 for an AddRef, -1 for a Release, and else 0"},
    {"added", CELL_INTEGER, ADDED, "1 for an AddRef"},
    {"released", CELL_INTEGER, RELEASED, "1 for a Release"},
    {"refcount", CELL_INTEGER, REFCOUNT, "the count afterwards"},
    {"holder", CELL_ADDRESS, HOLDER, "the smart pointer's address, for Take and Drop",
     .is_field = true},
    {NULL},
};

static const struct table_aggregate aggregates[] = {
    {"balance", "Balance", AGGREGATE_SUM, "change"},
    {"addrefs", "AddRefs", AGGREGATE_SUM, "added"},
    {"releases", "Releases", AGGREGATE_SUM, "released"},
    {"highest", "Highest count", AGGREGATE_MAX, "refcount"},
    {NULL},
};

static const struct query presets[] = {
    {"refs", "Reference counts by class and object", .by = "class,serial", .sort = "balance",
     .min_percent = -1, .limit = 20},
    {"refs-balance", "AddRefs less Releases by stack", .by = "class,stack", .where = "change != 0",
     .min_percent = -1},
    {"refs-traffic", "Where references are taken most", .by = "class,stack", .where = "change > 0",
     .show = "addrefs"},
    {NULL},
};

static const struct query overview[] = {
    {NULL, "Reference counts", .by = "class", .limit = 10},
    {NULL},
};

static bool wants(const struct event_type *type)
{
    return refs_operation_of(type);
}

static pk_error *add(void *state, const struct event *event, struct row_sink *sink)
{
    struct ref_record record;
    if (!ref_event_read(state, event, &record))
        return NULL;
    union cell row[CELL_COUNT];
    TRY(row_from_event(sink, event, row));
    TRY_ALLOC(row[CLASS].text = row_text(sink, record.class_name));
    int change = ref_record_balance(&record);
    bool has_count =
        (change || record.operation == REFS_COUNT) && record.value != REFS_COUNT_UNKNOWN;
    row[SERIAL].bits = record.serial;
    row[OBJECT].bits = record.address;
    row[OPERATION].text = refs_operation_name(record.operation);
    row[CHANGE].number = change;
    row[ADDED].number = change > 0;
    row[RELEASED].number = change < 0;
    row[REFCOUNT].number = has_count ? record.value : NO_NUMBER;
    row[HOLDER].number = record.holder ? (int64_t)record.holder : NO_NUMBER;
    return row_emit(sink, row, event);
}

const struct table table_refs = {
    .name = "refs",
    .summary = "AddRefs and Releases",
    .row_name = "record",
    .hint = "record with --refs CLASSES",
    .columns = columns,
    .cell_count = CELL_COUNT,
    .aggregates = aggregates,
    .show = "balance,addrefs,releases",
    .measure = "addrefs",
    .presets = presets,
    .overview = overview,
    .state_size = sizeof(struct ref_event_reader),
    .wants = wants,
    .add = add,
};
