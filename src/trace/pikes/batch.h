/*
 * Events wait in a batch until there are enough to be cut into columns one column at a time. Such
 * loops keep their state in registers, and take half the instructions of a loop over events.
 */
#pragma once

#include "base/array.h"
#include "trace/pikes/layout.h"
#include "trace/pikes/pieces.h"

enum {
    BATCH_ROWS = 256,
    BATCH_PAYLOAD_BYTES = 16 << 10, /* of payloads, but for the last */
    BATCH_PADDING = 32, /* after them, so that they can be copied and loaded in whole words */
};

/* Where a type or an origin is in the chunk being built. Zero it whenever the rest changes. */
struct chunk_place {
    uint64_t chunk; /* valid if this is encoder.chunk */
    uint32_t index;
};

struct encoder_type {
    struct bytes description; /* from type_description_write */
    struct layout layout;
    struct chunk_place place;
    uint32_t first_column;
    /* The steps at the start of the layout that have a fixed width, and that each payload of the
     * chunk has had so far; and their bytes. */
    uint32_t fixed_steps;
    uint32_t fixed_size;
    /* Its events' places in batch.order. */
    uint32_t batch_start;
    uint32_t batch_end;
    const struct event_type *type; /* as a reader will see it */
};

struct lane_numbers {
    uint32_t first_previous;
    uint16_t lane;
    uint16_t type;
};

struct batch_row {
    uint32_t start; /* in `payloads` */
    uint32_t size;
    struct lane_numbers numbers;
};

struct batch {
    int64_t times[BATCH_ROWS];
    uint32_t stacks[BATCH_ROWS];
    struct batch_row rows[BATCH_ROWS];
    uint32_t rests[BATCH_ROWS];   /* the number for each event's last column */
    uint8_t order[BATCH_ROWS];    /* the events, with those of a type together */
    uint64_t numbers[BATCH_ROWS]; /* for one column */
    struct encoder_type *types[BATCH_ROWS];
    size_t type_count;
    uint8_t payloads[BATCH_PAYLOAD_BYTES + PIKES_MAX_PAYLOAD + BATCH_PADDING];
};

static ALWAYS_INLINE void batch_row_set(struct batch_row *row, size_t start, size_t size,
                                        const struct lane_numbers *numbers)
{
    row->start = (uint32_t)start;
    row->size = (uint32_t)size;
    memcpy(&row->numbers, numbers, sizeof *numbers);
}

/* What a chunk's events have become so far. */
struct chunk_columns {
    ARRAY(struct buffer) list;
    struct buffer stacks;
    struct piece_table pieces;
    ARRAY(struct encoder_type *) types;
    ARRAY(uint64_t) previous; /* for each step of each lane */
    int64_t last_time;
};

/* Appends the first `count` events. Each payload has at least its type's `fixed_size`. */
pk_error *batch_encode(struct batch *batch, size_t count, struct chunk_columns *columns);
