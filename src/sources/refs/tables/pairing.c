/*
 * Pairing is a transport problem: the side with more calls supplies the other side and one more
 * column, which takes what is left over. The cheapest plan names the suspects, and the cost of the
 * next best says how sure that is. Objects that leak tend to leak alike, so each is paired again
 * knowing what the others suggest.
 */
#include "sources/refs/tables/pairing.h"

#include "sources/refs/tables/equal_counts.h"
#include "sources/refs/tables/pair_model.h"
#include "sources/refs/tables/transport.h"

#include <math.h>

enum {
    COST_UNIT = 16384, /* to a nat */
    COST_OFFSET = 100, /* nats, to keep every cost above 0 */
    ALTERNATIVE_LIMIT = 4,
    FIT_LIMIT = 8,
    VOTE_UNIT = 1000,
    VOTE_ROUNDS = 2,
    VOTER_LIMIT = 200,
    EXAMPLE_LIMIT = 4000 /* balanced cases; of more, an even sample is taken */
};

/* In nats. An object's first reference is rightly passed far up, so distance says little of it. */
static const float birth_cost = 1.5F;
static const float holder_cost = 1.0F; /* a Take or a Drop changes no count by itself */
static const float fit_gain = 1.2F;    /* for each call that one site alone explains */
static const float no_partner_gain = 1.0F;
static const float vote_weight = 0.7F;
static const float certain_margin = 2.0F, listed_margin = 3.0F;

struct session {
    const struct pairing *pairing;
    struct pair_model model;
    struct pair_map votes; /* (path, side) → how many cases would leave it over, in VOTE_UNITs */
    struct pair_map next_votes;
    /* (path, side) → in how many cases the site's calls are as many as those left over */
    struct pair_map fits;
    size_t voters;
    uint64_t leftover; /* calls, in all those cases */
    struct equal_counts equals;
};

static void session_deinit(struct session *session)
{
    pair_model_deinit(&session->model);
    equal_counts_deinit(&session->equals);
    pair_map_deinit(&session->votes);
    pair_map_deinit(&session->next_votes);
    pair_map_deinit(&session->fits);
}

struct candidate {
    const struct net_site *netted;
    uint64_t unmatched;
    float margin; /* how much worse it is to leave it over */
};

struct plan {
    struct net_calls net;
    enum side side;               /* that has calls left over */
    struct candidate *candidates; /* the best first */
    size_t count;
    struct arena arena;
};

static void plan_deinit(struct plan *plan)
{
    net_calls_deinit(&plan->net);
    arena_deinit(&plan->arena);
}

static int32_t to_cost(float nats)
{
    return (int32_t)MAX((nats + COST_OFFSET) * COST_UNIT, 0);
}

/* A call that is wrong whenever it runs is in no balanced object, and fits each faulty one. */
static bool explains_all(const struct session *session, const struct call *call, enum side side)
{
    for (size_t level = 0; level < 2; level++) {
        uint64_t path = call->path[level];
        if (pair_map_get(&session->fits, path, side) == session->voters &&
            !pair_map_get(&session->model.seen, path, side))
            return true;
    }
    return false;
}

static float leftover_cost(const struct session *session, const struct net_site *netted,
                           enum side side)
{
    float cost = netted->is_birth ? birth_cost : 0;
    cost += netted->is_holders ? holder_cost : 0;
    if (explains_all(session, netted->call, side))
        cost -= fit_gain * (float)MIN(session->leftover, FIT_LIMIT);
    for (size_t level = 0; level < 2; level++) {
        uint64_t votes = pair_map_get(&session->votes, netted->call->path[level], side);
        /* One vote is the case's own. */
        cost -= vote_weight * logf(MAX((float)votes / VOTE_UNIT, 1));
    }
    return cost;
}

/* Whether the site that undoes it in balanced objects never ran on this one. */
static bool lacks_partner(const struct session *session, const struct plan *plan,
                          const struct net_site *netted)
{
    const struct call *partner = pair_model_partner(&session->model, netted->call, plan->side).call;
    for (size_t i = 0; partner && i < plan->net.sides[!plan->side].count; i++) {
        if (plan->net.sides[!plan->side].items[i].call->path[0] == partner->path[0])
            return false;
    }
    return partner && plan->side == SIDE_ADDS;
}

