/*
 * A check is a source's search for defects. The same one runs under its command, under its table
 * and in the viewer, so that they all find the same.
 */
#pragma once

#include "base/ranges.h"
#include "query/table/query.h"
#include "query/verdict/suppressions.h"
#include "trace/reader.h"

struct verdict;

/* What the user has narrowed a check to. */
struct check_scope {
    const struct suppressions *suppressions; /* or NULL */
    struct time_range range;
    bool is_by_process; /* no result may stand for several, since rows are filtered by process */
    bool keeps_details; /* all that its tab shows, beside the defects */
    uint32_t pid;       /* the only process that matters, or 0 */
};

/* One of a defect's stacks. */
struct related_stack {
    const char *role; /* such as "allocated"; NULL if there is none here */
    const struct stack *stack;
};

struct check_run {
    const struct check *check;
    void *state;      /* it starts zeroed, and comes to point into the reader */
    bool is_on;       /* the traces were recorded with its source */
    bool is_judged;   /* it is given the events */
    bool is_filtered; /* it leaves out those that a filter of its own events does not want */
    /* Its `finish` sets these. */
    uint64_t defects;
    bool has_seen_any;
    /* For a report, verdict_list_defects describes each row of the result. */
    struct defect *rows;
    size_t row_count;
};

struct check {
    const char *provider;     /* of its events */
    const char *property;     /* what says that it was on before format 1.2; or NULL */
    const char *if_none_seen; /* why a run with none of its events is no pass */
    bool needs_every_event;   /* its events pass through the buffer, where they can be lost */
    /* The kinds of its suppressions, and then NULL. It may itself be NULL. */
    const char *(*suppression_kind)(size_t index);

    size_t state_size;
    void (*deinit)(void *state);
    pk_error *(*begin)(void *state, const struct reader *reader, struct check_scope scope);
    /* After `begin`, the only times that must be read. Without it, all must. */
    const range_set *(*spans)(const void *state);
    pk_error *(*add)(void *state, const struct event *event, bool is_wanted);
    pk_error *(*finish)(struct check_run *run, bool was_interrupted);
    /* Adds what it could not check, beyond what the recorder noted. It may be NULL. */
    pk_error *(*add_unobserved)(const struct check_run *run, struct verdict *verdict);
};

/* Says whether an event is wanted. It is called for each that is read. */
struct event_test {
    pk_error *(*test)(void *context, const struct event *event, bool *is_wanted); /* or NULL */
    void *context;
};

/* Gives the events to the runs that are judged, and reads as few as those need. */
pk_error *checks_read(struct check_run *runs, size_t count, struct reader *reader,
                      struct event_test test);
/* In place of that, for a caller that reads every event itself. */
pk_error *checks_add(struct check_run *runs, size_t count, const struct event *event,
                     bool is_wanted);

static inline bool check_scope_holds(const struct check_scope *scope, const struct event *event)
{
    return event->time >= scope->range.from && event->time <= scope->range.to;
}
