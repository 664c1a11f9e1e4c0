/* The leak report: live blocks, grouped by where they were allocated. */
#pragma once

#include "query/verdict/check.h"
#include "sources/heap/tables/live_blocks.h"

struct leak_site {
    enum pk_verdict verdict;
    const struct stack *stack;
    const char *heap;                      /* or NULL */
    struct heap_amount amount;             /* in a report of growth, the change */
    int64_t oldest;                        /* the age of its oldest block */
    const struct scanned_process *process; /* the first that has it, or NULL */
    const struct scanned_process *latest;
    uint64_t processes; /* how many have it */
};

/* What is worked out once for each stack. */
struct stack_facts {
    uint32_t place; /* equal for stacks that read the same, as in two runs of a program; from 1 */
    const struct suppression *suppression;
    uint8_t verdict; /* that the suppression was found for */
};

/* What a report shows. A zeroed one is the usual. */
struct leaks_layout {
    bool shows_reachable;
    bool shows_unsorted;
    bool is_joined; /* so the reachable blocks are what has grown */
    bool shows_ages;
    size_t limit; /* the most sites; 0 for 50 in text and all in JSON */
};

/* The state of leak_check. The first members may be set before it begins. */
struct leak_report {
    int64_t least_age; /* younger blocks are left out */
    int64_t scan_time; /* when the running process of scope.pid was scanned */
    bool is_growth;    /* between the two ends of the range */
    struct leaks_layout layout;

    /* Blocks from before its range are left out, and the report is about the range's end. */
    struct check_scope scope;
    const struct commands *commands;
    range_set spans;
    struct live_blocks live;
    ARRAY(struct stack_facts) facts; /* by stack id */
    struct map places, site_processes, site_numbers, suppressed_leaders;
    struct buffer key;
    size_t distinct; /* how many blocks were left when copies were last dropped */

    ARRAY(struct leak_site) sites; /* the worst kind first, and in each kind the largest */
    struct heap_amount totals[PK_VERDICTS];
    struct heap_amount suppressed;
    ARRAY(struct heap_amount) by_suppression;
    struct heap_amount growth;
    struct pk_heap_counts counts; /* the peak is the highest of any one process */
};

/* "definite", "indirect", "possible", "reachable" and "unsorted". */
extern const char *const verdict_names[PK_VERDICTS];

extern const struct check leak_check;

/* What suppressions see of such blocks. */
struct suppression_target leak_target(const struct stack *stack, enum pk_verdict verdict);

static inline bool leaks_layout_shows(struct leaks_layout layout, enum pk_verdict verdict)
{
    return verdict == PK_REACHABLE ? layout.shows_reachable
                                   : verdict != PK_UNSORTED || layout.shows_unsorted;
}

/* What is a defect: the blocks that are definitely or indirectly lost. */
static inline struct heap_amount leak_report_lost(const struct leak_report *report)
{
    struct heap_amount a = report->totals[PK_DEFINITE], b = report->totals[PK_INDIRECT];
    return (struct heap_amount){.blocks = a.blocks + b.blocks,
                                .bytes = (int64_t)((uint64_t)a.bytes + (uint64_t)b.bytes)};
}