static int32_t pair_cost(const struct session *session, const struct net_site *add,
                         const struct net_site *release)
{
    return to_cost(pair_model_cost(&session->model, add, release) -
                   equal_counts_evidence(&session->equals, add->call, release->call));
}

static void pose(const struct session *session, const struct plan *plan, struct transport *problem)
{
    const struct net_site *rows = plan->net.sides[plan->side].items;
    const struct net_site *others = plan->net.sides[!plan->side].items;
    size_t last = problem->columns - 1;
    for (size_t i = 0; i < problem->rows; i++) {
        int32_t *costs = &problem->costs[i * problem->columns];
        for (size_t j = 0; j < last; j++)
            costs[j] = plan->side == SIDE_ADDS ? pair_cost(session, &rows[i], &others[j])
                                               : pair_cost(session, &others[j], &rows[i]);
        /* Of equals, the extra AddRef is the later one, and the extra Release the earlier. */
        size_t rank = plan->side == SIDE_ADDS ? problem->rows - i : i;
        float gain = lacks_partner(session, plan, &rows[i]) ? no_partner_gain : 0;
        costs[last] = to_cost(leftover_cost(session, &rows[i], plan->side) - gain) + (int32_t)rank;
        problem->amounts[i] = rows[i].count;
    }
    for (size_t j = 0; j < last; j++)
        problem->amounts[problem->rows + j] = others[j].count;
    problem->amounts[problem->rows + last] = (uint64_t)llabs(plan->net.balance);
}

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    if (a->unmatched != b->unmatched)
        return COMPARE(b->unmatched, a->unmatched);
    if (a->margin != b->margin)
        return COMPARE(a->margin, b->margin);
    return COMPARE(b->netted, a->netted);
}

static pk_error *plan_init(struct plan *plan, const struct session *session,
                           const struct pairing_case *item)
{
    TRY(net_calls_init(&plan->net, session->pairing->calls, item->profile, item->by_holder));
    if (!plan->net.balance)
        return NULL;
    plan->side = plan->net.balance < 0 ? SIDE_RELEASES : SIDE_ADDS;
    size_t rows = plan->net.sides[plan->side].count, last = plan->net.sides[!plan->side].count;
    struct transport problem;
    TRY(transport_init(&problem, rows, last + 1, &plan->arena));
    TRY_ALLOC(plan->candidates = ARENA_NEW(&plan->arena, struct candidate, rows));
    pose(session, plan, &problem);
    transport_solve(&problem);
    const int64_t *regrets = transport_regrets(&problem, last);
    for (size_t i = 0; i < rows; i++) {
        uint64_t unmatched = problem.flows[i * problem.columns + last];
        plan->candidates[plan->count++] =
            (struct candidate){&plan->net.sides[plan->side].items[i], unmatched,
                               unmatched ? 0 : (float)regrets[i] / COST_UNIT};
    }
    qsort(plan->candidates, rows, sizeof *plan->candidates, compare_candidates);
    return NULL;
}

static pk_error *add_to(struct pair_map *sums, uint64_t path, enum side side, uint64_t amount)
{
    TRY_ALLOC(!amount || pair_map_put(sums, path, side, pair_map_get(sums, path, side) + amount));
    return NULL;
}

static pk_error *note_fits(struct session *session, const struct pairing_case *item)
{
    CLEANUP(net_calls_deinit) struct net_calls net = {0};
    CLEANUP(pair_map_deinit) struct pair_map totals = {0};
    TRY(net_calls_init(&net, session->pairing->calls, item->profile, item->by_holder));
    enum side side = net.balance < 0 ? SIDE_RELEASES : SIDE_ADDS;
    session->leftover += (uint64_t)llabs(net.balance);
    for (size_t i = 0; i < 2 * net.sides[side].count; i++) {
        const struct net_site *netted = &net.sides[side].items[i / 2];
        TRY(add_to(&totals, netted->call->path[i % 2], side, netted->count));
    }
    for (size_t i = 0; i < totals.capacity; i++) {
        const struct pair_entry *total = &totals.entries[i];
        if (total->value && total->value == (uint64_t)llabs(net.balance))
            TRY(add_to(&session->fits, total->first, side, 1));
    }
    return NULL;
}

