/*
 * What a table implements: columns, aggregates, presets, and rows made from events. It knows
 * nothing of filters, grouping or printing. To add one, write a file in src/sources/NAME/tables/
 * and list it in that source's descriptor.
 */
#pragma once

#include "base/buffer.h"
#include "query/table/column.h"
#include "query/table/commands.h"
#include "query/table/query.h"
#include "schema/event.h"

struct check;
struct reader;
struct stack_table;

enum aggregate_function {
    AGGREGATE_COUNT, /* of rows. A table whose rows stand for several things sums a column. */
    AGGREGATE_SUM,
    AGGREGATE_MIN,
    AGGREGATE_MAX,
    AGGREGATE_MEAN,
    AGGREGATE_PERCENTILE,
    AGGREGATE_PERCENT, /* the group's share of the measure */
};

struct table_aggregate {
    const char *name;    /* its key in CSV and JSON: "weight_ms". NULL ends a list. */
    const char *heading; /* in text: "Weight" */
    enum aggregate_function function;
    const char *column;
    double percentile; /* 0 to 100 */
};

/* How rows lie in time. It decides what --from and --to keep, and how a timeline is drawn. */
enum row_span {
    /* One event makes a row at its own time, so only the range's events are read. */
    SPAN_INSTANT,
    /* The others see every event, and have the column `duration`. */
    SPAN_CLIPPED, /* time spent, such as a wait: it is cut to the range, and spread over a timeline
                   */
    SPAN_WHOLE,   /* the same, but kept whole if it starts in the range */
    SPAN_HELD,    /* an amount held, such as a block: kept if it starts in the range. A timeline
                     shows the sum held at each moment. What never ends has duration NO_NUMBER. */
};

/* What the engine uses a table for. One table has each role. */
enum table_role {
    ROLE_OTHER,
    ROLE_EVENTS,  /* it has a row for every event, and answers what no other table can */
    ROLE_REGIONS, /* --inside chooses among its rows, which have the column `name` */
    ROLE_PROFILE, /* its rows are samples of where the time went */
};

enum track_kind {
    TRACK_RUNNING, /* processor time, which is `amount` from each row's time on */
    TRACK_WAITING, /* the rows' durations, drawn on top of a thread's processor time */
    TRACK_LEVEL,   /* the sum of `amount` over the rows that last, drawn for each process */
    TRACK_SLICES,  /* a bar for each row, with the text of `detail` */
    TRACK_MARKS,   /* a mark at each row's time */
};

/* The columns of a wait, by name, that the timeline shows for a single one and leads on from. */
struct track_wakers {
    const char *call;
    const char *function; /* that waited */
    const char *waker;    /* its name */
    const char *waker_pid;
    const char *waker_tid;
    const char *waker_function;
    const char *ready; /* from the wake-up to the row's end */
};

/* How a table's rows appear on the timeline. The first track also stands for it in Perfetto. */
struct track {
    const char *name;  /* its key in the routes, and unique among all tables; NULL ends a list */
    const char *label; /* "CPU"; for slices and marks it is what one is called: "region" */
    enum track_kind kind;
    const char *amount;     /* one of the table's own columns, which has no `derive` */
    const char *detail;     /* a column of text: a slice's name, or a sample's mode ("user") */
    const char *colours[2]; /* CSS, for the light and the dark theme; both may be left out */
    /* For marks: the rows that get one, by the type of their event. NULL marks all. */
    bool (*wants)(const struct event_type *type);
    bool is_alert;                     /* the marks are tall and red */
    const struct track_wakers *wakers; /* for TRACK_WAITING; or NULL */
    /* For a level: each `detail` of a row that ended before its process did, and then NULL. */
    const char *const *released;
};

enum {
    RECENT_NAMES = 1024
};

struct thread_names {
    uint64_t id; /* as in event.names_id */
    const char *process;
    const char *thread;
};

/* Where a table sends its rows. */
struct row_sink {
    pk_error *(*emit)(struct row_sink *sink, const union cell *row, const struct event *event);
    struct text_pool *texts;
    struct stack_table *stacks;
    const struct commands *commands;   /* NULL if nothing reads that column */
    struct thread_names *recent_names; /* RECENT_NAMES of them, zeroed at first */
    int64_t start;                     /* of the recording */
    int64_t end;
};

