/* Sorts and joins intervals, and searches them. */
#include "query/table/inside.h"

#include "base/macros.h"
#include "base/search.h"

void inside_deinit(struct inside *inside)
{
    ARRAY_DEINIT(&inside->intervals);
}

static struct thread_interval interval_of(const struct inside *inside, const union cell *row)
{
    uint32_t tid = inside->is_per_process ? 0 : (uint32_t)row[ROW_TID].bits;
    return (struct thread_interval){row[ROW_PID].bits << 32 | tid, row[ROW_TIME].number};
}

bool inside_add(struct inside *inside, const union cell *region)
{
    struct thread_interval interval = interval_of(inside, region);
    if (__builtin_add_overflow(interval.start, region[ROW_DURATION].number, &interval.end))
        interval.end = INT64_MAX;
    inside->region_count++;
    return ARRAY_PUSH(&inside->intervals, interval);
}

static int compare_intervals(const void *left, const void *right)
{
    const struct thread_interval *a = left, *b = right;
    return a->thread != b->thread ? COMPARE(a->thread, b->thread) : COMPARE(a->start, b->start);
}

void inside_finish(struct inside *inside)
{
    ARRAY_SORT(&inside->intervals, compare_intervals);
    struct thread_interval *all = inside->intervals.items;
    size_t kept = 0;
    for (size_t i = 0; i < inside->intervals.count; i++) {
        if (kept && all[kept - 1].thread == all[i].thread && all[i].start <= all[kept - 1].end)
            all[kept - 1].end = MAX(all[kept - 1].end, all[i].end);
        else
            all[kept++] = all[i];
    }
    inside->intervals.count = kept;
}

bool inside_holds(const struct inside *inside, const union cell *row)
{
    const struct thread_interval *all = inside->intervals.items, point = interval_of(inside, row);
    size_t low = COUNT_LEADING(i, inside->intervals.count, compare_intervals(&all[i], &point) <= 0);
    return low && all[low - 1].thread == point.thread && point.start <= all[low - 1].end;
}

bool inside_holds_cause(const struct inside *inside, const struct row_cause *cause)
{
    for (; cause; cause = cause->earlier) {
        const union cell row[ROW_OWN] = {[ROW_TIME].number = cause->time,
                                         [ROW_PID].number = cause->pid,
                                         [ROW_TID].number = cause->tid};
        if (inside_holds(inside, row))
            return true;
    }
    return false;
}
