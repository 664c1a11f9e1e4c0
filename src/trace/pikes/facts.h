/* Reads the chunks that are not events: properties, schemas, stacks, losses and notes. */
#pragma once

#include "base/array.h"
#include "trace/pikes/chunk.h"
#include "trace/pikes/stored_stacks.h"
#include "trace/stream.h"

/* What a summary points to. Start it zeroed. */
struct trace_facts {
    struct arena arena;
    ARRAY(struct trace_property) properties;
    ARRAY(struct trace_loss) losses;
    struct map loss_numbers; /* from 1, by thread and cause */
    struct note_set notes;
    struct stored_stacks stacks;
};

void facts_deinit(struct trace_facts *facts);

pk_error *facts_add_loss(struct trace_facts *facts, const struct trace_loss *loss,
                         struct trace_summary *summary);

/* What a decoder takes its stacks from: NULL if the reader does not want them. */
struct stored_stacks *facts_stacks(struct trace_facts *facts, struct read_context *context);

bool facts_are_in(enum chunk_kind kind);
/* Adds a chunk's facts to the summary, or its schema to the context. */
pk_error *facts_read(struct trace_facts *facts, const struct chunk_header *header,
                     struct bytes content, struct read_context *context,
                     struct trace_summary *summary);
