/* A table as SQL and datasets see it: flat, typed columns, with stacks as keys into `frames`. */
#pragma once

#include "output/datum.h"
#include "output/event_text.h"
#include "output/stack_keys.h"
#include "query/table/table.h"
#include "trace/summary.h"

enum {
    RELATION_MAX_COLUMNS = 63 /* SQLite says which of that many a query uses */
};

/* How a column is made: the first ones from a table's column, the others from the row's event. */
enum relation_source {
    FROM_CELL,
    FROM_TIME,
    FROM_MILLISECONDS,
    FROM_STACK_KEY,
    FROM_STACK_TEXT,
    FROM_PROVIDER,
    FROM_PROVIDER_GUID,
    FROM_EVENT,
    FROM_ID,
    FROM_VERSION,
    FROM_LEVEL,
    FROM_OPCODE,
    FROM_TASK,
    FROM_KEYWORDS,
    FROM_ACTIVITY,
    FROM_RELATED_ACTIVITY,
    FROM_MESSAGE,
    FROM_FIELDS,
};

struct relation {
    const struct table *table;
    const char *name; /* the table's, with underscores for hyphens */
    size_t count;
    struct datum_column columns[RELATION_MAX_COLUMNS];
    enum relation_source sources[RELATION_MAX_COLUMNS];
    const struct table_column *cells[RELATION_MAX_COLUMNS];
};

/* With `is_for_queries`, it also has what is handy but would be wasteful to store. */
pk_error *relation_init(struct relation *relation, const struct table *table, bool is_for_queries,
                        struct arena *arena);

/* The table's cells that those columns are made from. Both have a bit for each. */
uint64_t relation_cells(const struct relation *relation, uint64_t columns);

/* What is needed to make values from the rows of one reader. Start it zeroed. */
struct relation_reader {
    struct stack_keys keys;
    struct event_text text;
    struct buffer texts[RELATION_MAX_COLUMNS];
};

void relation_reader_deinit(struct relation_reader *reader);
/* Fills those of `out` that have a bit in `wanted`. They last until the next call. */
pk_error *relation_read(struct relation_reader *reader, const struct relation *relation,
                        const union cell *row, const struct event *event, uint64_t wanted,
                        struct datum *out);

/* The values of one table's latest row, of which the next row mostly keeps many. Start it zeroed.
 */
struct relation_row {
    struct datum values[RELATION_MAX_COLUMNS + 1]; /* the last is for the caller */
    uint64_t changed;                              /* a bit for each that may differ from before */

    struct buffer texts[RELATION_MAX_COLUMNS];
    union cell cells[ROW_MAX_CELLS];
    const struct event_type *type;
    bool had_activity;
    /* The columns that come from each of these. */
    uint64_t of_cell[ROW_MAX_CELLS];
    uint64_t of_type, of_activities, of_payload;
};

void relation_row_deinit(struct relation_row *row);
/* Reads all columns. The values last until the reader's next call. */
pk_error *relation_row_update(struct relation_row *latest, struct relation_reader *reader,
                              const struct relation *relation, const union cell *row,
                              const struct event *event);

/* The table `frames`: a row for each frame of each stack. */
enum {
    FRAME_COLUMNS = 8
};

extern const struct datum_column frame_columns[FRAME_COLUMNS];

/* `depth` is 0 for the innermost frame. */
pk_error *relation_read_frame(struct relation_reader *reader, int64_t key, size_t depth,
                              const struct stack_frame *frame, struct datum out[FRAME_COLUMNS]);

/* The table `traces`: a row for each trace. */
enum {
    TRACE_COLUMNS = 8
};

extern const struct datum_column trace_columns[TRACE_COLUMNS];

/* The same for every copy of a trace, wherever it is, and as it grows. */
int64_t trace_key(const struct trace_summary *trace);
/* `build` may be NULL. */
pk_error *relation_read_trace(struct relation_reader *reader, const struct trace_summary *trace,
                              const char *build, struct datum out[TRACE_COLUMNS]);
