/* Moves events from a pool to a writer, in time order, and accounts for each one that is missing.
 */
#pragma once

#include "base/heap.h"
#include "record/definitions.h"
#include "record/shared_stacks.h"
#include "record/timeline.h"
#include "record/usual_events.h"

/*
 * Sees each event in order, with its payload still in the pool. That is before the writer does for
 * a thread's first event of a type, and may be up to a batch later for others.
 */
struct drain_observer {
    pk_error *(*follow)(void *context, const struct outgoing_event *event);
    void *context;
};

/* Gets a provider's events from an id on, which are then not stored. */
struct drain_taker {
    const char *provider;
    uint16_t first_id;
    pk_error *(*take)(struct drain_taker *taker, unsigned id, const struct outgoing_event *event);
    uint64_t count;
};

/* It is large. Start it zeroed. */
struct drain {
    const struct pk_pool *pool;
    struct timeline *timeline;
    struct writer *writer;
    /* Nanoseconds for which later events are held back behind a write in progress, or 0. */
    int64_t patience;
    /* Or NULL. It is followed once a pass has fixed its end, so it knows what led to the events. */
    struct processes *processes;
    struct drain_observer observer;
    struct drain_taker *taker; /* or NULL */

    struct shared_stacks stacks;
    bool has_missed; /* some event that was not too large was lost in the pool */

    bool evicts; /* see placement_should_evict */
    struct merge merge;
    min_heap heap; /* of the chunks that have yet to join the merge */
    struct usual_events usual;
    uint32_t unannounced; /* chunks emptied since waiting writers were last woken */
    struct reading readings[PK_POOL_MAX_CHUNKS];
    struct pool_type types[PK_POOL_TYPES];
    uint64_t drops[PK_POOL_LOSSES][PK_DROP_CAUSES];
};

void drain_init(struct drain *drain, const struct pk_pool *pool, struct timeline *timeline,
                struct writer *writer);
void drain_deinit(struct drain *drain);

/* Takes the events written so far, and empties full chunks. *full_left: some are still to empty. */
pk_error *drain_pass(struct drain *drain, bool *full_left);
/* Takes all that is left in a closed pool. In overwrite mode this is the only pass. */
pk_error *drain_last_pass(struct drain *drain);
/* Whether an event from before the one in hand may have been dropped. */
bool drain_has_missed(const struct drain *drain);
/* Every event for the writer that was ever written to the pool or dropped. It works after an error
 * too. */
uint64_t drain_total(const struct drain *drain);
