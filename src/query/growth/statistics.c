/* Confidence intervals that assume no distribution, and widen where values come in bursts. */
#include "query/growth/statistics.h"

#include "base/macros.h"

#include <math.h>

enum {
    BATCHES = 10,
    BISECTIONS = 50
};

double normal_deviate(double chance)
{
    double low = 0, high = 10;
    for (int i = 0; i < BISECTIONS; i++) {
        double middle = (low + high) / 2;
        *(erfc(middle / M_SQRT2) / 2 > chance ? &low : &high) = middle;
    }
    return high;
}

struct interval share_interval(double share, double count, double deviate)
{
    double added = deviate * deviate / count, middle = (share + added / 2) / (1 + added);
    double half = sqrt(added * fmax(share * (1 - share), 0) + added * added / 4) / (1 + added);
    return (struct interval){.low = middle - half, .value = share, .high = middle + half};
}

double least_difference(struct interval now, struct interval before)
{
    return now.value - before.value - hypot(now.value - now.low, before.high - before.value);
}

/*
 * A busy moment makes many values slow at once, so they count for fewer. This is by how much more
 * the share of slow ones varies between stretches of time than it would for independent values.
 */
static double design_effect(const double *values, size_t count, double threshold, size_t batches,
                            double deviate)
{
    if (batches < 2 || count < 2 * batches)
        return 1;
    double slow[BATCHES] = {0}, sizes[BATCHES] = {0}, share = 0, squares = 0;
    for (size_t i = 0; i < count; i++) {
        sizes[i * batches / count]++;
        slow[i * batches / count] += values[i] > threshold;
        share += (values[i] > threshold) / (double)count;
    }
    for (size_t i = 0; i < batches; i++)
        squares += sizes[i] * pow(slow[i] / sizes[i] - share, 2);
    double freedom = (double)batches - 1;
    double excess = share > 0 ? fmax(squares / freedom / (share * (1 - share)) - 1, 0) : 0;
    /* So few stretches show it only roughly. This is Student's t over the deviate, to first order.
     */
    double doubt = 1 + (deviate * deviate + 1) / (4 * freedom);
    return fmin(1 + excess * doubt * doubt, (double)count);
}

/* The nearest rank, as in reports. */
static double value_at(const double *sorted, size_t count, double fraction)
{
    double rank = ceil(fraction * (double)count - 1e-9);
    return sorted[(size_t)fmin(fmax(rank, 1), (double)count) - 1];
}

struct percentile percentile_of(const double *values, const double *sorted, size_t count,
                                size_t runs, double fraction, double deviate)
{
    double value = value_at(sorted, count, fraction);
    double worth = (double)count /
                   fmax(design_effect(values, count, value, BATCHES, deviate),
                        design_effect(values, count, value, MIN(runs, (size_t)BATCHES), deviate));
    struct interval ranks = share_interval(fraction, worth, deviate);
    return (struct percentile){.interval = {.low = value_at(sorted, count, ranks.low),
                                            .value = value,
                                            .high = value_at(sorted, count, ranks.high)},
                               .count = worth,
                               .above_low = fmin(floor((1 - ranks.low) * worth) + 1, worth),
                               .is_open = (1 - ranks.high) * worth < 1 || ranks.low * worth < 1};
}

double chance_of_being_on_top(double top, double now, double before)
{
    return exp(lgamma(now + 1) - lgamma(now - top + 1) + lgamma(now + before - top + 1) -
               lgamma(now + before + 1));
}
