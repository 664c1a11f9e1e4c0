/* The leak report: surviving blocks, grouped by where they were allocated. */
#pragma once

#include "sources/heap/tables/suppressions.h"
#include "sources/heap/tables/survivors.h"

struct leak_site {
    enum pk_verdict verdict;
    const struct stack *stack;
    const char *heap;                       /* or NULL */
    struct heap_amount amount;              /* in a report of growth, the change */
    int64_t oldest;                         /* the age of its oldest block */
    const struct surveyed_process *process; /* the first that has it, or NULL */
};

/* Set the first members, and zero the rest. */
struct leak_report {
    struct survivors *survivors;
    struct leak_suppressions *suppressions;
    int64_t allocated_from; /* blocks from before this time are left out */
    int64_t least_age;      /* and so are younger ones */
    bool is_growth;

    ARRAY(struct leak_site) sites; /* the worst kind first, and in each kind the largest */
    struct heap_amount totals[PK_VERDICTS];
    struct heap_amount suppressed;
    struct heap_amount growth;
    struct pk_heap_counts counts; /* the peak is the highest of any one process */
};

/* "definite", "indirect", "possible", "reachable" and "unsorted". */
extern const char *const verdict_names[PK_VERDICTS];

pk_error *leak_report_build(struct leak_report *report);
void leak_report_deinit(struct leak_report *report);
