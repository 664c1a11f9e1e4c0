/* What the balanced objects of one class show about which AddRef site goes with which Release site.
 */
#pragma once

#include "sources/refs/tables/calls.h"

/* A zeroed one knows nothing, and then only scope and order count. */
struct habits {
    struct pair_map index; /* (an AddRef's path, a Release's path) → 1 + its place in `pairs` */
    ARRAY(struct habit) pairs;
    ARRAY(struct lesson *) lessons;
    struct pair_map seen;     /* (path, side) → in how many balanced objects */
    struct pair_map partners; /* (path, side) → 1 + the place of its most frequent pair */
    size_t cell_count;
    uint64_t object_count;
    struct arena arena;
};

void habits_deinit(struct habits *habits);
/* Offers a balanced account, which so many objects have. Past a budget, only new sites get in. */
pk_error *habits_offer(struct habits *habits, const struct account *account, uint64_t objects);
pk_error *habits_learn(struct habits *habits);

/* How unlikely it is that the Release undoes the AddRef, in nats. It may be below 0. */
float habits_cost(const struct habits *habits, const struct posting *add,
                  const struct posting *release);

struct usual_partner {
    const struct call *call; /* NULL if no balanced object has the site */
    const struct stack *stack;
    uint64_t objects; /* balanced ones that have the site */
};

struct usual_partner habits_partner(const struct habits *habits, const struct call *call,
                                    enum side side);
