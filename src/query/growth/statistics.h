/* Tests whether a share or a percentile is higher in one sample than chance would make it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* An estimate, with the ends of its confidence interval. */
struct interval {
    double low, value, high;
};

/* How many standard deviations a normal value exceeds with that chance. */
double normal_deviate(double chance);

/* Wilson's interval, for a share from 0 to 1 of `count` independent samples. */
struct interval share_interval(double share, double count, double deviate);
/* The lower end for `now` less `before`, from the intervals of both (Newcombe's method). */
double least_difference(struct interval now, struct interval before);

struct percentile {
    struct interval interval; /* from the order of the values, whatever their distribution */
    double count;             /* of independent values that they are worth */
    double above_low;         /* how many of those reach the lower end */
    bool is_open;             /* the values are too few for an end, so the outermost stands in */
};

/* `values` are those of `runs` runs in turn, and `sorted` has the same. There is at least one. */
struct percentile percentile_of(const double *values, const double *sorted, size_t count,
                                size_t runs, double fraction, double deviate);
/* The chance that `top` values of `now` lie above all of `before`, if both are alike. */
double chance_of_being_on_top(double top, double now, double before);
