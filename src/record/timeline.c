/* Takes the points, and finds the line that a tick lies on. */
#include "record/timeline.h"

#include "base/file.h"
#include "base/search.h"
#include "base/timestamp.h"

#include <stdlib.h>

enum {
    /* Reading both clocks is exact to tens of nanoseconds, so these give slopes to a few in 10^5.
     */
    CALIBRATION_NS = 1 * NS_PER_MS,
    POINT_INTERVAL_NS = 10 * NS_PER_MS,
    READINGS = 4,
    STRAIGHT_NS = 1000,
};

/* No tick is converted to a time further than this from the points: about 70 years. */
#define FURTHEST_TICKS (UINT64_C(1) << 61)

enum pk_clock timeline_best_clock(void)
{
    const char *chosen = getenv("PIKES_CLOCK");
    if (chosen && strcmp(chosen, "monotonic") == 0)
        return PK_CLOCK_MONOTONIC;
    AUTO_BUFFER struct buffer source = {0};
    error_destroy(file_read("/sys/devices/system/clocksource/clocksource0/current_clocksource",
                            1024, &source));
    bool trusted = strcmp(buffer_string(&source), PK_COUNTER_SOURCE "\n") == 0;
    return trusted ? PK_CLOCK_COUNTER : PK_CLOCK_MONOTONIC;
}

static uint64_t read_ticks(const struct timeline *timeline)
{
    pk_counter_fence();
    uint64_t ticks = pk_clock_read(timeline->clock);
    pk_counter_fence();
    return ticks;
}

/* The reading that was least disturbed, of a few. */
static struct time_point read_point(const struct timeline *timeline, clockid_t clock)
{
    struct time_point best = {0};
    uint64_t narrowest = UINT64_MAX;
    for (int i = 0; i < READINGS; i++) {
        uint64_t before = read_ticks(timeline);
        int64_t time = clock_now(clock);
        uint64_t width = read_ticks(timeline) - before;
        if (width <= narrowest)
            best = (struct time_point){before + width / 2, time};
        narrowest = MIN(narrowest, width);
    }
    return best;
}

static uint64_t slope_between(struct time_point a, struct time_point b)
{
    return (uint64_t)(((unsigned __int128)(b.time - a.time) << SLOPE_BITS) /
                      MAX(b.ticks - a.ticks, 1));
}

/* Halves the older half. Only overwrite mode and very long scopes still look there. */
static void thin(struct timeline *timeline)
{
    struct time_point *points = timeline->points;
    size_t pinned = timeline->pinned,
           first = pinned && pinned <= TIMELINE_POINTS / 2 ? pinned - 1 : 0;
    size_t kept = first, pairs = (TIMELINE_POINTS - first) / 4;
    for (size_t i = first; i < TIMELINE_POINTS; i += i < first + 2 * pairs ? 2 : 1) {
        points[kept++] = points[i];
        timeline->pinned = i < pinned ? kept : timeline->pinned;
    }
    timeline->count = kept;
    for (size_t i = first; i < first + pairs; i++)
        points[i].slope = slope_between(points[i], points[i + 1]);
}

/* `slope` is that of the line that leads to it. */
static void add_point(struct timeline *timeline, struct time_point point, uint64_t slope)
{
    if (timeline->count == TIMELINE_POINTS)
        thin(timeline);
    if (timeline->count)
        timeline->points[timeline->count - 1].slope = slope;
    timeline->points[timeline->count++] = point;
}

static struct time_point read_trace_point(const struct timeline *timeline)
{
    struct time_point point = read_point(timeline, CLOCK_BOOTTIME);
    point.time += timeline->boot_time;
    return point;
}

void timeline_init(struct timeline *timeline, enum pk_clock clock)
{
    timeline->clock = clock;
    struct time_point first = read_point(timeline, CLOCK_MONOTONIC);
    nanosleep(&(struct timespec){0, CALIBRATION_NS}, NULL);
    timeline->last_steady = read_point(timeline, CLOCK_MONOTONIC);
    timeline->slope = MAX(slope_between(first, timeline->last_steady), 1);

    struct time_point boot = read_point(timeline, CLOCK_BOOTTIME);
    struct time_point wall = read_point(timeline, CLOCK_REALTIME);
    timeline->boot_time =
        wall.time - boot.time - timeline_scale(wall.ticks - boot.ticks, timeline->slope);
    timeline->count = timeline->pinned = timeline->line_ticks = 0;
    add_point(timeline, read_trace_point(timeline), 0);
    timeline->settled = timeline->points[0].ticks;
}

