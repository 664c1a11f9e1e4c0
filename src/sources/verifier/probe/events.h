/* Writes the structs of verifier/events.h as events. */
#pragma once

#include "sources/verifier/tables/layouts.h"
#include "trace/pikes/writer.h"

/* Start it zeroed, with its writer. */
struct verifier_writer {
    struct writer *writer;
    struct encoder_type *types[PK_VERIFIER_EVENTS];
    struct buffer payload;
    uint64_t processes; /* how many have been saved */
};

void verifier_writer_deinit(struct verifier_writer *writer);

/* `event` has its time, origin and stack. */
pk_error *verifier_write(struct verifier_writer *writer, enum pk_verifier_event id,
                         struct outgoing_event event, const void *fields);
