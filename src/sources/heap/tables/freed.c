/* Gathers freed ranges, and merges them each time that their number has doubled. */
#include "sources/heap/tables/freed.h"

#include "base/macros.h"

enum {
    LEAST_MERGED = 1 << 14
};

static int compare_starts(const void *first, const void *second)
{
    const struct range *a = first, *b = second;
    return COMPARE(a->start, b->start);
}

static void merge(struct freed_memory *freed)
{
    struct range *items = freed->ranges.items;
    ARRAY_SORT(&freed->ranges, compare_starts);
    size_t count = 0;
    for (size_t i = 0; i < freed->ranges.count; i++) {
        if (count && items[i].start <= items[count - 1].end)
            items[count - 1].end = MAX(items[count - 1].end, items[i].end);
        else
            items[count++] = items[i];
    }
    freed->sorted = freed->ranges.count = count;
}

bool freed_add(struct freed_memory *freed, struct range range)
{
    struct range *recent = &freed->recent[range.start / 16 % COUNT_OF(freed->recent)];
    if (recent->start == range.start && recent->end >= range.end)
        return true;
    *recent = range;
    if (freed->ranges.count > 2 * freed->sorted + LEAST_MERGED)
        merge(freed);
    return ARRAY_PUSH(&freed->ranges, range);
}

bool freed_remove_from(struct freed_memory *freed, range_set *set)
{
    merge(freed);
    range_set left = {0};
    left.capacity = set->count + freed->ranges.count + 1;
    if (!(left.items = calloc(left.capacity, sizeof *left.items)))
        return false;
    const struct range *holes = freed->ranges.items;
    for (size_t i = 0; i < set->count; i++) {
        struct range range = set->items[i];
        for (size_t k = ranges_search(&freed->ranges, range.start);
             k < freed->ranges.count && holes[k].start < range.end; k++) {
            if (holes[k].start > range.start)
                left.items[left.count++] = (struct range){range.start, holes[k].start};
            range.start = holes[k].end;
        }
        if (range.start < range.end)
            left.items[left.count++] = range;
    }
    ranges_deinit(set);
    *set = left;
    return true;
}
