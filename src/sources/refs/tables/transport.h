/* The cheapest way to send each row's supply to the columns' demands, whose totals are equal. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

struct transport {
    size_t rows, columns;
    uint64_t *amounts; /* the supplies, then the demands; solving uses them up */
    int32_t *costs;    /* row by row; none below 0 */
    uint64_t *flows;   /* likewise: the result */

    int64_t *potentials, *distances;
    size_t *previous;
    bool *is_settled;
};

/* Fill in `amounts` and `costs` afterwards. */
pk_error *transport_init(struct transport *transport, size_t rows, size_t columns,
                         struct arena *arena);
void transport_solve(struct transport *transport);
/*
 * After solving: for each row, how much dearer the cheapest plan is in which it sends one more unit
 * to the column. INT64_MAX if there is none. The result lasts until the next call.
 */
const int64_t *transport_regrets(struct transport *transport, size_t column);
