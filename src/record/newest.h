/*
 * Keeps the newest chunks in memory, for a recording that overwrites but whose events must still
 * pass through the recorder. Start it zeroed, with a limit.
 */
#pragma once

#include "record/tally.h"

struct chunk_queue {
    struct kept_chunk *first, *last;
};

struct newest_chunks {
    uint64_t limit; /* in bytes before compression */
    uint64_t size;
    struct chunk_queue events; /* and losses */
    struct chunk_queue others; /* which are small, and all stay */
    struct loss_tally dropped;
    uint64_t dropped_chunks; /* of events */
    uint64_t dropped_events;
};

void newest_deinit(struct newest_chunks *newest);

/* To make room, it drops only among the first `droppable` chunks of events that it was given. */
pk_error *newest_add(struct newest_chunks *newest, const struct chunk *chunk, uint64_t droppable);
/* Gives the sink a count of what was dropped, and then all that it has. It keeps them. */
pk_error *newest_write(const struct newest_chunks *newest, struct chunk_sink *sink);
