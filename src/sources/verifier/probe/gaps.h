/* What the verifier could not check. */
#pragma once

#include "sources/verifier/probe/segment.h"
#include "trace/pikes/writer.h"

/* Moves what the processes have said since the last call into the trace's notes. */
pk_error *gaps_save(struct writer *writer, const struct segment *segment);
/* For one that the tool meets itself. */
pk_error *gaps_note(struct writer *writer, enum pk_gap gap, uint32_t pid, const char *program);
