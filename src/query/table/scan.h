/* One pass over a reader's events that feeds any number of taps. Each table runs once. */
#pragma once

#include "query/table/tap.h"
#include "query/table/text_pool.h"

enum {
    SCAN_MAX_TABLES = 31
};

/* A table at work. */
struct feed {
    struct row_sink sink;
    const struct table *table;
    void *state;
    bool has_rows; /* before any filter */
    ARRAY(struct tap *) taps;
    ARRAY(struct tap *) region_taps; /* those that keep what is inside this table's rows */
    struct scan *scan;
};

/* Start it zeroed, and do not move it. It must outlive the views of its taps. */
struct scan {
    /* Only the first table that has rows is wanted: the later ones stop when it gets one. */
    bool wants_first_only;
    struct feed feeds[SCAN_MAX_TABLES];
    size_t feed_count;
    uint32_t stopped; /* a bit for each feed */
    ARRAY(uint32_t)
    wanted; /* by type index: a bit for each feed, and the top one once it is known */
    struct text_pool texts;
    struct thread_names recent_names[RECENT_NAMES];
};

void scan_deinit(struct scan *scan);

/* The tap stays the caller's. */
pk_error *scan_add_tap(struct scan *scan, struct tap *tap);
/* Whether events outside the time range matter too, as the start of a region does. */
bool scan_needs_every_event(const struct scan *scan);

/* `start` and `end` are those of the recording; the axis is that of the range. */
pk_error *scan_begin(struct scan *scan, int64_t start, int64_t end, const struct time_axis *axis,
                     struct time_range range);
pk_error *scan_learn_type(struct scan *scan, const struct event_type *type);

static inline pk_error *scan_event(struct scan *scan, const struct event *event)
{
    size_t index = event->type->index;
    if (UNLIKELY(index >= scan->wanted.capacity || !scan->wanted.items[index]))
        TRY(scan_learn_type(scan, event->type));
    for (uint32_t left = scan->wanted.items[index] & ~scan->stopped & INT32_MAX; left;
         left &= left - 1) {
        struct feed *feed = &scan->feeds[__builtin_ctz(left)];
        TRY(feed->table->add(feed->state, event, &feed->sink));
    }
    return NULL;
}

pk_error *scan_finish(struct scan *scan);
/* NULL if no tap is on that table. */
const struct feed *scan_feed(const struct scan *scan, const struct table *table);
