/* The check of reference counts: follows the objects in a trace, and blames those at fault. */
#pragma once

#include "base/spill.h"
#include "query/verdict/check.h"
#include "sources/refs/tables/blame.h"

/* A change of an object's count. */
struct count_change {
    const struct ref_object *object;
    int64_t time;
    int32_t count; /* after it, or REFS_COUNT_UNKNOWN */
    int32_t change;
};

struct listed_object {
    const struct ref_object *object;
    const struct fault *fault; /* or NULL */
};

typedef ARRAY(struct count_change) count_history;

/* The state of blame_check. */
struct blame_run {
    struct check_scope scope;
    struct ref_event_reader reader;
    struct ref_tracker tracker;
    struct blame blame;
    struct map process_names;  /* by pid; only its table fills them in */
    struct ref_object *latest; /* that of the last event, or NULL */
    bool has_seen_any;         /* in the range or not */

    /* Only if its scope keeps details. */
    ARRAY(struct listed_object) objects; /* all, with those at fault first */
    struct spill changes;                /* each a count_change */
    count_history history;               /* see blame_read_history */
};

extern const struct check blame_check;

/* Fills run->history with one object's changes, whose counts are then all known. */
pk_error *blame_read_history(struct blame_run *run, const struct ref_object *object);
