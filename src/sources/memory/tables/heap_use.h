/* Lays the live blocks that --heap recorded over the resident pages that --memory did. */
#pragma once

#include "sources/heap/tables/tracker.h"
#include "sources/memory/tables/tracker.h"

/* Start it zeroed, and give `memory` an observer. */
struct heap_use {
    struct memory_tracker memory;
    struct heap_tracker heap;
};

void heap_use_deinit(struct heap_use *use);
bool heap_use_wants(const struct event_type *type);
pk_error *heap_use_apply(struct heap_use *use, const struct event *event, struct row_sink *sink);

/* NULL if the process's blocks are not known. */
const struct heap_process *heap_use_blocks(const struct heap_use *use,
                                           const struct address_space *space);

/* What the last walk of a process's blocks found. Start it zeroed. */
struct live_estimate {
    uint64_t absent;     /* the bytes of live blocks that are not resident in the heap */
    uint64_t live_bytes; /* then */
    uint64_t heap_bytes;
    uint64_t credit; /* in blocks, toward the next walk */
};

/* The resident bytes of the heap that live blocks have, as of the measurement just made. */
pk_error *heap_resident_live(const struct heap_process *process, const struct address_space *space,
                             struct live_estimate *estimate, uint64_t *out);

struct pin {
    struct heap_block block;
    uint64_t pinned;
};

typedef ARRAY(struct pin) pin_list;

/* Replaces *out with the blocks that have free resident memory just below them. */
pk_error *heap_find_pins(const struct heap_process *process, const struct address_space *space,
                         pin_list *out);
