/* Writes the events of a reader, of whatever format, with their schemas, stacks and names. */
#pragma once

#include "trace/pikes/writer.h"

/* Start it zeroed but for the writer. All the events must come from one reader. */
struct copier {
    struct writer *writer;
    ARRAY(struct encoder_type *) types; /* by index */
    struct encoder_type *cpu_types[2];
    struct pair_map schema_ids; /* by provider */
    ARRAY(uint32_t) stacks;     /* their numbers, by id */
    ARRAY(const struct stack *) path;
    struct origin origin;
    struct buffer log_record;
};

void copier_deinit(struct copier *copier);

/*
 * What Windows' samples and waits weigh is not in their payloads. So a sample becomes one of
 * Pikes-Cpu, and a context switch gets a wait of Pikes-Cpu beside it.
 */
pk_error *copier_add(struct copier *copier, const struct event *event);
