/* Counts events by provider and kind. A zeroed census is ready to use. */
#pragma once

#include "schema/decode.h"
#include "schema/describe.h"

struct census_counts {
    uint64_t events;
    uint64_t without_schema;
    uint64_t mismatched; /* the payload does not fit the schema */
};

/* The events of one provider that share a name, id, version and opcode. */
struct census_kind {
    const struct event_type *type; /* one of them */
    struct type_names names;
    size_t fixed_size;
    struct census_counts counts;
};

struct census_provider {
    const char *name;
    const char *guid;
    struct census_counts counts;
    const struct census_kind *kinds; /* by id */
    size_t kind_count;
};

struct census {
    struct census_counts counts;
    ARRAY(struct census_provider) providers; /* the busiest first */
    ARRAY(struct census_kind) kinds;         /* until census_finish, by type index */
    struct decoded decoded;
    struct arena arena;
};

void census_deinit(struct census *census);

/* All the events must come from one reader, which must stay open while the census is used. */
pk_error *census_add(struct census *census, const struct event *event);
/* After the last event: fills in `counts` and `providers`. */
pk_error *census_finish(struct census *census);
