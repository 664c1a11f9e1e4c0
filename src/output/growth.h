/* What report --max-growth found, as lines of text or as a key in JSON. */
#pragma once

#include "base/json.h"
#include "query/growth/growth.h"

void growth_append_lines(struct buffer *out, const struct growth *growth);
void growth_put(struct json *out, const char *key, const struct growth *growth);
