/* Turns the XPath that event log queries use into the filter language. */
#pragma once

#include "base/buffer.h"

/* Appends to `out`; nothing, if the query takes every event. `now` is for timediff. */
pk_error *xpath_to_filter(const char *query, int64_t now, bool is_for_file, struct buffer *out);
