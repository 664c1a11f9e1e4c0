/* What a lane of the timeline draws, summed from the store's columns. */
#pragma once

#include "viewer/store/marks.h"
#include "viewer/store/strip.h"

enum track {
    TRACK_CPU,
    TRACK_MARKED, /* the part of TRACK_CPU in which the chosen function was on the stack */
    TRACK_WAITS,
    TRACK_REGIONS, /* only those that are too short to draw one by one */
    TRACK_EVENTS,
    TRACK_ERRORS,
    TRACK_HEAP,
    TRACK_COUNT
};

struct drawn_region {
    int64_t time;
    int64_t duration;
    const char *name;
};

struct lane {
    int64_t pid;
    int64_t tid;
    bool is_process;
    struct strip_column *strips[TRACK_COUNT];
    ARRAY(struct drawn_region) regions;
};

struct tracks {
    const struct store *store;
    struct window window;
    struct lane **lane_of_owner; /* NULL leaves an owner out */
    struct marks *marks;         /* or NULL */
};

/* Adds each row in the window to its owner's lane. */
pk_error *tracks_fill(const struct tracks *tracks);
/* Whether it is one of a program's own events, which has no other track. */
bool is_plain_event(const struct event_type *type);
