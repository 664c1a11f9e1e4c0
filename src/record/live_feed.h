/*
 * A real-time session's consumers. Each has a bounded queue and none is ever waited for: one that
 * falls behind loses its oldest chunks, and is told of them.
 */
#pragma once

#include "record/tally.h"

enum {
    MOST_CONSUMERS = 64
};

struct consumer {
    int fd;
    struct queued *first, *last;
    size_t queued_size;
    struct queued *sending;   /* no longer in the queue */
    size_t sent;              /* bytes of that */
    size_t preamble_sent;     /* chunks */
    struct loss_tally missed; /* and not yet told */
};

/* Set the first two members, and zero the rest. */
struct live_feed {
    const struct preamble *preamble;
    size_t queue_limit; /* bytes */
    struct consumer consumers[MOST_CONSUMERS];
    size_t count;
    struct consumer backlog; /* fills while there is no consumer, and goes to the next */
    uint64_t missed;
    uint64_t chunks_missed;
};

/* Takes over the descriptor. There must be room. */
void live_feed_add(struct live_feed *live_feed, int fd);
/* For chunks that are not in the preamble. */
pk_error *live_feed_put(struct live_feed *live_feed, const struct chunk *chunk);
/* Sends what can be sent at once, and forgets consumers that have left. */
void live_feed_serve(struct live_feed *live_feed);
/* Sends the rest to consumers for as long as they take it, ends their streams, and frees all. */
void live_feed_finish(struct live_feed *live_feed, int64_t end_time);
