/*
 * Converts writers' ticks to trace time: nanoseconds since 1970 on a clock that is never stepped.
 * It draws straight lines between moments at which it read both, and a later tick never gets an
 * earlier time.
 */
#pragma once

#include "base/macros.h"
#include "trace/pikes/writer.h"
#include "wire/clock.h"

enum {
    TIMELINE_POINTS = 8192,
    SLOPE_BITS = 32
};

struct time_point {
    uint64_t ticks;
    int64_t time;
    uint64_t slope; /* of the line to the next point, once there is one */
};

struct timeline {
    enum pk_clock clock;
    int64_t boot_time; /* trace time, less CLOCK_BOOTTIME */
    struct time_point points[TIMELINE_POINTS];
    size_t count;
    size_t pinned; /* thinning spares this many, while they take at most half of the room */
    struct time_point last_steady; /* on CLOCK_MONOTONIC, at the last point */
    uint64_t slope;                /* nanoseconds per tick, beyond the points */
    uint64_t settled;              /* ticks up to here keep the times that they have now */

    /* The line that was last used. */
    struct time_point line_start;
    uint64_t line_ticks;
    uint64_t line_slope;
};

/* The counter where the kernel itself uses it, unless PIKES_CLOCK is "monotonic". */
enum pk_clock timeline_best_clock(void);
void timeline_init(struct timeline *timeline, enum pk_clock clock);

/* Returns the ticks now. Until the next call, only earlier ticks may be converted. */
uint64_t timeline_advance(struct timeline *timeline);
/* Before a snapshot: the ticks so far keep their times, so that the next one agrees with it. */
void timeline_pin(struct timeline *timeline);
struct clock_point timeline_now(const struct timeline *timeline);
uint64_t timeline_ticks_in(const struct timeline *timeline, int64_t nanoseconds);

int64_t timeline_convert_far(struct timeline *timeline, uint64_t ticks);

static inline int64_t timeline_scale(uint64_t ticks, uint64_t slope)
{
    return (int64_t)((unsigned __int128)ticks * slope >> SLOPE_BITS);
}

static inline int64_t timeline_convert(struct timeline *timeline, uint64_t ticks)
{
    uint64_t along = ticks - timeline->line_start.ticks;
    if (UNLIKELY(along >= timeline->line_ticks))
        return timeline_convert_far(timeline, ticks);
    return timeline->line_start.time + timeline_scale(along, timeline->line_slope);
}
