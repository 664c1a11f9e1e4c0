/* The table `blame`: a row for each object at fault. */
#include "query/table/table.h"
#include "sources/refs/tables/check.h"

enum {
    CLASS = ROW_OWN,
    SERIAL,
    OBJECT,
    KIND,
    BALANCE,
    FAULT,
    CERTAIN,
    REASON,
    CELL_COUNT
};

static bool wants(const struct event_type *type)
{
    return refs_operation_of(type);
}

static pk_error *add(void *state, const struct event *event, struct row_sink *sink)
{
    struct blame_run *run = state;
    TRY(blame_check.add(run, event, true));
    if (!run->latest || run->latest->time != event->time)
        return NULL;
    union cell row[ROW_OWN];
    TRY(row_from_event(sink, event, row));
    TRY_ALLOC(map_put(&run->process_names, MAP_KEY(event->pid), row[ROW_PROCESS].text));
    return NULL;
}

static pk_error *emit_rows(void *state, struct row_sink *sink)
{
    const struct blame_run *run = state;
    for (size_t i = 0; i < run->blame.faults.count; i++) {
        const struct fault *fault = &run->blame.faults.items[i];
        const struct ref_object *object = fault->object;
        const char *process = map_get(&run->process_names, MAP_KEY(object->pid));
        union cell row[CELL_COUNT] = {
            [ROW_TIME].number = object->time,
            [ROW_DURATION].number = NO_NUMBER,
            [ROW_PID].number = (int32_t)object->pid,
            [ROW_TID].number = (int32_t)object->pid,
            [ROW_CPU].number = NO_NUMBER,
            [ROW_PROCESS].text = process,
            [ROW_THREAD].text = process,
            [ROW_STACK].stack = fault_site(fault),
            [CLASS].text = object->class->name,
            [SERIAL].bits = object->serial,
            [OBJECT].bits = object->address,
            [KIND].text = fault_kind_name(fault->kind),
            [BALANCE].number = fault->balance,
            [FAULT].bits = fault->group,
            [CERTAIN].number = fault->is_certain,
            [REASON].text =
                fault->suspect_count ? suspect_reason_name(fault->suspects->reason) : NULL,
        };
        TRY(row_emit(sink, row, NULL));
    }
    return NULL;
}

static const struct table_column columns[] = {
    {"class", CELL_TEXT, CLASS, "the object's class"},
    {"serial", CELL_INTEGER, SERIAL, "its number in the class"},
    {"object", CELL_ADDRESS, OBJECT, "its address"},
    {"kind", CELL_TEXT, KIND, "extra-release, leak, cycle, undestroyed, unexplained or held"},
    {"balance", CELL_INTEGER, BALANCE, "its count at the end"},
    {"fault", CELL_INTEGER, FAULT, "the same for objects that went wrong in the same way"},
    {"certain", CELL_INTEGER, CERTAIN, "1 if no other call is nearly as likely"},
    {"reason", CELL_TEXT, REASON, "why the call in the row's stack is blamed"},
    {NULL},
};

static const struct query presets[] = {
    {.name = "blame",
     .title = "Objects at fault, by the call that is blamed",
     .by = "kind,class,function,line",
     .flat = true,
     .min_percent = -1},
    {NULL},
};

const struct table table_blame = {
    .name = "blame",
    .summary = "Objects whose references do not balance",
    .row_name = "blamed object",
    .hint = "record with --refs CLASSES",
    .columns = columns,
    .has_no_events = true,
    .cell_count = CELL_COUNT,
    .span = SPAN_HELD,
    .show = "count",
    .measure = "count",
    .presets = presets,
    .check = &blame_check,
    .wants = wants,
    .add = add,
    .finish = emit_rows,
};
