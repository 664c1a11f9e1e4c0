/* Sums the store's rows into the lanes of a timeline, on the tracks that the tables declare. */
#pragma once

#include "query/frame_match.h"
#include "query/store/series.h"
#include "query/store/store.h"

enum {
    TIMELINE_MAX_TRACKS = 32
};

/* A track that has rows in this trace. */
struct timeline_track {
    const struct track *track;
    const struct stored_table *stored;
    const struct table_column *amount; /* or NULL */
    const struct table_column *detail;
    struct block_sums *sums; /* of TRACK_RUNNING, by block */
};

/* It does not change once it is made, so any number of threads may draw from it. */
struct store_timeline {
    const struct store *store;
    struct timeline_track tracks[TIMELINE_MAX_TRACKS];
    size_t track_count;
    uint32_t *marks_by_type; /* by type index + 1, or 0 for no event: a bit for each track */
    struct arena arena;
};

/* A thread's totals: by track, its processor time or its slices. */
struct thread_totals {
    const struct named_thread *named; /* its last names */
    uint64_t rows;
    double running;
    double amounts[TIMELINE_MAX_TRACKS];
};

/* Which running rows have one function on their stack. Start it zeroed. One user at a time. */
struct highlight {
    const char *function;
    stack_answers by_stack;
    struct block_sums *sums[TIMELINE_MAX_TRACKS]; /* each block's is made when first needed */
    struct arena arena;
};

struct slice {
    int64_t time;
    int64_t duration;
    const char *name;
    size_t track;
};

/* One row of a TRACK_WAITING. Texts may be NULL, and numbers NO_NUMBER. */
struct single_wait {
    int64_t time;
    int64_t duration;
    union cell detail, call, function, waker, waker_pid, waker_tid, waker_function, ready;
};

/* A thread, or a process's threads that have no lane of their own. */
struct lane {
    int64_t pid;
    int64_t tid;
    bool is_process;
    /* By track, and then the highlighted time. For slices it counts those too short to draw. */
    struct bin *series[TIMELINE_MAX_TRACKS + 1];
    ARRAY(struct slice) slices;
    ARRAY(struct single_wait) waits; /* of a thread: those that are wide enough to point at */
};

/* The store must outlive it. Start it zeroed, and call store_timeline_deinit regardless. */
pk_error *store_timeline_init(struct store_timeline *timeline, const struct store *store);
void store_timeline_deinit(struct store_timeline *timeline);

/* `out` is zeroed, with room for the store's threads. One that was renamed gets only its first. */
pk_error *store_timeline_total_threads(const struct store_timeline *timeline,
                                       struct thread_totals *out);

void highlight_deinit(struct highlight *highlight);
/* Forgets what it has learned, unless that was of the same function. */
pk_error *highlight_choose(struct highlight *highlight, const char *function);

/* Adds each row in the window to lanes[its thread's index], unless that is NULL. */
pk_error *store_timeline_draw(const struct store_timeline *timeline, const struct window *window,
                              struct lane *const *lanes, struct highlight *highlight);
