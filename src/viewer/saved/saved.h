/* The viewer as one HTML file that needs no server. */
#pragma once

#include "base/json.h"
#include "viewer/server/request.h"
#include "viewer/server/viewer.h"

/* The trace must be loaded. `from` and `to` are as routes take them, or "". */
pk_error *saved_page_append(struct buffer *out, struct viewer *viewer, const char *from,
                            const char *to);

/* Writes the data of that page. It keeps one in `thinning` of the usual number of rows. */
pk_error *saved_answers_put(struct json *out, struct viewer *viewer, const char *from,
                            const char *to, int thinning);

/* As the route tree, but with the `most` largest lines, open or not, and {gap} for the others. */
pk_error *saved_tree_put(struct json *out, struct viewer *viewer, const struct request *request,
                         size_t most);
