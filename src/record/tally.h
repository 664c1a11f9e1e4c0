/* What a named session keeps of chunks: those that every reader needs, and a count of the rest. */
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "trace/pikes/chunk.h"
#include "trace/summary.h"

/* The session's chunk, schemas and stacks, which start each file and stream. Start it zeroed. */
struct preamble {
    ARRAY(struct chunk) chunks;
    uint64_t size;
    struct arena arena;
    struct map checksums;
};

static inline bool preamble_takes(enum chunk_kind kind)
{
    return kind == CHUNK_SESSION || kind == CHUNK_SCHEMA || kind == CHUNK_STACKS;
}

void preamble_deinit(struct preamble *preamble);
/* *added is false for a chunk of another kind, or one that it has. */
pk_error *preamble_add(struct preamble *preamble, const struct chunk *chunk, bool *added);

static inline uint64_t chunk_stored_size(const struct chunk_header *header)
{
    return sizeof *header + header->stored_size;
}

/* What is missing because chunks were left out. Start it zeroed. */
struct loss_tally {
    struct trace_loss by_cause[LOSS_CAUSES + 1];
};

/* A chunk's events count under `cause`, and need only its header. Its losses keep their causes. */
pk_error *tally_add(struct loss_tally *tally, const struct chunk *chunk, enum loss_cause cause);
/* Puts it in one losses chunk, if it has anything, and empties it. */
pk_error *tally_write(struct loss_tally *tally, struct chunk_sink *sink);
