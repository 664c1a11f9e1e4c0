/* What is kept of both sides' samples and regions, between reading and judging. */
#pragma once

#include "query/growth/growth.h"

struct weighed_stack {
    const struct stack *stack;
    size_t run;
    double weight;
};

struct function_shares {
    const char *name;
    const struct weighed_stack *latest; /* so that a recursion counts once */
    double *weights[2][2];              /* by side, by whether it is self, and then by run */
};

struct region_times {
    const char *name;
    struct kept_times {
        ARRAY(double) values; /* in the order of their ends */
        uint64_t seen;
        unsigned thinning; /* one in 2 to this power is kept */
    } sides[2];
};

/* Adds up each function's weights from the stacks. */
pk_error *growth_sum_functions(struct growth *growth, enum side side);
