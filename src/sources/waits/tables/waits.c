/* The table waits: a row for each time that a thread was off the processor. */
#include "sources/waits/tables/rows.h"

static bool wants(const struct event_type *type)
{
    enum cpu_kind kind = cpu_kind_of(type);
    return cpu_kind_has_waits(kind) || cpu_kind_has_wakes(kind);
}

static void deinit(void *state)
{
    wait_rows_deinit(state);
}

static pk_error *add(void *state, const struct event *event, struct row_sink *sink)
{
    return wait_rows_add(state, event, sink);
}

static pk_error *finish(void *state, struct row_sink *sink)
{
    return wait_rows_finish(state, sink);
}

static const struct table_column columns[] = {
    {"reason", CELL_TEXT, WAIT_REASON, "blocked or preempted", .choices = "blocked|preempted"},
    {"call", CELL_TEXT, WAIT_CALL, "the system call that blocked"},
    {"caller", CELL_TEXT, WAIT_CALLER, "the program's own function that waited"},
    {"lock", CELL_ADDRESS, WAIT_LOCK, "the address of the lock that it waited for"},
    {"is_sleep", CELL_INTEGER, WAIT_IS_SLEEP,
     "1 for a sleep, or a poll or select of no descriptors"},
    {"waker", CELL_TEXT, WAIT_WAKER, "the name of the thread that woke it, or [interrupt]"},
    {"waker_pid", CELL_INTEGER, WAIT_WAKER_PID, "that thread's process"},
    {"waker_tid", CELL_INTEGER, WAIT_WAKER_TID, "that thread's id"},
    {"waker_stack", CELL_STACK, WAIT_WAKER_STACK, "the calls that woke it, as a tree"},
    {"waker_function", CELL_TEXT, WAIT_WAKER_FUNCTION, "the program's own function among those"},
    {"ready", CELL_DURATION, WAIT_READY, "the time from the wake-up until it ran"},
    {"chain", CELL_TEXT, WAIT_CHAIN, "the wait, its waker, what that one waited for, and so on",
     .is_chain = true},
    {NULL},
};

static const struct table_aggregate aggregates[] = {
    {"weight_ms", "Waited", AGGREGATE_SUM, "duration"},
    {"mean_ms", "Mean", AGGREGATE_MEAN, "duration"},
    {"max_ms", "Max", AGGREGATE_MAX, "duration"},
    {"ready_ms", "Ready", AGGREGATE_SUM, "ready"},
    {"mean_ready_ms", "Mean ready", AGGREGATE_MEAN, "ready"},
    {NULL},
};

#define BLOCKED "reason == 'blocked'"
#define WAITING .show = "count,weight_ms,percent", .without_idle = true

static const struct query presets[] = {
    {"waits", "Waits by process, thread, reason and stack",
     .by = "process,pid,thread,tid,reason,stack", WAITING},
    {"waits-over-time", "Waits by process and thread, over time", .by = "process,pid,thread,tid",
     WAITING, .drawing = DRAW_TIMELINE},
    {"wakers", "Who woke the threads that blocked", .by = "thread,caller,call,waker,waker_function",
     .where = BLOCKED, .show = "count,weight_ms,mean_ready_ms,percent", .without_idle = true,
     .flat = true},
    {"waker-stacks", "Blocked threads by their wakers' stacks",
     .by = "thread,caller,waker,waker_stack", .where = "waker", WAITING},
    {"locks", "Contended locks, with the holders that released them as wakers",
     .by = "process,lock,caller,waker,waker_function", .where = "lock",
     .show = "count,weight_ms,max_ms,percent", .flat = true},
    {"wake-chains", "Blocked threads by the chain of wakers behind them", .by = "chain",
     .where = BLOCKED, WAITING},
    {NULL},
};

static const struct query overview[] = {
    {.title = "Longest waits",
     .by = "reason,stack",
     WAITING,
     .min_percent = 10,
     .folds_idle_waits = true},
    {"wakers", "Waits that another thread ended", .by = "thread,caller,call,waker,waker_function",
     .where = "waker_tid", WAITING, .flat = true, .limit = 4, .folds_idle_waits = true},
    {.title = "Longest waits",
     .by = "thread,tid,pid,reason",
     .without_idle = true,
     .only_on = SCREEN_PAGE},
    {NULL},
};

static const struct track_wakers wakers = {.call = "call",
                                           .function = "caller",
                                           .waker = "waker",
                                           .waker_pid = "waker_pid",
                                           .waker_tid = "waker_tid",
                                           .waker_function = "waker_function",
                                           .ready = "ready"};

static const struct track tracks[] = {
    {"waits", "Waiting", TRACK_WAITING, .detail = "reason", .colours = {"#e6dcc8", "#5a5039"},
     .wakers = &wakers},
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
    .state_size = sizeof(struct wait_rows),
    .deinit = deinit,
    .wants = wants,
    .add = add,
    .finish = finish,
};
