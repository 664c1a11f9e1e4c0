/* The viewer as one HTML file that needs no server. */
#pragma once

#include "base/json.h"
#include "viewer/server/request.h"
#include "viewer/server/viewer.h"

enum {
    SAVED_TREE_LINES = 600
};

struct cached_result;

struct saving {
    struct viewer *viewer;
    struct json *out;
    const char *from;
    const char *to;
    int thinning; /* one in so many of the usual number of rows is kept */
    struct arena *arena;
};

#define REQUEST(...) \
    (&(struct request){{__VA_ARGS__}, COUNT_OF(((struct parameter[]){__VA_ARGS__}))})

/*
 * Saves a route's answer, which the page gets when it asks with the same parameters. For a list,
 * `rows` is how many to keep before thinning, and `title` names it among those that were cut short.
 */
pk_error *saving_put(struct saving *saving, const char *route, const struct request *request,
                     int rows, const char *title);
/* A text that lasts as long as the saving. If memory runs out, the saving fails later. */
const char *saving_text(struct saving *saving, const char *format, ...) PRINTF(2, 3);

/* The trace must be loaded. `from` and `to` are as routes take them, or "". */
pk_error *saved_page_append(struct buffer *out, struct viewer *viewer, const char *from,
                            const char *to);

/* Writes the data of that page. */
pk_error *saving_put_all(struct saving *saving);

/* As the route tree, but with the `most` largest lines, open or not, and {gap} for the others. */
pk_error *saved_tree_put(struct json *out, const struct cached_result *answer, size_t most);
