/* A site's signature is its counts, each times a random number of its account, so signatures add.
 */
#include "sources/refs/tables/twins.h"

#include <math.h>
#include <xxhash.h>

enum {
    TWIN_LEVELS = 2,
    EVIDENCE_UNIT = 1000,
    LEAST_SUM_CALLS = 3,
    SITE_LIMIT = 1000 /* on a side: the search takes the square of it */
};

static const float twin_evidence = 4.0F, rival_weight = 0.2F;
/* By the side of the whole: two AddRef sites share a Release less often than the reverse. */
static const float sum_weights[2] = {0.6F, 0.3F};

struct twin_site {
    uint64_t path;
    uint64_t signature;
    uint64_t calls;
    uint64_t parent; /* the path of its innermost frame alone, if this is a longer one */
    uint32_t rivals; /* on its side, with its signature and at other sites */
    bool has_twin;
};

void twins_deinit(struct twins *twins)
{
    ARRAY_DEINIT(&twins->sites[SIDE_ADDS]);
    ARRAY_DEINIT(&twins->sites[SIDE_RELEASES]);
    pair_map_deinit(&twins->index);
    pair_map_deinit(&twins->links);
}

static pk_error *add_posting(struct twins *twins, enum side side, const struct posting *posting,
                             uint64_t weight)
{
    for (size_t level = 0; level < TWIN_LEVELS; level++) {
        uint64_t path = posting->call->path[level];
        size_t found = pair_map_get(&twins->index, path, side);
        if (!found && twins->sites[side].count == SITE_LIMIT)
            break;
        if (!found) {
            TRY_ALLOC(
                ARRAY_PUSH(&twins->sites[side],
                           (struct twin_site){path, .parent = level ? posting->call->path[0] : 0}));
            TRY_ALLOC(pair_map_put(&twins->index, path, side, found = twins->sites[side].count));
        }
        twins->sites[side].items[found - 1].signature += weight * posting->count;
        twins->sites[side].items[found - 1].calls += posting->count;
    }
    return NULL;
}

pk_error *twins_add(struct twins *twins, const struct account *account)
{
    uint64_t weight = XXH3_64bits(&twins->account_count, sizeof twins->account_count) | 1;
    twins->account_count++;
    for (enum side side = SIDE_ADDS; side <= SIDE_RELEASES; side++) {
        for (size_t i = 0; i < account->sides[side].count; i++)
            TRY(add_posting(twins, side, &account->sides[side].items[i], weight));
    }
    return NULL;
}

/* A site with one caller is there twice, and the longer path adds nothing. */
static void drop_repeats(struct twins *twins, enum side side)
{
    struct twin_site *sites = twins->sites[side].items;
    for (size_t i = 0; i < twins->sites[side].count; i++) {
        size_t parent = pair_map_get(&twins->index, sites[i].parent, side);
        if (parent && sites[parent - 1].signature == sites[i].signature)
            sites[i].calls = 0;
    }
    for (size_t i = 0; i < twins->sites[side].count; i++) {
        for (size_t j = 0; j < twins->sites[side].count; j++)
            sites[i].rivals += j != i && sites[j].calls && sites[j].signature == sites[i].signature;
    }
}

/* Few calls, and many sites with the same counts, leave more to chance. */
static pk_error *link_sites(struct twins *twins, const struct twin_site *add,
                            const struct twin_site *release, float weight)
{
    float calls = (float)MAX(add->calls, release->calls);
    float evidence = weight * twin_evidence * calls / (calls + 1) /
                     (1 + rival_weight * (float)MIN(add->rivals, release->rivals));
    uint64_t value = (uint64_t)(evidence * EVIDENCE_UNIT);
    if (value > pair_map_get(&twins->links, add->path, release->path))
        TRY_ALLOC(pair_map_put(&twins->links, add->path, release->path, value));
    return NULL;
}

static pk_error *link_equals(struct twins *twins, struct twin_site *add)
{
    for (size_t i = 0; add->calls && i < twins->sites[SIDE_RELEASES].count; i++) {
        struct twin_site *release = &twins->sites[SIDE_RELEASES].items[i];
        if (release->calls && release->signature == add->signature) {
            add->has_twin = release->has_twin = true;
            TRY(link_sites(twins, add, release, 1));
        }
    }
    return NULL;
}

/* Links each site of one side that has no twin with two of the other side that add up to it. */
static pk_error *link_sums(struct twins *twins, enum side side)
{
    CLEANUP(pair_map_deinit) struct pair_map by_signature = {0};
    const struct twin_site *parts = twins->sites[!side].items;
    for (size_t i = twins->sites[!side].count; i--;) {
        if (parts[i].calls)
            TRY_ALLOC(pair_map_put(&by_signature, parts[i].signature, 0, i + 1));
    }
    for (size_t i = 0; i < twins->sites[side].count; i++) {
        const struct twin_site *whole = &twins->sites[side].items[i];
        if (whole->has_twin || whole->calls < LEAST_SUM_CALLS)
            continue;
        for (size_t j = 0; j < twins->sites[!side].count; j++) {
            size_t rest = pair_map_get(&by_signature, whole->signature - parts[j].signature, 0);
            if (!parts[j].calls || !rest || rest == j + 1)
                continue;
            TRY(side == SIDE_ADDS ? link_sites(twins, whole, &parts[j], sum_weights[side])
                                  : link_sites(twins, &parts[j], whole, sum_weights[side]));
        }
    }
    return NULL;
}

pk_error *twins_find(struct twins *twins)
{
    drop_repeats(twins, SIDE_ADDS);
    drop_repeats(twins, SIDE_RELEASES);
    for (size_t i = 0; i < twins->sites[SIDE_ADDS].count; i++)
        TRY(link_equals(twins, &twins->sites[SIDE_ADDS].items[i]));
    TRY(link_sums(twins, SIDE_ADDS));
    return link_sums(twins, SIDE_RELEASES);
}

float twins_evidence(const struct twins *twins, const struct call *add, const struct call *release)
{
    uint64_t best = 0;
    for (size_t i = 0; i < TWIN_LEVELS; i++) {
        for (size_t j = 0; j < TWIN_LEVELS; j++) {
            uint64_t value = pair_map_get(&twins->links, add->path[i], release->path[j]);
            best = MAX(best, value);
        }
    }
    return (float)best / EVIDENCE_UNIT;
}
