/* Goes between the events of Pikes-Verifier and their structs of verifier/events.h. */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "schema/decode.h"
#include "sources/verifier/events.h"

/* By id. */
extern const struct pikes_event verifier_events[PK_VERIFIER_EVENTS];

struct verifier_field {
    const char *name;
    enum in_type type;
    size_t offset;    /* in the event's struct */
    const char *rest; /* of the event's metadata */
};

/* The first is `process`. The one after the last has an empty name. */
struct verifier_field verifier_first_field(enum pk_verifier_event id);
struct verifier_field verifier_next_field(struct verifier_field field);

#define FOR_EACH_VERIFIER_FIELD(field, id)                                      \
    for (struct verifier_field field = verifier_first_field(id); *(field).name; \
         (field) = verifier_next_field(field))

union verifier_fields {
    uint64_t process;
    struct pk_summary_event summary;
    struct pk_module_event module;
    struct pk_block_event block;
    struct pk_finding_event finding;
    struct pk_finding_stack_event finding_stack;
    struct pk_log_event log;
};

/* Start it zeroed. The strings that it gives last as long as it does. */
struct verifier_decoder {
    struct decoded decoded;
    struct map strings;
    struct arena arena;
};

void verifier_decoder_deinit(struct verifier_decoder *decoder);

/* 0 unless it is one of the verifier's. */
enum pk_verifier_event verifier_event_id(const struct event_type *type);
/* Of such an event. What it lacks is 0 or "". */
pk_error *verifier_decode(struct verifier_decoder *decoder, const struct event *event,
                          union verifier_fields *out);
