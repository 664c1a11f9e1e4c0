/* Adds rows to tallies, and tallies to each other. */
#include "query/table/tally.h"

#include "query/table/distribution.h"

#include <math.h>
#include <stdlib.h>

static double extreme_of(union total total)
{
    return (union cell){.bits = ~total.extreme}.real;
}

static void offer_extreme(union total *total, enum tally_kind kind, double value)
{
    double old = extreme_of(*total);
    if (!total->extreme || (kind == TALLY_MIN ? value < old : value > old))
        total->extreme = ~(union cell){.real = value}.bits;
}

static size_t interval_of(const struct time_axis *axis, __int128 time)
{
    if (time >= axis->end)
        return axis->count - 1;
    return time <= axis->start
               ? 0
               : MIN((size_t)((int64_t)(time - axis->start) / axis->step), axis->count - 1);
}

static void spread(double *series, const struct time_axis *axis, int64_t time, int64_t duration,
                   double value)
{
    __int128 end = (__int128)time + duration;
    for (size_t i = interval_of(axis, time), last = interval_of(axis, end); i <= last; i++) {
        __int128 from = axis->start + (__int128)i * axis->step;
        __int128 overlap = MIN(end, from + axis->step) - MAX(time, from);
        if (overlap > 0)
            series[i] += value * (double)overlap / (double)duration;
    }
}

static void add_to_series(double *series, const struct plan *plan, const struct time_axis *axis,
                          const union cell *row, double value)
{
    int64_t time = row[ROW_TIME].number, duration = row[ROW_DURATION].number;
    if (plan->table->span == SPAN_HELD) {
        series[interval_of(axis, time)] += value;
        if (duration != NO_NUMBER && (__int128)time + duration <= axis->end)
            series[interval_of(axis, (__int128)time + duration)] -= value;
    } else if (duration > 0 && plan->aggregates[plan->measure].type == CELL_DURATION) {
        spread(series, axis, time, duration, value);
    } else {
        series[interval_of(axis, time)] += value;
    }
}

static bool have_series(union total *total, const struct time_axis *axis)
{
    return total->series || (total->series = calloc(axis->count, sizeof(double)));
}

bool totals_add_row(union total *totals, const struct plan *plan, const struct time_axis *axis,
                    const union cell *row)
{
    totals[0].number++;
    for (size_t i = 1; i < plan->tally_count; i++) {
        const struct tally *tally = &plan->tallies[i];
        double value = tally->column.name ? tally_read(&tally->column, row) : 1;
        if (isnan(value))
            continue;
        if (tally->kind <= TALLY_PRESENT) {
            totals[i].number += tally->kind == TALLY_SUM ? value : 1;
        } else if (tally->kind <= TALLY_MAX) {
            offer_extreme(&totals[i], tally->kind, value);
        } else if (tally->kind == TALLY_DISTRIBUTION) {
            if (!distribution_add(&totals[i].distribution, value))
                return false;
        } else {
            if (!have_series(&totals[i], axis))
                return false;
            add_to_series(totals[i].series, plan, axis, row, value);
        }
    }
    return true;
}

bool totals_merge(union total *into, const union total *from, const struct plan *plan,
                  const struct time_axis *axis)
{
    for (size_t i = 0; i < plan->tally_count; i++) {
        enum tally_kind kind = plan->tallies[i].kind;
        if (!from[i].extreme)
            continue;
        if (kind <= TALLY_PRESENT) {
            into[i].number += from[i].number;
        } else if (kind <= TALLY_MAX) {
            offer_extreme(&into[i], kind, extreme_of(from[i]));
        } else if (kind == TALLY_DISTRIBUTION) {
            if (!distribution_merge(&into[i].distribution, from[i].distribution))
                return false;
        } else {
            if (!have_series(&into[i], axis))
                return false;
            for (size_t at = 0; at < axis->count; at++)
                into[i].series[at] += from[i].series[at];
        }
    }
    return true;
}

void totals_deinit(union total *totals, const struct plan *plan)
{
    for (size_t i = 1; i < plan->tally_count; i++) {
        if (plan->tallies[i].kind == TALLY_DISTRIBUTION)
            distribution_destroy(totals[i].distribution);
        else if (plan->tallies[i].kind == TALLY_SERIES)
            free(totals[i].series);
    }
}

double totals_value(const union total *totals, const struct aggregate *aggregate)
{
    union total total = totals[aggregate->tally];
    switch (aggregate->function) {
    case AGGREGATE_MIN:
    case AGGREGATE_MAX:
        return extreme_of(total);
    case AGGREGATE_MEAN:
        return totals[aggregate->divisor].number ? total.number / totals[aggregate->divisor].number
                                                 : NAN;
    case AGGREGATE_PERCENTILE:
        return distribution_percentile(total.distribution, aggregate->percentile);
    default:
        return total.number;
    }
}
