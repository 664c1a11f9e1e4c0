/* Amounts over time, summed into the columns of a picture. */
#pragma once

#include "base/macros.h"
#include "query/table/column.h"

#include <stddef.h>

/* The times that a picture covers. */
struct window {
    int64_t start;
    int64_t end;
    size_t width;
    double scale; /* columns for each nanosecond */
};

/* A column's value is its own amount, plus all the steps up to it. A series has width + 1. */
struct bin {
    double amount;
    double step;
};

static inline double window_place(const struct window *window, int64_t time)
{
    return (double)(int64_t)((uint64_t)time - (uint64_t)window->start) * window->scale;
}

static inline void series_add_instant(struct bin *bins, const struct window *window, int64_t time,
                                      double amount)
{
    double place = window_place(window, time);
    if (place >= 0 && time <= window->end)
        bins[(int64_t)MIN(place, (double)window->width - 1)].amount += amount;
}

/* Raises the series by `level` between two places. A column gets its mean. */
static inline void series_add_between(struct bin *bins, const struct window *window, double from,
                                      double to, double level)
{
    double width = (double)(int64_t)window->width;
    from = MAX(from, 0);
    to = MIN(to, width);
    if (from >= to)
        return;
    int64_t first = (int64_t)from, last = (int64_t)to;
    if (first == last) {
        bins[first].amount += level * (to - from);
        return;
    }
    bins[first].amount += level * ((double)first + 1 - from);
    bins[first + 1].step += level;
    bins[last].step -= level;
    bins[last].amount += level * (to - (double)last);
}

/* The same for a time, which NO_NUMBER makes endless. */
static inline void series_add_span(struct bin *bins, const struct window *window, int64_t time,
                                   int64_t duration, double level)
{
    double from = window_place(window, time);
    double to = duration == NO_NUMBER ? __builtin_inf() : from + (double)duration * window->scale;
    series_add_between(bins, window, from, to, level);
}

/* Adds a series of a finer window. Its columns are means if `has_means`, and else sums. */
static inline void series_add_finer(struct bin *bins, const struct window *window,
                                    const struct bin *fine, const struct window *fine_window,
                                    bool has_means)
{
    double left = window_place(window, fine_window->start), level = 0;
    double breadth = window->scale / fine_window->scale;
    for (size_t i = 0; i < fine_window->width; i++) {
        level += fine[i].step;
        double from = left + (double)i * breadth, value = level + fine[i].amount;
        series_add_between(bins, window, from, from + breadth, has_means ? value : value / breadth);
    }
}
