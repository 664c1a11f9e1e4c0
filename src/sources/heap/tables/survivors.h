/*
 * Collects the blocks that each process still had at its end, or at the end of what is read. They
 * come from the recorder's censuses, and where there is none, from replaying the events.
 */
#pragma once

#include "sources/heap/tables/ledger.h"
#include "trace/reader.h"

struct survivor {
    uint64_t address;
    uint64_t size;
    uint64_t leader; /* of an indirect leak */
    int64_t time;
    const struct stack *stack;
    const char *heap; /* or NULL */
    uint32_t process; /* an index */
    uint8_t verdict;
    uint8_t flags;
};

typedef ARRAY(struct survivor) survivor_list;

struct heap_amount {
    int64_t blocks;
    int64_t bytes;
};

/* One program in one process. */
struct surveyed_process {
    uint32_t pid;
    const char *name;
    int64_t time;
    enum pk_census_moment moment;
    const char *unsorted_because; /* or NULL */
    struct pk_heap_counts counts;
    struct heap_amount totals[PK_VERDICTS]; /* the report adds the blocks that are listed */
};

/* Set the first members, and zero the rest. */
struct survivors {
    bool replays;
    uint32_t pid;     /* only this process, and its census on request at `until`; or 0 */
    int64_t until;    /* the end of what is read */
    int64_t last;     /* later events are passed over */
    int64_t baseline; /* a moment at which to note what is live, or 0. It needs replaying. */

    survivor_list blocks; /* without the protected ones */
    survivor_list at_baseline;
    ARRAY(struct surveyed_process) processes;
    ARRAY(const char *) unobserved;

    struct heap_ledger ledger;
    size_t claimed;                     /* of the blocks, those that a census has followed */
    struct pk_heap_inherited inherited; /* for the next census */
    bool is_in_census;
    bool is_wanted; /* the event being added */
};

void survivors_deinit(struct survivors *survivors);

/* Whether the traces' censuses give all that replaying would; and if so, at what times they are. */
bool survivors_find_censuses(const struct reader *reader, range_set *spans);

/* Takes any event. A block is left out if its event is not wanted. */
pk_error *survivors_add(struct survivors *survivors, const struct event *event, bool is_wanted);
/* `reason` is why a process that has no census is unsorted. */
pk_error *survivors_finish(struct survivors *survivors, const char *reason);
