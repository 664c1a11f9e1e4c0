/* Counts events by provider and kind. A zeroed counter is ready to use. */
#pragma once

#include "schema/decode.h"
#include "schema/describe.h"

struct event_counts {
    uint64_t events;
    uint64_t without_schema;
    uint64_t mismatched; /* the payload does not fit the schema */
};

/* The events of one provider that share a name, id, version and opcode. */
struct counted_kind {
    const struct event_type *type; /* one of them */
    struct type_names names;
    size_t fixed_size;
    struct event_counts counts;
};

struct counted_provider {
    const char *name;
    const char *guid;
    struct event_counts counts;
    const struct counted_kind *kinds; /* by id */
    size_t kind_count;
};

struct event_counter {
    struct event_counts counts;
    ARRAY(struct counted_provider) providers; /* the busiest first */
    ARRAY(struct counted_kind) kinds;         /* until event_counter_finish, by type index */
    struct decoded decoded;
    struct arena arena;
};

void event_counter_deinit(struct event_counter *counter);

/* All the events must come from one reader, which must stay open while the counter is used. */
pk_error *event_counter_add(struct event_counter *counter, const struct event *event);
/* After the last event: fills in `counts` and `providers`. */
pk_error *event_counter_finish(struct event_counter *counter);
