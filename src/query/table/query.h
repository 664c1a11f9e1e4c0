/* What a report asks of a table. A preset is a query with a name. Any member may be zero. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What --from and --to keep. Both ends are included. */
struct time_range {
    int64_t from;
    int64_t to;
};

#define ALL_TIME ((struct time_range){INT64_MIN, INT64_MAX})

enum drawing {
    DRAW_TABLE,
    DRAW_TIMELINE, /* each group's measure over time */
    DRAW_FLAME,
};

enum screen {
    SCREEN_ANY,
    SCREEN_TERMINAL,
    SCREEN_PAGE,
};

struct query {
    const char *name;  /* for --view; lower case with hyphens */
    const char *title; /* a heading, and its line in --view list; NULL ends a list */
    const char *table; /* a table's own presets leave it out */
    const char *by;    /* "process,pid,stack" */
    const char *where; /* over the table's columns, and those of the row's event */
    /* Over the table regions: keeps the rows that fell inside one of those, on its thread. */
    const char *inside;
    /* Aggregates: the table's, "percent", or such as "p99(duration)". By default the table's. */
    const char *show;
    /* An aggregate or a column of `by`, perhaps with ":asc" or ":desc". By default the measure.
     * A count or a sum that is named here also becomes the measure. */
    const char *sort;
    const char *measure; /* a count or a sum, in place of the table's */
    const char *focus;   /* a function */
    bool invert;
    bool flat; /* in text: a line for each whole key, in place of nested groups */
    bool without_idle;
    enum drawing drawing;
    size_t limit;       /* the most groups shown under one group */
    double min_percent; /* smaller groups are summed in one line; negative shows them all */

    /* For a section of the overview. On the page, `name` is the view that its lines lead to. */
    enum screen only_on;   /* the page also leaves out those with a stack or a timeline */
    bool folds_idle_waits; /* it leaves out those that the summary finds to be idle */
    bool is_bad;           /* any row of it is a fault */
    const char *details;   /* the columns that list the rows behind one of its lines */
};
