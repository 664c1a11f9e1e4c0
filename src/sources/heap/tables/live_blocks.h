/*
 * Collects the blocks that each process still had at its end, or at the end of what is read. They
 * come from the recorder's scans, and where there is none, from replaying the events.
 */
#pragma once

#include "sources/heap/tables/tracker.h"
#include "trace/reader.h"

struct live_block {
    uint64_t address;
    struct heap_weight weight;
    uint64_t leader; /* of an indirect leak */
    int64_t time;
    const struct stack *stack;
    const char *heap; /* or NULL */
    uint32_t process; /* an index */
    uint8_t verdict;
    uint8_t flags;
};

typedef ARRAY(struct live_block) live_block_list;

struct heap_amount {
    int64_t blocks;
    int64_t bytes;
};

/* One program in one process. */
struct scanned_process {
    uint32_t pid;
    const char *name;
    int64_t time;
    enum pk_scan_moment moment;
    const char *unsorted_because; /* or NULL */
    struct pk_heap_counts counts;
    struct heap_amount totals[PK_VERDICTS]; /* the report adds the blocks that are listed */
};

/* Set the first members, and zero the rest. */
struct live_blocks {
    bool replays;
    uint32_t pid;     /* only this process, and its scan on request at `until`; or 0 */
    int64_t until;    /* the end of what is read */
    int64_t last;     /* later events are passed over */
    int64_t baseline; /* a moment at which to note what is live, or 0. It needs replaying. */

    live_block_list blocks; /* without the protected ones */
    live_block_list at_baseline;
    ARRAY(struct scanned_process) processes;
    ARRAY(const char *) unobserved;
    struct pk_heap_resident resident;

    uint32_t window; /* the largest SIZE of any --heap=SIZE, or 0 */

    struct heap_tracker tracker;
    uint32_t next_window;               /* for the next scan */
    size_t claimed;                     /* of the blocks, those that a scan has followed */
    struct pk_heap_inherited inherited; /* for the next scan */
    bool is_in_scan;
    bool is_wanted; /* the event being added */
};

void live_blocks_deinit(struct live_blocks *live);

/* Whether the traces' scans give all that replaying would; and if so, at what times they are. */
bool live_blocks_find_scans(const struct reader *reader, range_set *spans);

/* Takes any event. A block is left out if its event is not wanted. */
pk_error *live_blocks_add(struct live_blocks *live, const struct event *event, bool is_wanted);
/* `reason` is why a process that has no scan is unsorted. */
pk_error *live_blocks_finish(struct live_blocks *live, const char *reason);

/* Keeps the largest of the Resident events. Start it zeroed. */
void resident_note(struct pk_heap_resident *largest, const struct event *event);
/* Appends a line if a process had far more memory than its heap explains. */
void resident_append(struct buffer *out, const struct pk_heap_resident *largest);
