/* Reads a picture's window from a request, and writes its series. */
#include "viewer/routes/window.h"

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

static struct window window_of(const struct store *store, int64_t start, int64_t end, size_t width)
{
    end = MAX(end, start + 1);
    return (struct window){.start = time_at(store, start),
                           .end = time_at(store, end),
                           .width = width,
                           .scale = (double)width / (double)(end - start)};
}

struct window window_of_all(const struct store *store, size_t width)
{
    return window_of(store, 0, store->length, width);
}

pk_error *window_read(const struct request *request, const struct store *store, struct window *out)
{
    int64_t start = 0, end = store->length, width = 500;
    TRY(request_integer(request, "start", 0, INT64_MAX - 1, &start));
    TRY(request_integer(request, "end", 0, INT64_MAX, &end));
    TRY(request_integer(request, "width", 1, MOST_COLUMNS, &width));
    *out = window_of(store, start, end, (size_t)width);
    return NULL;
}

void put_series(struct json *out, const char *key, const struct bin *bins, size_t width)
{
    size_t empty = 0;
    while (empty < width && !bins[empty].amount && !bins[empty].step)
        empty++;
    if (empty == width)
        return;
    put_array(out, key);
    double level = 0;
    for (size_t i = 0; i < width; i++) {
        level += bins[i].step;
        double value = level + bins[i].amount;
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
