/* Start events that wait for their stops, found by activity or by thread, the latest first. */
#pragma once

#include "base/error.h"
#include "schema/event.h"

/* The starts and stops that go together. */
struct region_kind {
    const char *name;
    uint64_t unstopped;
    uint64_t unstarted;
};

enum region_index {
    BY_THREAD,
    BY_ACTIVITY,
    REGION_INDEXES
};

struct open_region {
    struct {
        struct open_region *next;
        struct open_region **link; /* what points to it; NULL if it is not in this index */
    } chains[REGION_INDEXES];
    struct region_kind *kind;
    struct subject *subject; /* NULL unless it comes from Windows */
    struct event start;      /* a copy, whose names the caller makes last */
    struct pikes_guid activities[2];
    uint8_t payload[];
};

/* Zeroed, it is ready to use. */
struct open_regions {
    struct open_region **buckets;
};

/* Counts what is still open as unstopped, and frees it. */
void open_regions_clear(struct open_regions *open);

pk_error *open_regions_add(struct open_regions *open, struct region_kind *kind,
                           const struct event *start, struct open_region **out);
/* The latest of that kind with the stop's thread or activity, or NULL. Of an activity's, it prefers
 * the stop's own thread. */
struct open_region *open_regions_find(const struct open_regions *open, enum region_index index,
                                      const struct region_kind *kind, const struct event *stop);
void open_region_destroy(struct open_region *region);
