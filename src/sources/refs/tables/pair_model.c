/*
 * Learns which sites go together.
 *
 * Nothing says which Release undid which AddRef, but a balanced object's counts must add up. So
 * each round shares out every object's references by the present beliefs, with its counts as
 * constraints (Sinkhorn's scaling), and the shares are the next beliefs (expectation-maximization).
 * Beliefs are kept for the innermost one to four frames at once: a shared helper is told apart by
 * its callers, and a new path to a known site is still known.
 */
#include "sources/refs/tables/pair_model.h"

#include <math.h>

enum {
    ROUNDS = 10,
    SCALINGS = 16,
    CELL_BUDGET = 50000,
    WELL_SEEN = 6 /* objects */
};

static const float level_weights[CALL_LEVELS] = {0.9F, 0.7F, 0.4F, 0.2F};
static const float unseen_share = 0.03F;   /* what a pair that was never seen counts as */
static const float backwards_cost = 12.0F; /* of a Release that was over before the AddRef */
static const float same_count_gain = 0.7F;
static const float own_reference_gain = 0.5F, maker_gain = 2.0F, handed_to_glib_cost = 4.0F;
static const float half_trust_objects = 2;
static const float odd_scope_cost = 6.0F;

struct site_pair {
    float share;
    float next_share;
    float evidence; /* from `share`, in nats */
    struct example {
        const struct call *call;
        const struct stack *stack;
    } examples[2];
};

struct cell {
    uint32_t pairs[CALL_LEVELS];
    float prior;
    float share;
};

struct training_case {
    size_t rows, columns;
    float weight;
    float *counts;  /* the rows', then the columns' */
    float *factors; /* likewise */
    struct cell *cells;
};

void pair_model_deinit(struct pair_model *model)
{
    pair_map_deinit(&model->index);
    pair_map_deinit(&model->seen);
    pair_map_deinit(&model->partners);
    ARRAY_DEINIT(&model->pairs);
    ARRAY_DEINIT(&model->cases);
    arena_deinit(&model->arena);
}

/* Whoever gave GLib a reference to keep, or to call back with, may have been anywhere. */
static float distance_of(const struct net_site *add, const struct net_site *release)
{
    bool is_local = add->call->caller == release->call->caller &&
                    add->call->function == release->call->function;
    if (release->is_by_container || (release->is_in_callback && !is_local))
        return handed_to_glib_cost;
    /* What a factory returns is its caller's to release. */
    const struct call *maker = add->is_birth && add->call->depth > 1 ? add->call->caller : NULL;
    if (maker && maker->caller == release->call->caller &&
        maker->function == release->call->function && !is_local)
        return calls_distance(add->call, release->call) - maker_gain;
    /* A function that takes several references keeps the first for itself, and hands on the rest.
     */
    return calls_distance(add->call, release->call) -
           (is_local && add->is_opening ? own_reference_gain : 0);
}

static float prior_cost(const struct net_site *add, const struct net_site *release)
{
    bool has_same_count = add->count == release->count && add->count > 1;
    return distance_of(add, release) + (add->start >= release->horizon ? backwards_cost : 0) -
           (has_same_count ? same_count_gain : 0);
}

static float evidence_of(float share, size_t level)
{
    return level_weights[level] * logf(1 + MAX(share, 0) / unseen_share);
}

float pair_model_cost(const struct pair_model *model, const struct net_site *add,
                      const struct net_site *release)
{
    float cost = prior_cost(add, release), objects = (float)model->object_count;
    /* A few objects fit many pairings, and the one that was learnt may be chance. */
    float trust = objects / (objects + half_trust_objects);
    /* A site's references either end in the function that took them or outlive it, seldom both. */
    const struct call *usual = pair_model_partner(model, add->call, SIDE_ADDS).call;
    if (usual &&
        calls_share_function(add->call, usual) != calls_share_function(add->call, release->call))
        cost += trust * odd_scope_cost;
    for (size_t level = 0; level < CALL_LEVELS; level++) {
        size_t found =
            pair_map_get(&model->index, add->call->path[level], release->call->path[level]);
        if (!found)
            break;
        cost -= trust * model->pairs.items[found - 1].evidence;
    }
    return cost;
}

static pk_error *fill_cell(struct pair_model *model, const struct net_site *add,
                           const struct net_site *release, struct cell *cell)
{
    cell->prior = prior_cost(add, release);
    for (size_t level = 0; level < CALL_LEVELS; level++) {
        uint64_t from = add->call->path[level], to = release->call->path[level];
        size_t found = pair_map_get(&model->index, from, to);
        if (!found) {
            TRY_ALLOC(ARRAY_PUSH(
                &model->pairs, (struct site_pair){.examples = {{add->call, add->stack},
                                                               {release->call, release->stack}}}));
            TRY_ALLOC(pair_map_put(&model->index, from, to, found = model->pairs.count));
        }
        cell->pairs[level] = (uint32_t)(found - 1);
    }
    return NULL;
}

static pk_error *add_case(struct pair_model *model, const struct net_calls *net, uint64_t objects)
{
    const struct net_site *adds = net->sides[SIDE_ADDS].items;
    const struct net_site *releases = net->sides[SIDE_RELEASES].items;
    size_t rows = net->sides[SIDE_ADDS].count, columns = net->sides[SIDE_RELEASES].count;
    struct training_case *item = ARENA_NEW(&model->arena, struct training_case, 1);
    TRY_ALLOC(item && ARRAY_PUSH(&model->cases, item));
    *item = (struct training_case){rows,
                                   columns,
                                   1 + logf((float)objects),
                                   ARENA_NEW(&model->arena, float, rows + columns),
                                   ARENA_NEW(&model->arena, float, rows + columns),
                                   ARENA_NEW(&model->arena, struct cell, rows * columns)};
    TRY_ALLOC(item->counts && item->factors && item->cells);
    for (size_t i = 0; i < rows + columns; i++)
        item->counts[i] = (float)(i < rows ? adds[i].count : releases[i - rows].count);
    for (size_t i = 0; i < rows * columns; i++)
        TRY(fill_cell(model, &adds[i / columns], &releases[i % columns], &item->cells[i]));
    model->cell_count += rows * columns;
    return NULL;
}

