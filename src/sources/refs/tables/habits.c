/*
 * Nothing says which Release undid which AddRef, but a balanced object's counts must add up. So
 * each round shares out every object's references by the present beliefs, with its counts as
 * constraints (Sinkhorn's scaling), and the shares are the next beliefs (expectation-maximization).
 * Beliefs are kept for the innermost one to four frames at once: a shared helper is told apart by
 * its callers, and a new path to a known site is still known.
 */
#include "sources/refs/tables/habits.h"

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

struct habit {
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

struct lesson {
    size_t rows, columns;
    float weight;
    float *counts;  /* the rows', then the columns' */
    float *factors; /* likewise */
    struct cell *cells;
};

void habits_deinit(struct habits *habits)
{
    pair_map_deinit(&habits->index);
    pair_map_deinit(&habits->seen);
    pair_map_deinit(&habits->partners);
    ARRAY_DEINIT(&habits->pairs);
    ARRAY_DEINIT(&habits->lessons);
    arena_deinit(&habits->arena);
}

/* Whoever gave GLib a reference to keep, or to call back with, may have been anywhere. */
static float distance_of(const struct posting *add, const struct posting *release)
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

static float prior_cost(const struct posting *add, const struct posting *release)
{
    bool has_same_count = add->count == release->count && add->count > 1;
    return distance_of(add, release) + (add->start >= release->horizon ? backwards_cost : 0) -
           (has_same_count ? same_count_gain : 0);
}

static float evidence_of(float share, size_t level)
{
    return level_weights[level] * logf(1 + MAX(share, 0) / unseen_share);
}

float habits_cost(const struct habits *habits, const struct posting *add,
                  const struct posting *release)
{
    float cost = prior_cost(add, release), lessons = (float)habits->object_count;
    /* A few objects fit many pairings, and the one that was learnt may be chance. */
    float trust = lessons / (lessons + half_trust_objects);
    /* A site's references either end in the function that took them or outlive it, seldom both. */
    const struct call *usual = habits_partner(habits, add->call, SIDE_ADDS).call;
    if (usual &&
        calls_share_function(add->call, usual) != calls_share_function(add->call, release->call))
        cost += trust * odd_scope_cost;
    for (size_t level = 0; level < CALL_LEVELS; level++) {
        size_t found =
            pair_map_get(&habits->index, add->call->path[level], release->call->path[level]);
        if (!found)
            break;
        cost -= trust * habits->pairs.items[found - 1].evidence;
    }
    return cost;
}

static pk_error *fill_cell(struct habits *habits, const struct posting *add,
                           const struct posting *release, struct cell *cell)
{
    cell->prior = prior_cost(add, release);
    for (size_t level = 0; level < CALL_LEVELS; level++) {
        uint64_t from = add->call->path[level], to = release->call->path[level];
        size_t found = pair_map_get(&habits->index, from, to);
        if (!found) {
            TRY_ALLOC(ARRAY_PUSH(&habits->pairs,
                                 (struct habit){.examples = {{add->call, add->stack},
                                                             {release->call, release->stack}}}));
            TRY_ALLOC(pair_map_put(&habits->index, from, to, found = habits->pairs.count));
        }
        cell->pairs[level] = (uint32_t)(found - 1);
    }
    return NULL;
}

static pk_error *add_lesson(struct habits *habits, const struct account *account, uint64_t objects)
{
    const struct posting *adds = account->sides[SIDE_ADDS].items;
    const struct posting *releases = account->sides[SIDE_RELEASES].items;
    size_t rows = account->sides[SIDE_ADDS].count, columns = account->sides[SIDE_RELEASES].count;
    struct lesson *lesson = ARENA_NEW(&habits->arena, struct lesson, 1);
    TRY_ALLOC(lesson && ARRAY_PUSH(&habits->lessons, lesson));
    *lesson = (struct lesson){rows,
                              columns,
                              1 + logf((float)objects),
                              ARENA_NEW(&habits->arena, float, rows + columns),
                              ARENA_NEW(&habits->arena, float, rows + columns),
                              ARENA_NEW(&habits->arena, struct cell, rows * columns)};
    TRY_ALLOC(lesson->counts && lesson->factors && lesson->cells);
    for (size_t i = 0; i < rows + columns; i++)
        lesson->counts[i] = (float)(i < rows ? adds[i].count : releases[i - rows].count);
    for (size_t i = 0; i < rows * columns; i++)
        TRY(fill_cell(habits, &adds[i / columns], &releases[i % columns], &lesson->cells[i]));
    habits->cell_count += rows * columns;
    return NULL;
}

/* Counts the objects once for each path that they have, and says whether any site was rare. */
static pk_error *note_sites(struct habits *habits, const struct account *account, uint64_t objects,
                            bool *is_news)
{
    CLEANUP(pair_map_deinit) struct pair_map noted = {0};
    for (enum side side = SIDE_ADDS; side <= SIDE_RELEASES; side++) {
        for (size_t i = 0; i < account->sides[side].count * CALL_LEVELS; i++) {
            size_t level = i % CALL_LEVELS;
            uint64_t path = account->sides[side].items[i / CALL_LEVELS].call->path[level];
            if (pair_map_get(&noted, path, side))
                continue;
            uint64_t before = pair_map_get(&habits->seen, path, side);
            *is_news |= level <= 1 && before < WELL_SEEN;
            TRY_ALLOC(pair_map_put(&noted, path, side, 1) &&
                      pair_map_put(&habits->seen, path, side, before + objects));
        }
    }
    return NULL;
}

pk_error *habits_offer(struct habits *habits, const struct account *account, uint64_t objects)
{
    bool is_news = false;
    habits->object_count += objects;
    TRY(note_sites(habits, account, objects, &is_news));
    bool has_room = habits->cell_count < (is_news ? 2 : 1) * (size_t)CELL_BUDGET;
    return has_room && account->sides[SIDE_ADDS].count ? add_lesson(habits, account, objects)
                                                       : NULL;
}

/* Scales the cells' shares so that each row and each column sums to its count. */
static void scale(struct lesson *lesson)
{
    size_t rows = lesson->rows, columns = lesson->columns;
    float *sums = lesson->factors;
    for (int round = 0; round < SCALINGS; round++) {
        memset(sums, 0, columns * sizeof *sums);
        for (size_t i = 0; i < rows; i++) {
            struct cell *row = &lesson->cells[i * columns];
            float sum = 1e-30F;
            for (size_t j = 0; j < columns; j++)
                sum += row[j].share;
            for (size_t j = 0; j < columns; j++)
                sums[j] += row[j].share = row[j].share / sum * lesson->counts[i] + 1e-12F;
        }
        for (size_t i = 0; i < rows; i++) {
            for (size_t j = 0; j < columns; j++)
                lesson->cells[i * columns + j].share *= lesson->counts[rows + j] / sums[j];
        }
    }
}

static void study(struct habits *habits, struct lesson *lesson, float trust)
{
    struct habit *pairs = habits->pairs.items;
    struct cell *end = lesson->cells + lesson->rows * lesson->columns;
    for (struct cell *cell = lesson->cells; cell < end; cell++) {
        /* A guess is no evidence for itself. */
        float evidence = 0;
        for (size_t level = 0; level < CALL_LEVELS; level++)
            evidence +=
                evidence_of(pairs[cell->pairs[level]].share - cell->share * lesson->weight, level);
        cell->share = expf(MIN(trust * evidence - cell->prior, 60));
    }
    scale(lesson);
    for (const struct cell *cell = lesson->cells; cell < end; cell++) {
        for (size_t level = 0; level < CALL_LEVELS; level++)
            pairs[cell->pairs[level]].next_share += cell->share * lesson->weight;
    }
}

static pk_error *conclude(struct habits *habits, const struct cell *cell)
{
    for (size_t level = 0; level < CALL_LEVELS; level++) {
        struct habit *pair = &habits->pairs.items[cell->pairs[level]];
        pair->evidence = evidence_of(pair->share, level);
        for (enum side side = SIDE_ADDS; side <= SIDE_RELEASES; side++) {
            uint64_t path = pair->examples[side].call->path[level];
            size_t best = pair_map_get(&habits->partners, path, side);
            if (!best || habits->pairs.items[best - 1].share < pair->share)
                TRY_ALLOC(pair_map_put(&habits->partners, path, side, cell->pairs[level] + 1));
        }
    }
    return NULL;
}

pk_error *habits_learn(struct habits *habits)
{
    /* Much evidence settles sooner. */
    int step = habits->cell_count >= 2 * (size_t)CELL_BUDGET ? 2 : 1;
    for (int round = 0; round < ROUNDS; round += step) {
        for (size_t i = 0; i < habits->lessons.count; i++)
            study(habits, habits->lessons.items[i], MIN(1, 0.4F + 0.1F * (float)round));
        for (size_t i = 0; i < habits->pairs.count; i++) {
            struct habit *pair = &habits->pairs.items[i];
            pair->share = pair->next_share;
            pair->next_share = 0;
        }
    }
    for (size_t i = 0; i < habits->lessons.count; i++) {
        const struct lesson *lesson = habits->lessons.items[i];
        for (size_t j = 0; j < lesson->rows * lesson->columns; j++)
            TRY(conclude(habits, &lesson->cells[j]));
    }
    return NULL;
}

struct usual_partner habits_partner(const struct habits *habits, const struct call *call,
                                    enum side side)
{
    for (size_t level = 2; level--;) {
        size_t best = pair_map_get(&habits->partners, call->path[level], side);
        const struct example *other = best ? &habits->pairs.items[best - 1].examples[!side] : NULL;
        /* Under a new caller, the site's usual partner is only its own if the two belong together.
         */
        if (other && (level || calls_meeting(call, other->call) == 1))
            return (struct usual_partner){other->call, other->stack,
                                          pair_map_get(&habits->seen, call->path[level], side)};
    }
    return (struct usual_partner){0};
}
