/* A query with its names resolved against a table. It holds nothing of any one trace. */
#pragma once

#include "base/arena.h"
#include "query/table/table.h"

enum {
    PLAN_MAX_KEYS = 16,
    PLAN_MAX_AGGREGATES = 16,
    PLAN_MAX_TALLIES = 4 * (PLAN_MAX_AGGREGATES + 2) + 4
};

/* What is kept for each group. Aggregates are worked out from tallies. The first is TALLY_ROWS. */
struct tally {
    enum tally_kind {
        TALLY_ROWS,
        TALLY_SUM,     /* two words of an integer, and for CELL_REAL a third for the reals */
        TALLY_PRESENT, /* the rows that have a number */
        TALLY_MIN,     /* this and the next have the two words of a split_number */
        TALLY_MAX,
        TALLY_DISTRIBUTION,
        TALLY_SERIES,    /* the measure in each interval; a column with no name counts rows */
        TALLY_CONTINUED, /* a further word of the one before */
    } kind;
    unsigned words;
    struct table_column column;
};

struct aggregate {
    const char *name;
    const char *heading;
    enum aggregate_function function;
    double percentile;
    enum cell_type type; /* of its value */
    size_t tally;
    bool has_reals; /* its column is CELL_REAL */
    size_t divisor; /* for a mean, its TALLY_PRESENT */
};

struct plan {
    struct query query;
    const struct table *table;
    const struct table_column *columns; /* all of the table's */

    struct table_column keys[PLAN_MAX_KEYS];
    size_t key_count;
    bool has_tree; /* a key is a stack */

    /* Those to show come first. The measure and what is sorted by may follow them. */
    struct aggregate aggregates[PLAN_MAX_AGGREGATES + 2];
    size_t aggregate_count;
    size_t shown_count;
    size_t measure;
    struct tally tallies[PLAN_MAX_TALLIES];
    size_t tally_count;
    struct aggregate count; /* of the things that the rows stand for */
    size_t series;          /* the tally, or 0 without a timeline */

    int sort_key; /* -1 to sort by `sort_aggregate` alone */
    size_t sort_aggregate;
    bool is_reversed; /* keys ascend and aggregates descend unless this is set */

    /* Columns that are expressions, such as fields.path. Their cells follow the table's. */
    struct table_column computed[PLAN_MAX_KEYS + PLAN_MAX_AGGREGATES + 1];
    size_t computed_count;
    size_t computed_cells;
    bool keys_need_event;
    bool is_compared; /* with a base, whose names are matched through the rows' stacks */
    struct arena arena;
};

/* Mistakes are usage errors that start with the option: "--by: ...". The query's texts are kept. */
pk_error *plan_init(struct plan *plan, const struct table *table, const struct query *query);
/* Also after plan_init failed, or on a zeroed plan. */
void plan_deinit(struct plan *plan);

/* How many keys from this one on are shown as one, as a process is with its pid: 1 or 2. */
size_t plan_level_size(const struct plan *plan, size_t key);
