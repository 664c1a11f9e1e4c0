/* A balanced tree, since a program that leaks mappings may have millions. */
#include "sources/memory/tables/mapping_set.h"

#include "base/macros.h"

#include <search.h>

/* Ranges that overlap are equal. */
static int compare(const void *left, const void *right)
{
    const struct range *a = left, *b = right;
    return (a->start >= b->end) - (a->end <= b->start);
}

void mapping_set_deinit(struct mapping_set *set)
{
    tdestroy(set->tree, free);
    set->tree = NULL;
    ARRAY_DEINIT(&set->all);
    for (size_t part = 0; part < MEMORY_PARTS; part++)
        ranges_deinit(&set->by_part[part]);
}

pk_error *mapping_set_add(struct mapping_set *set, const struct mapping *mapping)
{
    TRY_ALLOC(ARRAY_RESERVE(&set->all, set->all.count + 1) &&
              ranges_add(&set->by_part[mapping->part], mapping->range));
    struct mapping *copy = malloc(sizeof *copy);
    TRY_ALLOC(copy);
    *copy = *mapping;
    if (!tsearch(copy, &set->tree, compare)) {
        free(copy);
        return error_no_memory();
    }
    set->all.items[copy->place = set->all.count++] = copy;
    return NULL;
}

static struct mapping *find_any(const struct mapping_set *set, struct range range)
{
    struct mapping **node = range.start < range.end ? tfind(&range, &set->tree, compare) : NULL;
    return node ? *node : NULL;
}

struct mapping *mapping_set_find(const struct mapping_set *set, uint64_t address)
{
    return find_any(set, (struct range){address, address + 1});
}

static struct mapping *find_lowest(const struct mapping_set *set, struct range range)
{
    struct mapping *lowest = NULL;
    for (struct mapping *found; (found = find_any(set, range)); range.end = found->range.start)
        lowest = found;
    return lowest;
}

static void drop(struct mapping_set *set, struct mapping *mapping)
{
    tdelete(mapping, &set->tree, compare);
    struct mapping *last = set->all.items[--set->all.count];
    set->all.items[last->place = mapping->place] = last;
    free(mapping);
}

/* Shortens the mapping, and returns what it had from the address on. */
static struct mapping split(struct mapping *mapping, uint64_t address)
{
    struct mapping upper = *mapping;
    upper.range.start = mapping->range.end = address;
    return upper;
}

pk_error *mapping_set_remove(struct mapping_set *set, struct range range, int64_t time,
                             pk_error *(*take)(void *context, const struct mapping *piece),
                             void *context)
{
    for (struct mapping *mapping; (mapping = find_lowest(set, range));) {
        uint64_t start = MAX(range.start, mapping->range.start);
        range.start = mapping->range.end;
        if (mapping->time > time)
            continue;
        struct mapping piece = split(mapping, start);
        if (mapping->range.start == start) {
            mapping->range = piece.range; /* by which the tree knows it */
            drop(set, mapping);
        }
        if (piece.range.end > range.end) {
            struct mapping rest = split(&piece, range.end);
            TRY(mapping_set_add(set, &rest));
        }
        TRY_ALLOC(ranges_remove(&set->by_part[piece.part], piece.range));
        TRY(take(context, &piece));
    }
    return NULL;
}
