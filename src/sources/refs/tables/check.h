/* The check of reference counts: follows the objects in a trace, and blames those at fault. */
#pragma once

#include "query/verdict/check.h"
#include "sources/refs/tables/blame.h"

/* The state of blame_check. */
struct blame_run {
    struct check_scope scope;
    struct ref_event_reader reader;
    struct ref_tracker tracker;
    struct blame blame;
    struct map process_names; /* by pid; only its table fills them in */
    /* Of the latest event. The object is NULL if that had no record. */
    struct ref_record record;
    struct ref_object *object;
};

extern const struct check blame_check;
