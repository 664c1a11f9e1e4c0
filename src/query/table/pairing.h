/*
 * Finds what a base trace's modules, files, programs and lines are in the new trace, so that a
 * difference compares the same code in two builds.
 */
#pragma once

#include "base/array.h"
#include "base/pair_map.h"
#include "query/table/result.h"

/* Texts are those of the result's pool. Start it zeroed, with `result`. */
struct pairing {
    struct result *result;
    struct pair_map names;     /* (kind, the base's name) gives the new name */
    struct pair_map functions; /* (function, file) gives an index in `moves`, from 1 */
    ARRAY(struct line_move) moves;
};

enum name_kind {
    NAME_MODULE,
    NAME_FILE,
    NAME_PROCESS,
    NAME_THREAD,
    NAME_LINE,
    NAME_FUNCTION,
    NAME_OTHER
};

enum name_kind name_kind_of(const struct table_column *column);
/* Whether a key has names that are matched through the rows' stacks. */
bool pairing_needs_stacks(const struct plan *plan);

/* The views are by side. It sets the result's `pairing`. */
pk_error *pairing_learn(struct pairing *pairing, const struct view *const *views);
void pairing_deinit(struct pairing *pairing);

/* The name under which it is compared, in the result's pool. NULL only if memory ran out. */
const char *pairing_name(const struct pairing *pairing, enum side side, enum name_kind kind,
                         const char *name);
/* Changes a line of one of the stack's frames to the one under which it is compared. */
pk_error *pairing_line(const struct pairing *pairing, enum side side, const struct stack *stack,
                       int64_t *line);
