/* A radix sort, because a large program has a million ranges and few are ever asked for. */
#include "symbols/range_index.h"

#include "base/macros.h"
#include "base/search.h"

enum {
    DIGIT_BITS = 9,
    DIGIT_VALUES = 1 << DIGIT_BITS
};

static void sort_by_digit(const struct indexed_range *from, struct indexed_range *to, size_t count,
                          int shift)
{
    size_t places[DIGIT_VALUES + 1] = {0};
    for (size_t i = 0; i < count; i++)
        places[(from[i].start >> shift) % DIGIT_VALUES + 1]++;
    for (size_t digit = 1; digit < DIGIT_VALUES; digit++)
        places[digit] += places[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[places[(from[i].start >> shift) % DIGIT_VALUES]++] = from[i];
}

static bool sort(range_index *index, uint64_t differing_bits)
{
    struct indexed_range *spare = malloc(index->count * sizeof *spare);
    if (!spare)
        return false;
    for (int shift = 0; shift < 64; shift += DIGIT_BITS) {
        if (!((differing_bits >> shift) % DIGIT_VALUES))
            continue;
        struct indexed_range *sorted = spare;
        sort_by_digit(index->items, sorted, index->count, shift);
        spare = index->items;
        index->items = sorted;
    }
    index->capacity = index->count;
    free(spare);
    return true;
}

bool range_index_seal(range_index *index)
{
    uint64_t differing_bits = 0;
    bool is_sorted = true;
    for (size_t i = 1; i < index->count; i++) {
        differing_bits |= index->items[i].start ^ index->items[0].start;
        is_sorted &= index->items[i - 1].start <= index->items[i].start;
    }
    if (!is_sorted && !sort(index, differing_bits))
        return false;
    uint64_t reach = 0;
    for (size_t i = 0; i < index->count; i++)
        index->items[i].reach = reach = MAX(reach, index->items[i].end);
    return true;
}

const struct indexed_range *range_index_floor(const range_index *index, uint64_t address)
{
    size_t low = COUNT_LEADING(i, index->count, index->items[i].start <= address);
    return low ? &index->items[low - 1] : NULL;
}

const struct indexed_range *range_index_next(const range_index *index,
                                             const struct indexed_range *found, uint64_t address)
{
    while (found != index->items && (--found)->reach > address)
        if (found->end > address)
            return found;
    return NULL;
}

const struct indexed_range *range_index_find(const range_index *index, uint64_t address)
{
    const struct indexed_range *floor = range_index_floor(index, address);
    return floor ? range_index_next(index, floor + 1, address) : NULL;
}
