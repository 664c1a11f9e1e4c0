/* Cells and columns: what a row is made of. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct buffer;
struct stack;

enum cell_type {
    CELL_INTEGER,
    CELL_ADDRESS,  /* shown in hex */
    CELL_BYTES,    /* a size */
    CELL_DURATION, /* nanoseconds; aggregates of it are milliseconds in CSV and JSON */
    CELL_TIME,     /* nanoseconds since 1970 UTC; grouped into intervals */
    CELL_REAL,     /* of an expression; the next cell has an integer's excess, as in split_number */
    CELL_TEXT,
    CELL_VALUE, /* text whose first byte is a value_tag: a field's type varies with the event */
    CELL_STACK, /* expands as a tree */
};

enum value_tag {
    TAG_NUMBER = 'n',
    TAG_TEXT = 't'
};

/*
 * A text or a stack must stay where it is until the report is done: a literal, one of the reader's
 * own, or what row_text gives. Equal texts need not be the same pointer. NULL means none.
 */
union cell {
    int64_t number;
    double real;
    const char *text;
    const struct stack *stack;
    uint64_t bits;
};

/* In place of a number: the row has none. Aggregates leave it out. */
#define NO_NUMBER INT64_MIN

/* Every row starts with these. A table's own cells count on from ROW_OWN. */
enum {
    ROW_TIME,
    ROW_DURATION, /* 0 in a table of instants */
    ROW_PID,
    ROW_TID,
    ROW_CPU,
    ROW_PROCESS,
    ROW_THREAD,
    ROW_STACK,
    ROW_COMMAND, /* row_emit fills it in */
    ROW_OWN,
    ROW_MAX_CELLS = 64
};

#define CHAIN_ARROW " ← "

struct table_column {
    const char *name; /* NULL ends a list */
    enum cell_type type;
    unsigned cell;
    const char *help;
    /* If set, the column's value is derive(that cell). A view calls it once for each group. */
    union cell (*derive)(union cell source);
    /* For a stack: a row counts once under each function in it, in place of a tree. */
    bool is_each_frame;
    bool is_chain; /* a text of steps with CHAIN_ARROW between, which each get a line in a terminal
                    */
    const char *choices; /* all that a text can be, with | between; or NULL */
    bool is_field;    /* its events have a field of this name, which their filters may call by it */
    bool is_argument; /* it may hold a secret, so --no-arguments empties the texts of its table's
                         events */
    /* For a text that does not fit in a terminal: appends a short form. It may be NULL. */
    void (*abbreviate)(struct buffer *out, const char *text);
};

static inline union cell column_read(const struct table_column *column, const union cell *row)
{
    return column->derive ? column->derive(row[column->cell]) : row[column->cell];
}
