/* The parts of the route tree's answer, which the saved page's tables share. */
#pragma once

#include "viewer/routes/outline.h"
#include "base/json.h"

/* Adds keys to the object that is being written. */
void put_headings(struct json *out, const struct cached_result *answer);
/* `text` is for scratch. */
void put_line(struct json *out, const struct outline *outline, struct line line,
              struct buffer *text);