/* Counts the objects once for each path that they have, and says whether any site was rare. */
static pk_error *note_sites(struct pair_model *model, const struct net_calls *net, uint64_t objects,
                            bool *is_news)
{
    CLEANUP(pair_map_deinit) struct pair_map noted = {0};
    for (enum side side = SIDE_ADDS; side <= SIDE_RELEASES; side++) {
        for (size_t i = 0; i < net->sides[side].count * CALL_LEVELS; i++) {
            size_t level = i % CALL_LEVELS;
            uint64_t path = net->sides[side].items[i / CALL_LEVELS].call->path[level];
            if (pair_map_get(&noted, path, side))
                continue;
            uint64_t before = pair_map_get(&model->seen, path, side);
            *is_news |= level <= 1 && before < WELL_SEEN;
            TRY_ALLOC(pair_map_put(&noted, path, side, 1) &&
                      pair_map_put(&model->seen, path, side, before + objects));
        }
    }
    return NULL;
}

pk_error *pair_model_offer(struct pair_model *model, const struct net_calls *net, uint64_t objects)
{
    bool is_news = false;
    model->object_count += objects;
    TRY(note_sites(model, net, objects, &is_news));
    bool has_room = model->cell_count < (is_news ? 2 : 1) * (size_t)CELL_BUDGET;
    return has_room && net->sides[SIDE_ADDS].count ? add_case(model, net, objects) : NULL;
}

/* Scales the cells' shares so that each row and each column sums to its count. */
static void scale(struct training_case *item)
{
    size_t rows = item->rows, columns = item->columns;
    float *sums = item->factors;
    for (int round = 0; round < SCALINGS; round++) {
        memset(sums, 0, columns * sizeof *sums);
        for (size_t i = 0; i < rows; i++) {
            struct cell *row = &item->cells[i * columns];
            float sum = 1e-30F;
            for (size_t j = 0; j < columns; j++)
                sum += row[j].share;
            for (size_t j = 0; j < columns; j++)
                sums[j] += row[j].share = row[j].share / sum * item->counts[i] + 1e-12F;
        }
        for (size_t i = 0; i < rows; i++) {
            for (size_t j = 0; j < columns; j++)
                item->cells[i * columns + j].share *= item->counts[rows + j] / sums[j];
        }
    }
}

static void estimate(struct pair_model *model, struct training_case *item, float trust)
{
    struct site_pair *pairs = model->pairs.items;
    struct cell *end = item->cells + item->rows * item->columns;
    for (struct cell *cell = item->cells; cell < end; cell++) {
        /* A guess is no evidence for itself. */
        float evidence = 0;
        for (size_t level = 0; level < CALL_LEVELS; level++)
            evidence +=
                evidence_of(pairs[cell->pairs[level]].share - cell->share * item->weight, level);
        cell->share = expf(MIN(trust * evidence - cell->prior, 60));
    }
    scale(item);
    for (const struct cell *cell = item->cells; cell < end; cell++) {
        for (size_t level = 0; level < CALL_LEVELS; level++)
            pairs[cell->pairs[level]].next_share += cell->share * item->weight;
    }
}

static pk_error *conclude(struct pair_model *model, const struct cell *cell)
{
    for (size_t level = 0; level < CALL_LEVELS; level++) {
        struct site_pair *pair = &model->pairs.items[cell->pairs[level]];
        pair->evidence = evidence_of(pair->share, level);
        for (enum side side = SIDE_ADDS; side <= SIDE_RELEASES; side++) {
            uint64_t path = pair->examples[side].call->path[level];
            size_t best = pair_map_get(&model->partners, path, side);
            if (!best || model->pairs.items[best - 1].share < pair->share)
                TRY_ALLOC(pair_map_put(&model->partners, path, side, cell->pairs[level] + 1));
        }
    }
    return NULL;
}

pk_error *pair_model_learn(struct pair_model *model)
{
    /* Much evidence settles sooner. */
    int step = model->cell_count >= 2 * (size_t)CELL_BUDGET ? 2 : 1;
    for (int round = 0; round < ROUNDS; round += step) {
        for (size_t i = 0; i < model->cases.count; i++)
            estimate(model, model->cases.items[i], MIN(1, 0.4F + 0.1F * (float)round));
        for (size_t i = 0; i < model->pairs.count; i++) {
            struct site_pair *pair = &model->pairs.items[i];
            pair->share = pair->next_share;
            pair->next_share = 0;
        }
    }
    for (size_t i = 0; i < model->cases.count; i++) {
        const struct training_case *item = model->cases.items[i];
        for (size_t j = 0; j < item->rows * item->columns; j++)
            TRY(conclude(model, &item->cells[j]));
    }
    return NULL;
}

struct usual_partner pair_model_partner(const struct pair_model *model, const struct call *call,
                                        enum side side)
{
    for (size_t level = 2; level--;) {
        size_t best = pair_map_get(&model->partners, call->path[level], side);
        const struct example *other = best ? &model->pairs.items[best - 1].examples[!side] : NULL;
        /* Under a new caller, the site's usual partner is only its own if the two belong together.
         */
        if (other && (level || calls_meeting(call, other->call) == 1))
            return (struct usual_partner){other->call, other->stack,
                                          pair_map_get(&model->seen, call->path[level], side)};
    }
    return (struct usual_partner){0};
}
