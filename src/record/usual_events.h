/*
 * Moves the usual events from a pool straight into the writer's batch: those like one that the
 * drain has just delivered, with the same origin and type, and no activity.
 */
#pragma once

#include "record/definitions.h"
#include "record/merge.h"

enum {
    USUAL_LANES = 512
};

struct usual_lane {
    uint64_t tag; /* the reading's, mixed with the type; 0 if the entry is empty */
    struct lane_numbers numbers;
    uint32_t fixed_size;
    bool is_elapsed;
    struct encoder_type *type;
    struct origin *origin;
};

struct usual_event {
    const struct usual_lane *lane;
    const uint8_t *payload; /* in the pool */
    uint64_t age;
    uint32_t size;
    uint32_t stack;
};

/* Start it zeroed. */
struct usual_events {
    uint64_t tags;  /* how many have been given out */
    uint64_t chunk; /* the encoder's chunk that `lanes` are of */
    struct usual_lane lanes[USUAL_LANES];
    bool has_elapsed; /* some lane has it */
    struct usual_event chosen[BATCH_ROWS];
};

struct drain;

/* Call it before a reading is first used, and when it gets a new origin. */
void usual_events_forget(struct usual_events *usual, struct reading *reading);
/* Call it after the writer has taken an event, whose type has this index in the pool. */
void usual_events_learn(struct drain *drain, const struct reading *reading, uint16_t type_index,
                        const struct outgoing_event *event);
/*
 * Goes on with the drain's merge for as long as the oldest key is at least `least_key` and its
 * event is a usual one. It never takes the last record of a chunk or of a pass.
 */
pk_error *usual_events_take(struct drain *drain, uint64_t least_key);
