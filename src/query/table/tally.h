/* Keeps a group's tallies up to date. Zeroed totals are those of no rows. */
#pragma once

#include "query/table/amount.h"
#include "query/table/plan.h"

/* The part of a trace that a view covers, cut into equal intervals. */
struct time_axis {
    int64_t origin; /* the start of the trace, which times are shown from */
    int64_t start;
    int64_t end;
    int64_t step;
    size_t count; /* of intervals */
};

/* One word of a tally of one group. */
union total {
    double number;
    int64_t excess;
    uint64_t extreme; /* the bits of a minimum or maximum, inverted so that 0 means none yet */
    struct distribution *distribution;
    double *series; /* for SPAN_HELD, changes from the interval before */
};

/* The row's number in that column; NaN if it has none. */
static inline double tally_read(const struct table_column *column, const union cell *row)
{
    union cell cell = column_read(column, row);
    return cell.number == NO_NUMBER    ? __builtin_nan("")
           : column->type == CELL_REAL ? cell.real
                                       : (double)cell.number;
}

/* The two words of a sum's integer, which are not aligned as one. */
static inline __int128 sum_read(const union total *sum)
{
    return (__int128)((unsigned __int128)sum[1].extreme << 64 | sum[0].extreme);
}

static inline void sum_add(union total *sum, __int128 value)
{
    unsigned __int128 result = (unsigned __int128)sum_read(sum) + (unsigned __int128)value;
    sum[0].extreme = (uint64_t)result;
    sum[1].extreme = (uint64_t)(result >> 64);
}

/* These return false if memory ran out. */
bool totals_add_row(union total *totals, const struct plan *plan, const struct time_axis *axis,
                    const union cell *row);
bool totals_merge(union total *into, const union total *from, const struct plan *plan,
                  const struct time_axis *axis);
void totals_deinit(union total *totals, const struct plan *plan);

/* Not for AGGREGATE_PERCENT. NaN if no row had a number to take the least or the mean of. */
struct amount totals_compute(const union total *totals, const struct aggregate *aggregate);

/* The same, with the usual cases inline. */
static inline struct amount totals_amount(const union total *totals,
                                          const struct aggregate *aggregate)
{
    if (aggregate->function == AGGREGATE_COUNT)
        return (struct amount){.integer = (int64_t)totals->number};
    if (aggregate->function == AGGREGATE_SUM && aggregate->type != CELL_REAL)
        return (struct amount){.integer = sum_read(totals + aggregate->tally)};
    return totals_compute(totals, aggregate);
}

static inline double totals_value(const union total *totals, const struct aggregate *aggregate)
{
    return aggregate->function == AGGREGATE_COUNT ? totals->number
                                                  : amount_value(totals_amount(totals, aggregate));
}
