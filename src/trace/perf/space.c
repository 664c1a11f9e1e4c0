/* The kernel reports no unmapping, so a region stays until another takes its place. */
#include "trace/perf/space.h"

#include "base/search.h"

#include <string.h>

static size_t first_ending_after(const perf_space *space, uint64_t address)
{
    return COUNT_LEADING(i, space->count, space->items[i].end <= address);
}

struct perf_region *perf_space_find(const perf_space *space, uint64_t address)
{
    size_t at = first_ending_after(space, address);
    return at < space->count && space->items[at].start <= address ? &space->items[at] : NULL;
}

pk_error *perf_space_map(perf_space *space, struct perf_region region)
{
    if (region.start >= region.end)
        return NULL;
    TRY_ALLOC(ARRAY_RESERVE(space, space->count + 2));
    struct perf_region *items = space->items, pieces[3];
    size_t first = first_ending_after(space, region.start), past = first, count = 0;
    while (past < space->count && items[past].start < region.end)
        past++;
    if (first < past && items[first].start < region.start) {
        pieces[count] = items[first];
        pieces[count++].end = region.start;
    }
    if (region.image)
        pieces[count++] = region;
    if (first < past && items[past - 1].end > region.end) {
        pieces[count] = items[past - 1];
        pieces[count++].start = region.end;
    }
    memmove(items + first + count, items + past, (space->count - past) * sizeof *items);
    memcpy(items + first, pieces, count * sizeof *items);
    space->count += first + count - past;
    return NULL;
}

pk_error *perf_space_copy(perf_space *to, const perf_space *from)
{
    TRY_ALLOC(ARRAY_RESERVE(to, from->count));
    for (to->count = 0; to->count < from->count; to->count++) {
        to->items[to->count] = from->items[to->count];
        /* Code that a process made is a module of that process alone. */
        to->items[to->count].module = NULL;
    }
    return NULL;
}
