/* Keeps a group's tallies up to date. Zeroed totals are those of no rows. */
#pragma once

#include "query/table/plan.h"

/* The part of a trace that a view covers, cut into equal intervals. */
struct time_axis {
    int64_t origin; /* the start of the trace, which times are shown from */
    int64_t start;
    int64_t end;
    int64_t step;
    size_t count; /* of intervals */
};

/* One tally of one group. */
union total {
    double number;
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

/* These return false if memory ran out. */
bool totals_add_row(union total *totals, const struct plan *plan, const struct time_axis *axis,
                    const union cell *row);
bool totals_merge(union total *into, const union total *from, const struct plan *plan,
                  const struct time_axis *axis);
void totals_deinit(union total *totals, const struct plan *plan);

/* Not for AGGREGATE_PERCENT. NaN if no row had a number to take the least or the mean of. */
double totals_value(const union total *totals, const struct aggregate *aggregate);
