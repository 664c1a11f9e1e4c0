/*
 * A region's total is the kernel's own. Its pages only say how that is shared out, because they
 * also have the kernel's page of zeros, and were read a moment later.
 */
#include "sources/memory/tables/regions.h"

#include "base/macros.h"
#include "base/search.h"

#include <string.h>

#define LARGEST_RANGE (UINT64_C(1) << 48)

struct range range_of(uint64_t address, uint64_t size)
{
    return (struct range){address, address + MIN(MIN(size, LARGEST_RANGE), ~address)};
}

void region_list_deinit(struct region_list *list)
{
    for (size_t i = 0; i < list->all.count; i++)
        ARRAY_DEINIT(&list->all.items[i].runs);
    ARRAY_DEINIT(&list->all);
    list->latest = 0;
}

pk_error *region_list_copy(struct region_list *to, const struct region_list *from)
{
    region_list_deinit(to);
    for (size_t i = 0; i < from->all.count; i++) {
        const struct region *region = &from->all.items[i];
        TRY_ALLOC(ARRAY_PUSH(&to->all, (struct region){region->range, region->resident}));
        for (size_t run = 0; run < region->runs.count; run++)
            TRY_ALLOC(ARRAY_PUSH(&to->all.items[i].runs, region->runs.items[run]));
    }
    return NULL;
}

pk_error *region_list_set(struct region_list *list, const struct pk_memory_region *fields,
                          const char *path)
{
    TRY_ALLOC(ARRAY_RESERVE(&list->all, list->all.count + 1));
    struct region *all = list->all.items;
    size_t at = COUNT_LEADING(i, list->all.count, all[i].range.start < fields->address);
    bool was_there = at < list->all.count && all[at].range.start == fields->address;
    bool is_there = fields->kind != PK_MEMORY_GONE && fields->kind < PK_MEMORY_KINDS;
    if (was_there)
        ARRAY_DEINIT(&all[at].runs);
    if (was_there != is_there) {
        memmove(all + at + is_there, all + at + was_there,
                (list->all.count - at - was_there) * sizeof *all);
        list->all.count = list->all.count + is_there - was_there;
    }
    list->latest = is_there ? at + 1 : 0;
    struct range range = range_of(fields->address, fields->size);
    if (is_there)
        all[at] = (struct region){.range = range,
                                  .resident = MIN(fields->resident, range.end - range.start),
                                  .kind = fields->kind,
                                  .path = path};
    return NULL;
}

static bool add_run(struct region *region, struct range range)
{
    struct resident_run *last =
        region->runs.count ? &region->runs.items[region->runs.count - 1] : NULL;
    range.start = MAX(range.start, last ? last->range.end : region->range.start);
    range.end = MIN(range.end, region->range.end);
    if (range.start >= range.end)
        return true;
    if (last && last->range.end == range.start) {
        last->range.end = range.end;
        return true;
    }
    uint64_t before = last ? last->before + (last->range.end - last->range.start) : 0;
    return ARRAY_PUSH(&region->runs, (struct resident_run){range, before});
}

pk_error *region_list_add_pages(struct region_list *list, const struct pk_memory_pages *pages)
{
    struct range whole = range_of(pages->address, pages->size);
    uint64_t part = (whole.end - whole.start) / 64;
    for (uint64_t bits = pages->bits; list->latest && bits;) {
        /* Adding the lowest bit carries through its run. */
        uint64_t carried = bits + (bits & -bits);
        unsigned first = (unsigned)__builtin_ctzll(bits);
        unsigned end = carried ? (unsigned)__builtin_ctzll(carried) : 64;
        TRY_ALLOC(add_run(&list->all.items[list->latest - 1],
                          (struct range){whole.start + first * part, whole.start + end * part}));
        bits &= carried;
    }
    return NULL;
}

size_t region_list_search(const struct region_list *list, uint64_t address)
{
    return COUNT_LEADING(i, list->all.count, list->all.items[i].range.end <= address);
}

static uint64_t weight_below(const struct region *region, uint64_t address)
{
    const struct resident_run *runs = region->runs.items;
    if (!region->runs.count)
        return MIN(MAX(address, region->range.start), region->range.end) - region->range.start;
    size_t count = COUNT_LEADING(i, region->runs.count, runs[i].range.start < address);
    if (!count)
        return 0;
    const struct resident_run *run = &runs[count - 1];
    return run->before + (MIN(address, run->range.end) - run->range.start);
}

uint64_t region_resident(const struct region *region, struct range range)
{
    uint64_t whole = weight_below(region, region->range.end);
    uint64_t below = weight_below(region, range.start), up_to = weight_below(region, range.end);
    if (!whole || whole == region->resident)
        return up_to - below;
    /* Both ends are rounded alike, so that the shares of a region add up to it. */
    return (uint64_t)((unsigned __int128)up_to * region->resident / whole -
                      (unsigned __int128)below * region->resident / whole);
}

uint64_t region_list_resident(const struct region_list *list, struct range range)
{
    uint64_t sum = 0;
    for (size_t i = region_list_search(list, range.start);
         i < list->all.count && list->all.items[i].range.start < range.end; i++)
        sum += region_resident(&list->all.items[i], range);
    return sum;
}