struct table {
    const char *name;
    const char *summary;  /* "CPU samples" */
    const char *row_name; /* "sample"; the plural adds an s */
    const char *hint;     /* for a trace without any: "record with --cpu" */
    /*
     * Its own. Every table also has time, process, pid, command, thread, tid and cpu; stack, frame,
     * and the innermost frame's module, section, function, file, line and address; and the columns
     * and fields of the event that a row is sent with. An own column hides one of the same name.
     */
    const struct table_column *columns;
    unsigned cell_count; /* in all, with the ROW_OWN common ones */
    unsigned idle_cell;  /* one that is not 0 in the rows that `without_idle` leaves out; or 0 */
    /* One that points to a row_cause, by which --inside then judges the row; or 0. */
    unsigned cause_cell;
    enum row_span span;
    enum table_role role;
    const struct track *tracks; /* or NULL */
    bool sums_its_count; /* a row may stand for many, and its aggregate `count` adds those up */
    bool has_no_events;  /* its rows are sent without one */
    /* A row is of a whole process. It has no stack, and is inside the regions of any thread. */
    bool is_per_process;
    const char *other_source; /* which its rows need beside its own; or NULL */
    bool shows_events;        /* its rows' events are the program's, so exports give their fields */
    const struct table_aggregate *aggregates; /* "count" and "percent" need not be listed */
    const char *show;                         /* the aggregates shown by default */
    const char *measure;         /* a count or a sum: what percentages and flame graphs are of */
    const struct query *presets; /* the first is the table's default */
    /* Its sections of the overview, in a report with no options and on the page; or NULL. */
    const struct query *overview;

    /*
     * For a table of defects: the check whose state is the table's, in place of `state_size` and
     * `deinit`. It is given the range and the suppressions, and ends before `finish`.
     */
    const struct check *check;

    /* Any of the following may be NULL but `add`. The state starts zeroed. */
    size_t state_size;
    void (*deinit)(void *state);
    /*
     * Asked if one view of the whole trace is all that is wanted, and that only adds up these cells
     * of the rows that `where` keeps. It may set *time, if the events from then on give those sums.
     */
    void (*find_summary)(void *state, const struct reader *reader, const char *where,
                         uint64_t cells, int64_t *time);
    /* Asked once for each type of event. Without it, `add` gets all but the background. */
    bool (*wants)(const struct event_type *type);
    /* Events come oldest first. Rows may be sent in any order, now or later. */
    pk_error *(*add)(void *state, const struct event *event, struct row_sink *sink);
    /* After the last event. */
    pk_error *(*finish)(void *state, struct row_sink *sink);
    /* Appends what a reader of the report should know, as lines that end in \n. Not escaped. */
    void (*describe)(const void *state, struct buffer *notes);
};

enum {
    MOST_TABLES = 64
};

/* Those of all sources, in the order of their sections in a report. It ends in NULL. */
extern const struct table *all_tables[];

pk_error *row_learn_names(struct row_sink *sink, const struct event *event,
                          struct thread_names *out);

/* Fills in the common cells, with no duration. */
static inline pk_error *row_from_event(struct row_sink *sink, const struct event *event,
                                       union cell *row)
{
    struct thread_names *names = &sink->recent_names[event->names_id % RECENT_NAMES];
    if (UNLIKELY(names->id != event->names_id || !names->id))
        TRY(row_learn_names(sink, event, names));
    row[ROW_TIME].number = event->time;
    row[ROW_DURATION].number = 0;
    row[ROW_PID].number = (int32_t)event->pid;
    row[ROW_TID].number = (int32_t)event->tid;
    row[ROW_CPU].number = (int32_t)event->cpu;
    row[ROW_PROCESS].text = names->process;
    row[ROW_THREAD].text = names->thread;
    row[ROW_STACK].stack = event->stack;
    return NULL;
}

/* A lasting copy of a text, made once for each distinct one. NULL if memory ran out. */
const char *row_text(struct row_sink *sink, struct bytes text);

/* The `add` of a table that only has to give the events to its check. */
pk_error *table_add_to_check(void *state, const struct event *event, struct row_sink *sink);

/* Neither is kept. `event` is what filters and `fields.NAME` see; it may be NULL. */
static inline pk_error *row_emit(struct row_sink *sink, union cell *row, const struct event *event)
{
    row[ROW_COMMAND].text =
        sink->commands
            ? commands_find(sink->commands, (uint32_t)row[ROW_PID].number, row[ROW_TIME].number)
            : NULL;
    return sink->emit(sink, row, event);
}
