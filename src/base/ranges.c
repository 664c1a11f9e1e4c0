/* Each change replaces the ranges that it meets with at most two. */
#include "base/ranges.h"

#include "base/macros.h"
#include "base/search.h"

#include <string.h>

size_t ranges_search(const range_set *set, uint64_t address)
{
    return COUNT_LEADING(i, set->count, set->items[i].end <= address);
}

bool ranges_hold(const range_set *set, uint64_t address)
{
    size_t at = ranges_search(set, address);
    return at < set->count && set->items[at].start <= address;
}

static bool replace(range_set *set, size_t first, size_t end, const struct range *with,
                    size_t count)
{
    if (!ARRAY_RESERVE(set, set->count + 2))
        return false;
    memmove(&set->items[first + count], &set->items[end], (set->count - end) * sizeof *with);
    memcpy(&set->items[first], with, count * sizeof *with);
    set->count += count - (end - first);
    return true;
}

bool ranges_add(range_set *set, struct range range)
{
    if (range.start >= range.end)
        return true;
    size_t first = range.start ? ranges_search(set, range.start - 1) : 0, end = first;
    for (; end < set->count && set->items[end].start <= range.end; end++) {
        range.start = MIN(range.start, set->items[end].start);
        range.end = MAX(range.end, set->items[end].end);
    }
    return replace(set, first, end, &range, 1);
}

bool ranges_remove(range_set *set, struct range range)
{
    size_t first = ranges_search(set, range.start), end = first, count = 0;
    while (end < set->count && set->items[end].start < range.end)
        end++;
    if (range.start >= range.end || first == end)
        return true;
    struct range kept[2];
    if (set->items[first].start < range.start)
        kept[count++] = (struct range){set->items[first].start, range.start};
    if (set->items[end - 1].end > range.end)
        kept[count++] = (struct range){range.end, set->items[end - 1].end};
    return replace(set, first, end, kept, count);
}

bool ranges_add_all(range_set *set, const range_set *other)
{
    for (size_t i = 0; i < other->count; i++) {
        if (!ranges_add(set, other->items[i]))
            return false;
    }
    return true;
}
