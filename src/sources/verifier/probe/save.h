/* Turns what a verified process has in its slot into events. */
#pragma once

#include "sources/verifier/events.h"
#include "sources/verifier/probe/segment.h"
#include "trace/pikes/writer.h"

/* Start it zeroed, with its writer. */
struct verifier_writer {
    struct writer *writer;
    struct encoder_type *types[PK_VERIFIER_EVENTS];
    uint64_t processes; /* how many have been saved */
};

/* The process may be running. `now` is in the trace's terms. */
pk_error *verifier_save(struct verifier_writer *writer, const struct segment *segment,
                        const struct process_slot *slot, int64_t now);
