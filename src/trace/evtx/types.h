/* Gives each shape of record an event type. A manifest adds its names, maps and message. */
#pragma once

#include "schema/decode.h"
#include "trace/evtx/fields.h"
#include "trace/stream.h"

/* What <System> says about the kind of event. */
struct log_identity {
    struct pikes_guid guid; /* zeros for a classic source */
    struct pikes_descriptor descriptor;
    const char *provider;
    const char *channel;
};

/* Zeroed and given its first two members, it is ready to use. */
struct log_types {
    struct catalog *catalog;
    const char *path;
    struct map known;
    struct buffer key;
    struct decoded decoded;
    size_t memory; /* an estimate, in bytes */
};

void log_types_deinit(struct log_types *types);
/* Sets the event's type and payload. */
pk_error *log_types_apply(struct log_types *types, const struct log_identity *identity,
                          const struct log_fields *fields, struct event *event);
