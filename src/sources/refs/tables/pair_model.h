/* What the balanced objects of one class show about which AddRef site goes with which Release site.
 */
#pragma once

#include "sources/refs/tables/calls.h"

/* A zeroed one knows nothing, and then only scope and order count. */
struct pair_model {
    struct pair_map index; /* (an AddRef's path, a Release's path) → 1 + its place in `pairs` */
    ARRAY(struct site_pair) pairs;
    ARRAY(struct training_case *) cases;
    struct pair_map seen;     /* (path, side) → in how many balanced objects */
    struct pair_map partners; /* (path, side) → 1 + the place of its most frequent pair */
    size_t cell_count;
    uint64_t object_count;
    struct arena arena;
};

void pair_model_deinit(struct pair_model *model);
/* Offers calls that balance, which so many objects have. Past a budget, only new sites get in. */
pk_error *pair_model_offer(struct pair_model *model, const struct net_calls *net, uint64_t objects);
pk_error *pair_model_learn(struct pair_model *model);

/* How unlikely it is that the Release undoes the AddRef, in nats. It may be below 0. */
float pair_model_cost(const struct pair_model *model, const struct net_site *add,
                      const struct net_site *release);

struct usual_partner {
    const struct call *call; /* NULL if no balanced object has the site */
    const struct stack *stack;
    uint64_t objects; /* balanced ones that have the site */
};

struct usual_partner pair_model_partner(const struct pair_model *model, const struct call *call,
                                        enum side side);
