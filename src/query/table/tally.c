/* Adds rows to tallies, and tallies to each other. */
#include "query/table/tally.h"

#include "query/table/distribution.h"

#include <math.h>
#include <stdlib.h>

static struct split_number extreme_of(const union total *total)
{
    return (struct split_number){.nearest = (union cell){.bits = ~total->extreme}.real,
                                 .excess = total[1].excess};
}

static inline void offer_extreme(union total *total, enum tally_kind kind,
                                 struct split_number value)
{
    struct split_number old = extreme_of(total);
    bool is_less =
        value.nearest == old.nearest ? value.excess < old.excess : value.nearest < old.nearest;
    if (!total->extreme || is_less == (kind == TALLY_MIN)) {
        total->extreme = ~(union cell){.real = value.nearest}.bits;
        total[1].excess = value.excess;
    }
}

/* `cell` is what the column has in that row. */
static inline struct split_number split_cell(const struct table_column *column, union cell cell,
                                             const union cell *row)
{
    if (column->type != CELL_REAL)
        return split_integer(cell.number);
    return (struct split_number){.nearest = cell.real, .excess = row[column->cell + 1].number};
}

static inline void add_to_sum(union total *sum, const struct table_column *column, union cell cell,
                              const union cell *row)
{
    if (column->type != CELL_REAL) {
        sum_add(sum, cell.number);
        return;
    }
    int64_t small = fabs(cell.real) < 0x1p53 ? (int64_t)cell.real : 0;
    if ((double)small == cell.real) {
        sum_add(sum, small);
        return;
    }
    struct amount amount = amount_of_split(split_cell(column, cell, row));
    sum_add(sum, amount.integer);
    sum[2].number += amount.real;
}

static inline size_t interval_of(const struct time_axis *axis, int64_t time)
{
    if (time >= axis->end)
        return axis->count - 1;
    uint64_t offset = time <= axis->start ? 0 : (uint64_t)time - (uint64_t)axis->start;
    return MIN((size_t)(offset / (uint64_t)axis->step), axis->count - 1);
}

static void spread(double *series, const struct time_axis *axis, int64_t time, int64_t duration,
                   double value)
{
    __int128 end = (__int128)time + duration;
    for (size_t i = interval_of(axis, time), last = interval_of(axis, (int64_t)MIN(end, INT64_MAX));
         i <= last; i++) {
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
            series[interval_of(axis, (int64_t)((uint64_t)time + (uint64_t)duration))] -= value;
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
    union total *total = totals + 1, *end = totals + plan->tally_count;
    totals[0].number++;
    for (const struct tally *tally = plan->tallies + 1; total < end;
         total += tally->words, tally += tally->words) {
        const struct table_column *column = &tally->column;
        union cell cell = column->name ? column_read(column, row) : (union cell){.number = 1};
        if (cell.number == NO_NUMBER)
            continue;
        if (tally->kind == TALLY_SUM) {
            add_to_sum(total, column, cell, row);
        } else if (tally->kind == TALLY_SERIES) {
            if (!have_series(total, axis))
                return false;
            add_to_series(total->series, plan, axis, row,
                          column->type == CELL_REAL ? cell.real : (double)cell.number);
        } else if (tally->kind == TALLY_PRESENT) {
            total->number++;
        } else if (tally->kind <= TALLY_MAX) {
            offer_extreme(total, tally->kind, split_cell(column, cell, row));
        } else if (!distribution_add(&total->distribution, split_cell(column, cell, row))) {
            return false;
        }
    }
    return true;
}

bool totals_merge(union total *into, const union total *from, const struct plan *plan,
                  const struct time_axis *axis)
{
    into[0].number += from[0].number;
    for (size_t i = 1; i < plan->tally_count; i += plan->tallies[i].words) {
        enum tally_kind kind = plan->tallies[i].kind;
        if (kind == TALLY_SUM) {
            sum_add(&into[i], sum_read(&from[i]));
            if (plan->tallies[i].column.type == CELL_REAL)
                into[i + 2].number += from[i + 2].number;
        } else if (!from[i].extreme) {
            continue;
        } else if (kind == TALLY_PRESENT) {
            into[i].number += from[i].number;
        } else if (kind <= TALLY_MAX) {
            offer_extreme(&into[i], kind, extreme_of(&from[i]));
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
    for (size_t i = 1; i < plan->tally_count; i += plan->tallies[i].words) {
        if (plan->tallies[i].kind == TALLY_DISTRIBUTION)
            distribution_destroy(totals[i].distribution);
        else if (plan->tallies[i].kind == TALLY_SERIES)
            free(totals[i].series);
    }
}

static struct amount mean_of(struct amount sum, int64_t count)
{
    if (count && !sum.real && sum.integer % count == 0)
        return (struct amount){.integer = sum.integer / count};
    return amount_of_real(count ? amount_value(sum) / (double)count : NAN);
}

struct amount totals_compute(const union total *totals, const struct aggregate *aggregate)
{
    const union total *total = &totals[aggregate->tally];
    switch (aggregate->function) {
    case AGGREGATE_MIN:
    case AGGREGATE_MAX:
        return amount_of_split(extreme_of(total));
    case AGGREGATE_PERCENTILE:
        return amount_of_split(distribution_percentile(total->distribution, aggregate->percentile));
    case AGGREGATE_SUM:
    case AGGREGATE_MEAN: {
        struct amount sum = {.integer = sum_read(total),
                             .real = aggregate->has_reals ? total[2].number : 0};
        return aggregate->function == AGGREGATE_SUM
                   ? sum
                   : mean_of(sum, (int64_t)totals[aggregate->divisor].number);
    }
    default:
        return amount_of_real(total->number);
    }
}
