/* Amounts over time, summed into the columns of a picture. */
#pragma once

#include "query/table/column.h"
#include "viewer/server/json.h"
#include "viewer/server/request.h"
#include "viewer/store/store.h"

/* The times that a picture covers. */
struct window {
    int64_t start;
    int64_t end;
    size_t width;
    double scale; /* columns for each nanosecond */
};

/* A column's value is its own amount, plus all the steps up to it. A strip has width + 1. */
struct strip_column {
    double amount;
    double step;
};

/* From the parameters start, end and width. By default it is the whole trace. */
pk_error *window_read(const struct request *request, const struct store *store, struct window *out);

static inline double window_place(const struct window *window, int64_t time)
{
    return (double)(int64_t)((uint64_t)time - (uint64_t)window->start) * window->scale;
}

static inline void strip_add_instant(struct strip_column *strip, const struct window *window,
                                     int64_t time, double amount)
{
    double place = window_place(window, time);
    if (place >= 0 && time <= window->end)
        strip[(int64_t)MIN(place, (double)window->width - 1)].amount += amount;
}

/* Raises the strip by `level` between two places. A column gets its mean. */
static inline void strip_add_between(struct strip_column *strip, const struct window *window,
                                     double from, double to, double level)
{
    double width = (double)(int64_t)window->width;
    from = MAX(from, 0);
    to = MIN(to, width);
    if (from >= to)
        return;
    int64_t first = (int64_t)from, last = (int64_t)to;
    if (first == last) {
        strip[first].amount += level * (to - from);
        return;
    }
    strip[first].amount += level * ((double)first + 1 - from);
    strip[first + 1].step += level;
    strip[last].step -= level;
    strip[last].amount += level * (to - (double)last);
}

/* The same for a time, which NO_NUMBER makes endless. */
static inline void strip_add_span(struct strip_column *strip, const struct window *window,
                                  int64_t time, int64_t duration, double level)
{
    double from = window_place(window, time);
    double to = duration == NO_NUMBER ? __builtin_inf() : from + (double)duration * window->scale;
    strip_add_between(strip, window, from, to, level);
}

/* The whole trace, in that many columns. */
struct window window_of_all(const struct store *store, size_t width);

/* Adds a strip of a finer window. Its columns are means if `has_means`, and else sums. */
void strip_add_finer(struct strip_column *strip, const struct window *window,
                     const struct strip_column *fine, const struct window *fine_window,
                     bool has_means);
void strip_merge(struct strip_column *into, const struct strip_column *from, size_t width);
/* Its values, to four decimals. It leaves the key out if they are all 0. */
void put_strip(struct json *out, const char *key, const struct strip_column *strip, size_t width);
