/* The parts of the route tree's answer, which the saved page's tables share. */
#pragma once

#include "base/json.h"
#include "viewer/routes/outline.h"

/* Adds keys to the object that is being written. */
void put_headings(struct json *out, const struct cached_result *answer);
/* The same for a line. `text` is for scratch. */
void put_line_keys(struct json *out, const struct outline *outline, struct line line,
                   struct buffer *text);

/* The largest group under it, unless its own share is larger still. NULL if there is none. */
const struct group *hot_path_next(const struct result *result, const struct group *group);
