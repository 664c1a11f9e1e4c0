/* What "pikes info" shows: the traces, their providers and their losses. */
#pragma once

#include "query/event_counter.h"
#include "trace/reader.h"

struct overview {
    const struct reader *reader; /* read to its end */
    const struct event_counter *counter;
    int64_t start;
    int64_t end;
};

void overview_append_text(struct buffer *out, const struct overview *overview);
void overview_append_json(struct buffer *buffer, const struct overview *overview);
