/*
 * Finds sites with equal counts. A site's signature is the sum of its counts, each times a random
 * number of its object, so signatures add as counts do.
 */
#include "sources/refs/tables/equal_counts.h"

#include <math.h>
#include <xxhash.h>

enum {
    SITE_LEVELS = 2,
    EVIDENCE_UNIT = 1000,
    LEAST_SUM_CALLS = 3,
    SITE_LIMIT = 1000 /* on a side: the search takes the square of it */
};

static const float full_evidence = 4.0F, rival_weight = 0.2F;
/* By the side of the whole: two AddRef sites share a Release less often than the reverse. */
static const float sum_weights[2] = {0.6F, 0.3F};

struct counted_site {
    uint64_t path;
    uint64_t signature;
    uint64_t calls;
    uint64_t parent; /* the path of its innermost frame alone, if this is a longer one */
    uint32_t rivals; /* on its side, with its signature and at other sites */
    bool has_equal;
};

void equal_counts_deinit(struct equal_counts *equals)
{
    ARRAY_DEINIT(&equals->sites[SIDE_ADDS]);
    ARRAY_DEINIT(&equals->sites[SIDE_RELEASES]);
    pair_map_deinit(&equals->index);
    pair_map_deinit(&equals->links);
}

static pk_error *add_net_site(struct equal_counts *equals, enum side side,
                              const struct net_site *netted, uint64_t weight)
{
    for (size_t level = 0; level < SITE_LEVELS; level++) {
        uint64_t path = netted->call->path[level];
        size_t found = pair_map_get(&equals->index, path, side);
        if (!found && equals->sites[side].count == SITE_LIMIT)
            break;
        if (!found) {
            TRY_ALLOC(ARRAY_PUSH(
                &equals->sites[side],
                (struct counted_site){path, .parent = level ? netted->call->path[0] : 0}));
            TRY_ALLOC(pair_map_put(&equals->index, path, side, found = equals->sites[side].count));
        }
        equals->sites[side].items[found - 1].signature += weight * netted->count;
        equals->sites[side].items[found - 1].calls += netted->count;
    }
    return NULL;
}

pk_error *equal_counts_add(struct equal_counts *equals, const struct net_calls *net)
{
    uint64_t weight = XXH3_64bits(&equals->object_count, sizeof equals->object_count) | 1;
    equals->object_count++;
    for (enum side side = SIDE_ADDS; side <= SIDE_RELEASES; side++) {
        for (size_t i = 0; i < net->sides[side].count; i++)
            TRY(add_net_site(equals, side, &net->sides[side].items[i], weight));
    }
    return NULL;
}

/* A site with one caller is there twice, and the longer path adds nothing. */
static void drop_repeats(struct equal_counts *equals, enum side side)
{
    struct counted_site *sites = equals->sites[side].items;
    for (size_t i = 0; i < equals->sites[side].count; i++) {
        size_t parent = pair_map_get(&equals->index, sites[i].parent, side);
        if (parent && sites[parent - 1].signature == sites[i].signature)
            sites[i].calls = 0;
    }
    for (size_t i = 0; i < equals->sites[side].count; i++) {
        for (size_t j = 0; j < equals->sites[side].count; j++)
            sites[i].rivals += j != i && sites[j].calls && sites[j].signature == sites[i].signature;
    }
}

/* Few calls, and many sites with the same counts, leave more to chance. */
static pk_error *link_sites(struct equal_counts *equals, const struct counted_site *add,
                            const struct counted_site *release, float weight)
{
    float calls = (float)MAX(add->calls, release->calls);
    float evidence = weight * full_evidence * calls / (calls + 1) /
                     (1 + rival_weight * (float)MIN(add->rivals, release->rivals));
    uint64_t value = (uint64_t)(evidence * EVIDENCE_UNIT);
    if (value > pair_map_get(&equals->links, add->path, release->path))
        TRY_ALLOC(pair_map_put(&equals->links, add->path, release->path, value));
    return NULL;
}

static pk_error *link_equals(struct equal_counts *equals, struct counted_site *add)
{
    for (size_t i = 0; add->calls && i < equals->sites[SIDE_RELEASES].count; i++) {
        struct counted_site *release = &equals->sites[SIDE_RELEASES].items[i];
        if (release->calls && release->signature == add->signature) {
            add->has_equal = release->has_equal = true;
            TRY(link_sites(equals, add, release, 1));
        }
    }
    return NULL;
}

/* Links each site of one side that has no equal with two of the other side that add up to it. */
static pk_error *link_sums(struct equal_counts *equals, enum side side)
{
    CLEANUP(pair_map_deinit) struct pair_map by_signature = {0};
    const struct counted_site *parts = equals->sites[!side].items;
    for (size_t i = equals->sites[!side].count; i--;) {
        if (parts[i].calls)
            TRY_ALLOC(pair_map_put(&by_signature, parts[i].signature, 0, i + 1));
    }
    for (size_t i = 0; i < equals->sites[side].count; i++) {
        const struct counted_site *whole = &equals->sites[side].items[i];
        if (whole->has_equal || whole->calls < LEAST_SUM_CALLS)
            continue;
        for (size_t j = 0; j < equals->sites[!side].count; j++) {
            size_t rest = pair_map_get(&by_signature, whole->signature - parts[j].signature, 0);
            if (!parts[j].calls || !rest || rest == j + 1)
                continue;
            TRY(side == SIDE_ADDS ? link_sites(equals, whole, &parts[j], sum_weights[side])
                                  : link_sites(equals, &parts[j], whole, sum_weights[side]));
        }
    }
    return NULL;
}

pk_error *equal_counts_find(struct equal_counts *equals)
{
    drop_repeats(equals, SIDE_ADDS);
    drop_repeats(equals, SIDE_RELEASES);
    for (size_t i = 0; i < equals->sites[SIDE_ADDS].count; i++)
        TRY(link_equals(equals, &equals->sites[SIDE_ADDS].items[i]));
    TRY(link_sums(equals, SIDE_ADDS));
    return link_sums(equals, SIDE_RELEASES);
}

float equal_counts_evidence(const struct equal_counts *equals, const struct call *add,
                            const struct call *release)
{
    uint64_t best = 0;
    for (size_t i = 0; i < SITE_LEVELS; i++) {
        for (size_t j = 0; j < SITE_LEVELS; j++) {
            uint64_t value = pair_map_get(&equals->links, add->path[i], release->path[j]);
            best = MAX(best, value);
        }
    }
    return (float)best / EVIDENCE_UNIT;
}
