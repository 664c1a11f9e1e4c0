/*
 * Joins the stacks that the .NET runtime writes as events to the events that they follow. The
 * survey only notes the buffers with its events. They are read when the first stack is wanted.
 */
#pragma once

#include "trace/etl/layouts.h"

struct managed_stack {
    struct sort_key order; /* the raw time and the place of the event that it belongs to */
    uint64_t frames_at;    /* in the spill */
    uint64_t depth;
};

/* A zeroed one is ready to use. */
struct managed_stacks {
    buffer_list buffers;
    bool has_any;
    bool is_read;
    struct spill frames;
    struct sorter joined;
    struct managed_stack ahead; /* the first that no event has passed */
    bool has_ahead;
    ARRAY(uint64_t) addresses; /* innermost first */
};

void managed_stacks_deinit(struct managed_stacks *stacks);

/* Sets stacks->addresses to the stack of one of the runtime's records. They ask in time order. */
pk_error *managed_stacks_find(struct managed_stacks *stacks, struct etl_file *file,
                              struct layouts *layouts, const struct record *record,
                              const struct buffer_entry *buffer);
