/* Counts values in an array, which is sorted and merged whenever it fills. */
#include "query/table/distribution.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

struct bin {
    double value;
    uint64_t count : 48;
    int64_t excess : 16;
};

struct distribution {
    size_t count;
    size_t sorted; /* how many bins at the start are distinct and in order */
    size_t capacity;
    bool is_rounded;
    struct bin bins[];
};

void distribution_destroy(struct distribution *distribution)
{
    free(distribution);
}

/* To 8 bits of fraction. It keeps the order of values. */
static double round_value(double value)
{
    const uint64_t unit = UINT64_C(1) << 44;
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    bits = (bits + unit / 2) & -unit;
    memcpy(&value, &bits, sizeof bits);
    return value;
}

static void round_bin(struct bin *bin)
{
    bin->value = round_value(bin->value);
    bin->excess = (int16_t)split_real(bin->value).excess;
}

static int compare_bins(const void *a, const void *b)
{
    const struct bin *left = a, *right = b;
    if (left->value != right->value)
        return left->value < right->value ? -1 : 1;
    return (int)left->excess - (int)right->excess;
}

static void join_equal_bins(struct distribution *all)
{
    size_t kept = 0;
    for (size_t i = 0; i < all->count; i++) {
        struct bin bin = all->bins[i];
        if (all->is_rounded)
            round_bin(&bin);
        if (kept && compare_bins(&all->bins[kept - 1], &bin) == 0)
            all->bins[kept - 1].count += bin.count;
        else
            all->bins[kept++] = bin;
    }
    all->count = all->sorted = kept;
}

static void tidy(struct distribution *all)
{
    if (all->sorted == all->count)
        return;
    qsort(all->bins, all->count, sizeof *all->bins, compare_bins);
    join_equal_bins(all);
    if (all->count > DISTRIBUTION_EXACT && !all->is_rounded) {
        all->is_rounded = true;
        join_equal_bins(all);
    }
}

static bool make_room(struct distribution **address)
{
    struct distribution *all = *address;
    if (all) {
        tidy(all);
        if (all->count <= all->capacity / 2)
            return true;
    }
    size_t capacity = all ? 2 * all->capacity : 2;
    if (!(all = realloc(all, sizeof *all + capacity * sizeof *all->bins)))
        return false;
    if (!*address)
        *all = (struct distribution){0};
    all->capacity = capacity;
    *address = all;
    return true;
}

static bool add_bin(struct distribution **address, struct bin bin)
{
    if ((!*address || (*address)->count == (*address)->capacity) && !make_room(address))
        return false;
    struct distribution *all = *address;
    if (all->is_rounded) {
        round_bin(&bin);
        struct bin *same = bsearch(&bin, all->bins, all->sorted, sizeof bin, compare_bins);
        if (same) {
            same->count += bin.count;
            return true;
        }
    }
    all->bins[all->count++] = bin;
    return true;
}

bool distribution_add(struct distribution **distribution, struct split_number value)
{
    return add_bin(
        distribution,
        (struct bin){.value = value.nearest, .count = 1, .excess = (int16_t)value.excess});
}

bool distribution_merge(struct distribution **into, const struct distribution *from)
{
    for (size_t i = 0; from && i < from->count; i++) {
        if (!add_bin(into, from->bins[i]))
            return false;
    }
    return true;
}

struct split_number distribution_percentile(struct distribution *all, double percent)
{
    if (!all)
        return (struct split_number){.nearest = NAN};
    tidy(all);
    uint64_t total = 0;
    for (size_t i = 0; i < all->count; i++)
        total += all->bins[i].count;
    /* The margin keeps 99.9% of 1,000 at 999. */
    double rank = ceil(percent * (double)total / 100 - 1e-6);
    size_t at = 0;
    for (uint64_t passed = all->bins[0].count; (double)passed < rank && at + 1 < all->count;)
        passed += all->bins[++at].count;
    return (struct split_number){.nearest = all->bins[at].value, .excess = all->bins[at].excess};
}