static void take_point(struct timeline *timeline)
{
    struct time_point point = read_trace_point(timeline);
    struct time_point settled = {timeline->settled, timeline_convert(timeline, timeline->settled)};
    if (settled.ticks > timeline->points[timeline->count - 1].ticks)
        add_point(timeline, settled, timeline->slope);
    /* Where the last slope ran ahead of the clock, time slows down until the clock catches up. */
    int64_t slowest = timeline_scale(point.ticks - settled.ticks, timeline->slope / 2);
    point.time = MAX(point.time, settled.time + slowest);
    add_point(timeline, point, slope_between(settled, point));

    /* From the clock that leaves out suspension, which would make the slope far too steep. */
    struct time_point steady = read_point(timeline, CLOCK_MONOTONIC);
    timeline->slope = MAX(slope_between(timeline->last_steady, steady), 1);
    timeline->last_steady = steady;
}

uint64_t timeline_advance(struct timeline *timeline)
{
    uint64_t now = read_ticks(timeline);
    uint64_t interval = timeline_ticks_in(timeline, POINT_INTERVAL_NS);
    if (now + interval < timeline->settled) {
        /* The counter started again, as some do after suspension. */
        timeline->count = timeline->pinned = 0;
        add_point(timeline, read_trace_point(timeline), 0);
        timeline->last_steady = read_point(timeline, CLOCK_MONOTONIC);
        timeline->settled = 0;
    } else if (now > timeline->settled && now > timeline->last_steady.ticks + interval) {
        take_point(timeline);
    }
    timeline->line_ticks = 0;
    now = read_ticks(timeline);
    timeline->settled = MAX(timeline->settled, now);
    return now;
}

static bool is_on_line(struct time_point from, struct time_point to, struct time_point point)
{
    int64_t time = from.time + timeline_scale(point.ticks - from.ticks, slope_between(from, to));
    return llabs(time - point.time) <= STRAIGHT_NS;
}

/* Of the points since the last pin, it keeps only the bends, so that thousands of pins fit. */
void timeline_pin(struct timeline *timeline)
{
    /* The last point must be no earlier than the last event. */
    nanosleep(&(struct timespec){0, POINT_INTERVAL_NS + CALIBRATION_NS}, NULL);
    timeline_advance(timeline);
    struct time_point *points = timeline->points;
    size_t kept = MAX(timeline->pinned, 1), count = timeline->count;
    for (size_t i = kept, start = kept - 1; i < count; i++) {
        struct time_point *last = &points[kept - 1];
        if (i + 1 < count && is_on_line(*last, points[i + 1], points[i]) &&
            is_on_line(*last, points[i + 1], points[(start + i + 1) / 2]))
            continue;
        if (i > start + 1)
            last->slope = slope_between(*last, points[i]);
        points[kept++] = points[i];
        start = i;
    }
    timeline->count = timeline->pinned = kept;
}

struct clock_point timeline_now(const struct timeline *timeline)
{
    return (struct clock_point){clock_now(CLOCK_BOOTTIME) + timeline->boot_time,
                                clock_now(CLOCK_MONOTONIC), clock_now(CLOCK_REALTIME)};
}

uint64_t timeline_ticks_in(const struct timeline *timeline, int64_t nanoseconds)
{
    return (uint64_t)(((unsigned __int128)nanoseconds << SLOPE_BITS) / timeline->slope);
}

int64_t timeline_convert_far(struct timeline *timeline, uint64_t ticks)
{
    const struct time_point *points = timeline->points;
    if (ticks < points[0].ticks)
        return points[0].time -
               timeline_scale(MIN(points[0].ticks - ticks, FURTHEST_TICKS), timeline->slope);
    size_t low = COUNT_LEADING(i, timeline->count, points[i].ticks <= ticks) - 1;
    bool is_last = low + 1 == timeline->count;
    timeline->line_start = points[low];
    timeline->line_ticks = is_last ? FURTHEST_TICKS : points[low + 1].ticks - points[low].ticks;
    timeline->line_slope = is_last ? timeline->slope : points[low].slope;
    uint64_t along = MIN(ticks - points[low].ticks, FURTHEST_TICKS);
    return points[low].time + timeline_scale(along, timeline->line_slope);
}
