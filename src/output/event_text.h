/* An event's names, fields and message, as `dump --format jsonl` has them. */
#pragma once

#include "output/printer.h"
#include "schema/describe.h"

/* All the events must come from one reader. What it gives lasts until the next call. */
struct event_text {
    struct printer *printer; /* start it NULL */
};

void event_text_deinit(struct event_text *text);

/* These last as long as `text`. */
pk_error *event_text_names(struct event_text *text, const struct event *event,
                           const struct type_names **out);
/* A JSON object. */
pk_error *event_text_fields(struct event_text *text, const struct event *event, struct bytes *out);
/* Any bytes. The data is NULL if the event has no message. */
pk_error *event_text_message(struct event_text *text, const struct event *event, struct bytes *out);
