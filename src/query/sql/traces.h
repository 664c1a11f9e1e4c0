/* The traces behind a query's tables. Each pass over them has a reader of its own. */
#pragma once

#include "base/pair_map.h"
#include "output/relation.h"
#include "query/table/scan.h"

struct keyed_stack {
    int64_t key;
    const struct stack *stack;
};

/* The caller sets the first five members, and zeroes the rest. */
struct sql_traces {
    struct reader *reader; /* for the first pass; it stays the caller's */
    pk_error *(*open_again)(void *context, struct reader **out);
    void *context;
    struct row_selection selection;
    bool can_open_again; /* false for a pipe */

    bool has_begun;
    ARRAY(struct reader *) readers; /* kept open, for their stacks */
    /* The stacks that rows have had so far. */
    ARRAY(struct keyed_stack) stacks;
    struct pair_map stack_numbers;
    bool has_all_stacks;
};

void sql_traces_deinit(struct sql_traces *traces);

/* For a pass that reads the columns which have a bit. The reader stays the traces'. */
pk_error *sql_traces_reader(struct sql_traces *traces, const struct relation *relation,
                            uint64_t columns, struct reader **out);
pk_error *sql_traces_note_stack(struct sql_traces *traces, int64_t key, const struct stack *stack);
/* Notes those of every table's rows. */
pk_error *sql_traces_note_all_stacks(struct sql_traces *traces);
