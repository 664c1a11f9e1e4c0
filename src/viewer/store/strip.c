/* Reads a picture's window, and writes its strips. */
#include "viewer/store/strip.h"

#include "base/number.h"

#include <math.h>

enum {
    MOST_COLUMNS = 4096
};

static int64_t time_at(const struct store *store, int64_t offset)
{
    int64_t time;
    return __builtin_add_overflow(store->start, offset, &time) ? INT64_MAX : time;
}

static int64_t length_of(const struct store *store)
{
    int64_t length;
    return __builtin_sub_overflow(store->end, store->start, &length) ? INT64_MAX : length;
}

static struct window window_of(const struct store *store, int64_t start, int64_t end, size_t width)
{
    end = MAX(end, start + 1);
    return (struct window){time_at(store, start), time_at(store, end), width,
                           (double)width / (double)(end - start)};
}

struct window window_of_all(const struct store *store, size_t width)
{
    return window_of(store, 0, length_of(store), width);
}

pk_error *window_read(const struct request *request, const struct store *store, struct window *out)
{
    int64_t start = 0, end = length_of(store), width = 500;
    TRY(request_integer(request, "start", 0, INT64_MAX - 1, &start));
    TRY(request_integer(request, "end", 0, INT64_MAX, &end));
    TRY(request_integer(request, "width", 1, MOST_COLUMNS, &width));
    *out = window_of(store, start, end, (size_t)width);
    return NULL;
}

void strip_add_finer(struct strip_column *strip, const struct window *window,
                     const struct strip_column *fine, const struct window *fine_window,
                     bool has_means)
{
    double left = window_place(window, fine_window->start), level = 0;
    double breadth = window->scale / fine_window->scale;
    for (size_t i = 0; i < fine_window->width; i++) {
        level += fine[i].step;
        double from = left + (double)i * breadth, value = level + fine[i].amount;
        strip_add_between(strip, window, from, from + breadth, has_means ? value : value / breadth);
    }
}

void strip_merge(struct strip_column *into, const struct strip_column *from, size_t width)
{
    for (size_t i = 0; i < width; i++) {
        into[i].amount += from[i].amount;
        into[i].step += from[i].step;
    }
}

void put_strip(struct json *out, const char *key, const struct strip_column *strip, size_t width)
{
    size_t empty = 0;
    while (empty < width && !strip[empty].amount && !strip[empty].step)
        empty++;
    if (empty == width)
        return;
    put_array(out, key);
    double level = 0;
    for (size_t i = 0; i < width; i++) {
        level += strip[i].step;
        double value = level + strip[i].amount;
        if (value == floor(value) || fabs(value) >= 1e9) {
            put_real(out, NULL, round(value));
        } else {
            /* Far quicker than finding the shortest decimal. */
            append_signed(put_raw(out, NULL), llround(value * 1e4));
            buffer_append_string(out->buffer, "e-4");
        }
    }
    end_array(out);
}
