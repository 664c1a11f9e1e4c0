/* The sightings of an address that are nearest in time, before and after, decide what was there. */
#include "trace/etl/timeline.h"

#include "base/macros.h"
#include "base/search.h"

enum {
    MOST_CONSIDERED = 4096 /* for one address */
};

void timeline_deinit(struct timeline *timeline)
{
    ARRAY_DEINIT(&timeline->sightings);
    free(timeline->reach);
}

static int compare_places(const void *a, const void *b)
{
    const struct sighting *left = a, *right = b;
    return left->pid != right->pid ? COMPARE(left->pid, right->pid)
                                   : COMPARE(left->start, right->start);
}

bool timeline_index(struct timeline *timeline)
{
    ARRAY_SORT(&timeline->sightings, compare_places);
    const struct sighting *items = timeline->sightings.items;
    uint32_t *reach = timeline->reach = calloc(timeline->sightings.count + 1, sizeof *reach);
    for (size_t i = 0; reach && i < timeline->sightings.count; i++) {
        reach[i] = items[i].size;
        uint64_t gap = i ? items[i].start - items[i - 1].start : 0;
        if (i && items[i].pid == items[i - 1].pid && gap < reach[i - 1])
            reach[i] = MAX(reach[i], reach[i - 1] - (uint32_t)gap);
    }
    return reach;
}

/* How many sort at or before the address. */
static size_t count_before(const struct timeline *timeline, uint32_t pid, uint64_t address)
{
    const struct sighting key = {address, .pid = pid};
    return COUNT_LEADING(i, timeline->reach ? timeline->sightings.count : 0,
                         compare_places(&timeline->sightings.items[i], &key) <= 0);
}

bool timeline_has_any(const struct timeline *timeline, uint32_t pid, uint64_t start, uint64_t end)
{
    return count_before(timeline, pid, end - 1) > count_before(timeline, pid, start);
}

/* Within one tick, an unloading makes room for a loading. */
static bool is_later(const struct sighting *a, const struct sighting *b)
{
    return a->time != b->time ? a->time > b->time : a->kind < b->kind;
}

const struct sighting *timeline_find(const struct timeline *timeline, uint32_t pid,
                                     uint64_t address, int64_t time, struct period *period)
{
    const struct sighting *before = NULL, *after = NULL;
    size_t end = count_before(timeline, pid, address);
    for (size_t i = end; i-- && end - i <= MOST_CONSIDERED;) {
        const struct sighting *item = &timeline->sightings.items[i];
        if (item->pid != pid || address - item->start >= timeline->reach[i])
            break;
        if (address - item->start >= item->size || item->time < period->from ||
            item->time >= period->to)
            continue;
        if (item->time <= time && (!before || is_later(item, before)))
            before = item;
        if (item->time > time && (!after || is_later(after, item)))
            after = item;
    }
    *period =
        (struct period){before ? before->time : period->from, after ? after->time : period->to};
    if (before && before->kind != SIGHTING_UNLOAD)
        return before;
    return after && after->kind != SIGHTING_LOAD ? after : NULL;
}
