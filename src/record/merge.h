/*
 * The chunks of a pool whose records overlap in time, and which of them has the oldest. However
 * many chunks are full, these are only about one for each processor.
 */
#pragma once

#include "trace/pikes/encoder.h"
#include "wire/pool.h"

/* How far one chunk has been read. */
struct reading {
    const uint8_t *at;
    const uint8_t *end; /* of what is published, as of this pass */
    uint64_t next_time; /* of the record at `at`, or 0 */
    uint64_t accounted; /* events of this chunk that were delivered or reported lost, ever */
    uint64_t tag;       /* new with each origin; see usual_events.h */
    uint64_t head;      /* as of this pass */
    bool is_full;
    uint8_t activity_size; /* for the next event */
    struct pikes_guid activities[2];
    struct origin origin;
};

/* A program may change a record at any time, so what is checked must be what is used. */
static ALWAYS_INLINE uint32_t load_once_u32(const uint8_t *from)
{
    uint32_t value = load_u32(from);
    __asm__("" : "+r"(value));
    return value;
}

static ALWAYS_INLINE uint64_t load_once_u64(const uint8_t *from)
{
    uint64_t value = load_u64(from);
    __asm__("" : "+r"(value));
    return value;
}

enum {
    MERGE_PLACE_BITS = 10
};

_Static_assert(PK_POOL_MAX_CHUNKS <= 1 << MERGE_PLACE_BITS, "every chunk needs a place");

/*
 * A chunk's key is the age of its next record, above its place in `chunks`. The keys are the leaves
 * of a tree in which node n holds the larger of nodes 2n and 2n + 1. Unlike a heap, that takes no
 * branch on them, which matters when the events of busy threads interleave at random.
 */
struct merge {
    uint64_t until;  /* ages count back from this time */
    uint64_t oldest; /* the largest key */
    size_t count;
    struct reading *chunks[PK_POOL_MAX_CHUNKS];
    uint64_t nodes[2 * PK_POOL_MAX_CHUNKS];
};

static inline uint64_t merge_key(const struct merge *merge, uint64_t time, size_t place)
{
    return MIN(merge->until - time, UINT64_MAX >> MERGE_PLACE_BITS) << MERGE_PLACE_BITS | place;
}

static inline size_t merge_place(uint64_t key)
{
    return key % (1 << MERGE_PLACE_BITS);
}

/* After `chunks` has changed. It must not be empty. */
static inline void merge_start(struct merge *merge)
{
    uint64_t *nodes = merge->nodes;
    for (size_t place = 0; place < merge->count; place++)
        nodes[merge->count + place] = merge_key(merge, merge->chunks[place]->next_time, place);
    for (size_t node = merge->count - 1; node > 0; node--)
        nodes[node] = MAX(nodes[2 * node], nodes[2 * node + 1]);
    merge->oldest = nodes[1];
}

/* Gives the chunk at `place` a new key, and returns the largest. The caller stores that. */
static ALWAYS_INLINE uint64_t merge_change(struct merge *merge, size_t place, uint64_t key)
{
    for (size_t node = merge->count + place; node > 1; node /= 2) {
        merge->nodes[node] = key;
        key = MAX(key, merge->nodes[node ^ 1]);
    }
    return key;
}
