/* Tests each figure against each bound, and shares one chance of a false alarm among the tests. */
#include "base/cleanup.h"
#include "base/glob.h"
#include "query/growth/measures.h"
#include "query/growth/statistics.h"

#include <math.h>

/* That a bound fails, if no figure has truly grown by more than it. */
static const double FALSE_ALARM = 0.01;

/* Without a glob, what is no function is left out, such as [kernel] and [incomplete]. */
static bool covers(const struct growth_bound *bound, const char *name)
{
    return bound->glob ? glob_matches_with(bytes_of_string(bound->glob), bytes_of_string(name),
                                           GLOB_NO_SETS)
                       : bound->percentile || *name != '[';
}

static double share_of(const struct growth_side *side, const double *weights)
{
    double sum = 0;
    for (size_t run = 0; run < side->run_count; run++)
        sum += weights[run];
    return fmin(sum / side->weight, 1);
}

/* Samples count for fewer if their weights differ, or if runs differ more than sampling explains.
 */
static struct interval interval_of(const struct growth_side *side, const double *weights,
                                   double deviate)
{
    double share = share_of(side, weights), count = side->weight * side->weight / side->squares;
    double runs = (double)side->run_count, variance = 0;
    for (size_t run = 0; run < side->run_count && runs > 1; run++)
        variance += pow((weights[run] - share * side->run_weights[run]) / side->weight, 2) * runs /
                    (runs - 1);
    if (variance > 0 && share > 0 && share < 1)
        count = fmin(count, share * (1 - share) / variance);
    return share_interval(share, count, deviate);
}

/* Only a figure that is large enough to fail counts as a test. */
static size_t count_share_tests(const struct growth *growth, struct growth_bound *bound)
{
    size_t tests = 0;
    for (size_t i = 0; i < growth->functions.count; i++) {
        const struct function_shares *function = growth->functions.items[i];
        if (!covers(bound, function->name))
            continue;
        bound->compared++;
        for (int is_self = 0; is_self < 2; is_self++)
            tests +=
                share_of(&growth->sides[SIDE_NEW], function->weights[SIDE_NEW][is_self]) +
                    share_of(&growth->sides[SIDE_BASE], function->weights[SIDE_BASE][is_self]) >
                bound->amount;
    }
    return tests;
}

static pk_error *judge_shares(struct growth *growth, struct growth_bound *bound)
{
    if (!growth->sides[SIDE_NEW].weight || !growth->sides[SIDE_BASE].weight)
        return NULL;
    size_t tests = count_share_tests(growth, bound);
    double deviate = normal_deviate(FALSE_ALARM / (double)MAX(tests, 1));
    for (size_t i = 0; i < growth->functions.count; i++) {
        const struct function_shares *function = growth->functions.items[i];
        struct growth_finding worst = {0};
        for (int is_self = 1; is_self >= 0 && !worst.is_proven && covers(bound, function->name);
             is_self--) {
            struct interval now = interval_of(&growth->sides[SIDE_NEW],
                                              function->weights[SIDE_NEW][is_self], deviate);
            struct interval before = interval_of(&growth->sides[SIDE_BASE],
                                                 function->weights[SIDE_BASE][is_self], deviate);
            double least = least_difference(now, before);
            if (now.value - before.value > bound->amount &&
                (!worst.bound || least > worst.least_growth))
                worst = (struct growth_finding){.bound = bound,
                                                .name = function->name,
                                                .is_self = is_self,
                                                .before = before.value,
                                                .now = now.value,
                                                .least_growth = least,
                                                .is_proven = least > bound->amount};
        }
        TRY_ALLOC(!worst.bound || ARRAY_PUSH(&growth->findings, worst));
    }
    return NULL;
}

static int compare_values(const void *first, const void *second)
{
    return COMPARE(*(const double *)first, *(const double *)second);
}

static pk_error *measure(const struct kept_times *kept, size_t runs,
                         const struct growth_bound *bound, double deviate, struct percentile *out)
{
    size_t count = kept->values.count;
    AUTO_FREE double *sorted = malloc(count * sizeof *sorted);
    TRY_ALLOC(sorted);
    qsort(memcpy(sorted, kept->values.items, count * sizeof *sorted), count, sizeof *sorted,
          compare_values);
    *out = percentile_of(kept->values.items, sorted, count, runs, bound->percentile / 100, deviate);
    return NULL;
}

static pk_error *judge_region(struct growth *growth, const struct growth_bound *bound,
                              const struct region_times *times)
{
    double chance = FALSE_ALARM / (double)bound->compared, deviate = normal_deviate(chance);
    struct percentile now = {0}, before = {0};
    TRY(measure(&times->sides[SIDE_NEW], growth->sides[SIDE_NEW].run_count, bound, deviate, &now));
    TRY(measure(&times->sides[SIDE_BASE], growth->sides[SIDE_BASE].run_count, bound, deviate,
                &before));
    struct interval allowed = {
        .value = before.interval.value * (1 + bound->amount) + (double)bound->duration,
        .high = before.interval.high * (1 + bound->amount) + (double)bound->duration};
    if (now.interval.value <= allowed.value)
        return NULL;
    bool is_proven = least_difference(now.interval, allowed) > 0;
    /* An interval that lacks an end is too narrow, so the ranks alone must then be convincing. */
    if (now.is_open || before.is_open)
        is_proven = now.interval.low > allowed.high &&
                    chance_of_being_on_top(now.above_low, now.count, before.count) <= chance;
    TRY_ALLOC(ARRAY_PUSH(
        &growth->findings,
        (struct growth_finding){.bound = bound,
                                .name = times->name,
                                .before = before.interval.value,
                                .now = now.interval.value,
                                .least_growth = least_difference(now.interval, before.interval),
                                .is_proven = is_proven}));
    return NULL;
}

static bool is_compared(const struct growth_bound *bound, const struct region_times *times)
{
    return times->sides[SIDE_NEW].values.count && times->sides[SIDE_BASE].values.count &&
           covers(bound, times->name);
}

static pk_error *judge_regions(struct growth *growth, struct growth_bound *bound)
{
    for (size_t i = 0; i < growth->regions.count; i++)
        bound->compared += is_compared(bound, growth->regions.items[i]);
    for (size_t i = 0; i < growth->regions.count; i++) {
        if (is_compared(bound, growth->regions.items[i]))
            TRY(judge_region(growth, bound, growth->regions.items[i]));
    }
    return NULL;
}

static int compare_findings(const void *first, const void *second)
{
    const struct growth_finding *a = first, *b = second;
    if (a->is_proven != b->is_proven)
        return COMPARE(b->is_proven, a->is_proven);
    if (a->bound != b->bound)
        return COMPARE(a->bound, b->bound);
    /* A function's own time is the cause, and its callers' the effect. */
    if (a->is_self != b->is_self)
        return COMPARE(b->is_self, a->is_self);
    double x = a->now - a->before, y = b->now - b->before;
    return x != y ? COMPARE(y, x) : strcmp(a->name, b->name);
}

pk_error *growth_judge(struct growth *growth)
{
    TRY(growth_sum_functions(growth, SIDE_NEW));
    TRY(growth_sum_functions(growth, SIDE_BASE));
    for (size_t i = 0; i < growth->bounds.count; i++) {
        struct growth_bound *bound = &growth->bounds.items[i];
        TRY((bound->percentile ? judge_regions : judge_shares)(growth, bound));
    }
    ARRAY_SORT(&growth->findings, compare_findings);
    return NULL;
}
