/* An event as a row of the grid, and in detail. */
#pragma once

#include "output/event_text.h"
#include "output/stack.h"
#include "schema/decode.h"

/* For one reader's events. Start it zeroed but for `origin`. */
struct event_json {
    int64_t origin; /* times are given from here */
    struct event_text text;
    struct decoded decoded;
    struct buffer scratch;
};

void event_json_deinit(struct event_json *json);

/* Both add keys to the object that is being written. */
pk_error *event_json_row(struct event_json *json, const struct event *event, struct json *out);
pk_error *event_json_detail(struct event_json *json, const struct event *event, struct json *out);
