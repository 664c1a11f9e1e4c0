/* The transport solver agrees with trying every assignment. */
#include "support/check.h"

#include "sources/refs/tables/transport.h"

#include <stdlib.h>

enum {
    UNITS = 6,
    MOST = 4
};

struct problem {
    size_t row_of[UNITS], column_of[UNITS];
    int32_t costs[MOST][MOST];
};

/* The least cost of the units from `unit` on. `forced` must send one to column 0, unless it is
 * MOST. */
static int64_t cheapest(const struct problem *problem, size_t unit, unsigned used, size_t forced)
{
    int64_t best = unit == UNITS && forced == MOST ? 0 : INT32_MAX;
    for (size_t to = 0; unit < UNITS && to < UNITS; to++) {
        size_t row = problem->row_of[unit], column = problem->column_of[to];
        if (used >> to & 1)
            continue;
        int64_t cost =
            problem->costs[row][column] +
            cheapest(problem, unit + 1, used | 1U << to, row == forced && !column ? MOST : forced);
        best = MIN(best, cost);
    }
    return best;
}

static void check_one(unsigned *seed)
{
    AUTO_ARENA struct arena arena = {0};
    struct problem problem;
    struct transport transport;
    assert_null(transport_init(&transport, MOST, MOST, &arena));
    for (size_t i = 0; i < UNITS; i++) {
        problem.row_of[i] = i < MOST ? i : (size_t)rand_r(seed) % MOST;
        problem.column_of[i] = i < MOST ? i : (size_t)rand_r(seed) % MOST;
        transport.amounts[problem.row_of[i]]++;
        transport.amounts[MOST + problem.column_of[i]]++;
    }
    for (size_t i = 0; i < (size_t)MOST * MOST; i++)
        transport.costs[i] = problem.costs[i / MOST][i % MOST] = rand_r(seed) % 20;
    transport_solve(&transport);
    int64_t total = 0;
    for (size_t i = 0; i < (size_t)MOST * MOST; i++)
        total += (int64_t)transport.flows[i] * transport.costs[i];
    assert_int_equal(total, cheapest(&problem, 0, 0, MOST));
    const int64_t *regrets = transport_regrets(&transport, 0);
    for (size_t row = 0; row < MOST; row++) {
        if (!transport.flows[row * MOST])
            assert_int_equal(total + regrets[row], cheapest(&problem, 0, 0, row));
    }
}

static void plans_and_regrets_are_the_cheapest(void **state)
{
    (void)state;
    unsigned seed = 1;
    for (int round = 0; round < 300; round++)
        check_one(&seed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(plans_and_regrets_are_the_cheapest)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
