/* The sentences of a summary, as text and as JSON. */
#pragma once

#include "base/json.h"
#include "query/summary/summary.h"

/* What comes before and after the options of the command that shows more. Both are quoted. */
struct command_around {
    const char *before; /* "pikes report app.pikes" */
    const char *after;  /* " -- ./app", or "" */
};

/* Each sentence has a line, and its command the next. Nothing if no thread's time was recorded. */
void summary_append_text(struct buffer *out, const struct summary *summary,
                         struct command_around command);
/* An array. With no `command`, the members have the settings of a view in its place. */
void summary_put(struct json *out, const char *key, const struct summary *summary,
                 const struct command_around *command);
