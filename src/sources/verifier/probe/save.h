/* Turns what a verified process has in its slot into events. */
#pragma once

#include "sources/verifier/probe/events.h"
#include "sources/verifier/probe/segment.h"

/* The process may be running. `now` is in the trace's terms. */
pk_error *verifier_save(struct verifier_writer *writer, const struct segment *segment,
                        const struct process_slot *slot, int64_t now);