static pk_error *vote(struct session *session, const struct pairing_case *item)
{
    CLEANUP(plan_deinit) struct plan plan = {0};
    TRY(plan_init(&plan, session, item));
    float total = 0;
    for (size_t i = 0; i < plan.count; i++)
        total += expf(-plan.candidates[i].margin);
    for (size_t i = 0; i < 2 * plan.count; i++) {
        const struct candidate *candidate = &plan.candidates[i / 2];
        uint64_t path = candidate->netted->call->path[i % 2];
        uint64_t votes = (uint64_t)(VOTE_UNIT * expf(-candidate->margin) / total);
        TRY(add_to(&session->next_votes, path, plan.side, votes));
    }
    return NULL;
}

static struct suspect describe(const struct session *session, const struct plan *plan,
                               const struct candidate *candidate)
{
    const struct call *call = candidate->netted->call;
    struct usual_partner partner = pair_model_partner(&session->model, call, plan->side);
    enum suspect_reason reason = partner.call                       ? REASON_USUAL_PARTNER
                                 : session->pairing->balanced_count ? REASON_NOVEL
                                                                    : REASON_SCOPE;
    /* A factory's or a helper's reference is its caller's to give back. */
    unsigned frames = partner.call ? calls_meeting(call, partner.call) : 0;
    int64_t amount = (int64_t)MAX(candidate->unmatched, 1);
    return (struct suspect){.stack = candidate->netted->stack,
                            .site = stack_site(candidate->netted->stack),
                            .balance = plan->side == SIDE_ADDS ? amount : -amount,
                            .reason = candidate->unmatched ? reason : REASON_ALTERNATIVE,
                            .partner = stack_site(partner.stack),
                            .examples = partner.objects,
                            .key = call->path[frames ? frames - 1 : 1]};
}

static bool has_key(const struct pairing_case *item, uint64_t key)
{
    for (size_t i = 0; i < item->suspect_count; i++) {
        if (item->suspects[i].key == key)
            return true;
    }
    return false;
}

static pk_error *decide(const struct session *session, struct pairing_case *item)
{
    CLEANUP(plan_deinit) struct plan plan = {0};
    TRY(plan_init(&plan, session, item));
    size_t room = ALTERNATIVE_LIMIT;
    for (size_t i = 0; i < plan.count; i++)
        room += plan.candidates[i].unmatched != 0;
    TRY_ALLOC(item->suspects = ARENA_NEW(session->pairing->arena, struct suspect, room));
    item->is_certain = true;
    for (size_t i = 0; i < plan.count && item->suspect_count < room; i++) {
        const struct candidate *candidate = &plan.candidates[i];
        if (candidate->margin > listed_margin)
            break;
        struct suspect suspect = describe(session, &plan, candidate);
        if (!candidate->unmatched && has_key(item, suspect.key))
            continue;
        item->suspects[item->suspect_count++] = suspect;
        if (candidate->unmatched ? !suspect.stack : candidate->margin < certain_margin)
            item->is_certain = false;
    }
    return NULL;
}

static pk_error *offer(struct session *session, const struct pairing_case *item)
{
    CLEANUP(net_calls_deinit) struct net_calls net = {0};
    TRY(net_calls_init(&net, session->pairing->calls, item->profile, item->by_holder));
    TRY(equal_counts_add(&session->equals, &net));
    return net.balance ? NULL : pair_model_offer(&session->model, &net, item->objects);
}

pk_error *pairing_run(const struct pairing *pairing)
{
    CLEANUP(session_deinit) struct session session = {pairing};
    for (size_t i = 0; i < pairing->balanced_count;
         i += 1 + pairing->balanced_count / EXAMPLE_LIMIT)
        TRY(offer(&session, pairing->balanced[i]));
    for (size_t i = 0; i < pairing->faulty_count; i++)
        TRY(offer(&session, pairing->faulty[i]));
    TRY(equal_counts_find(&session.equals));
    TRY(pair_model_learn(&session.model));
    session.voters = MIN(pairing->faulty_count, VOTER_LIMIT);
    for (size_t i = 0; i < session.voters; i++)
        TRY(note_fits(&session, pairing->faulty[i]));
    for (int round = 0; round < VOTE_ROUNDS && pairing->faulty_count > 1; round++) {
        for (size_t i = 0; i < session.voters; i++)
            TRY(vote(&session, pairing->faulty[i]));
        pair_map_deinit(&session.votes);
        session.votes = session.next_votes;
        session.next_votes = (struct pair_map){0};
    }
    for (size_t i = 0; i < pairing->faulty_count; i++)
        TRY(decide(&session, pairing->faulty[i]));
    return NULL;
}
