/* What a stack says of a wait or a wake-up. Each stack is examined once. */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "schema/stack.h"

struct wait_place {
    const char *function; /* the program's own, or NULL */
    bool is_lock; /* it is taking a lock, as opposed to waiting for a condition or a thread */
    bool is_known;
};

/* By a stack's id. A zeroed one is ready to use. */
typedef ARRAY(struct wait_place) wait_places;

/* `stack` may be NULL. */
pk_error *wait_place_of(wait_places *places, const struct stack *stack, struct wait_place *out);
