/* What the routes that draw over time share. */
#pragma once

#include "base/json.h"
#include "query/store/series.h"
#include "query/store/store.h"
#include "viewer/server/request.h"

/* From the parameters start, end and width. By default it is the whole trace. */
pk_error *window_read(const struct request *request, const struct store *store, struct window *out);
/* The whole trace, in that many columns. */
struct window window_of_all(const struct store *store, size_t width);
/* Its values, to four decimals. It leaves the key out if they are all 0. */
void put_series(struct json *out, const char *key, const struct bin *bins, size_t width);
