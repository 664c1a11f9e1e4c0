/* Builds the content of one events chunk after another, from events in time order. */
#pragma once

#include "base/map.h"
#include "trace/pikes/batch.h"
#include "trace/pikes/chunk.h"

/* A thread on a processor. The names end in NUL, and the bytes after that are zeros. */
struct origin {
    uint32_t pid;
    uint32_t tid;
    uint32_t cpu;
    char thread_name[128];
    char process_name[128];
    struct chunk_place place;
};

struct outgoing_event {
    int64_t time;
    struct encoder_type *type;
    struct origin *origin;
    struct bytes activities; /* none, an id, or an id and a related one */
    struct bytes payload;    /* at most PIKES_MAX_PAYLOAD */
    uint32_t stack;          /* a number from the writer's dictionary, or 0 */
    struct bytes log_record; /* what a Windows event log adds, as it is stored; or empty */
};

struct lane {
    uint64_t key;
    struct lane_numbers numbers;
};

enum {
    /* Large enough to compress well, and small enough for a reader to hold one for each file. */
    ENCODER_CHUNK_SIZE = 512 << 10,
};

/* Start it zeroed. */
struct encoder {
    uint64_t chunk; /* counts from 1 once the first event has come */
    size_t count;   /* without the batch */
    size_t size;    /* about what the content will take, without the batch */
    int64_t first_time;

    /*
     * A caller may itself add events of known lanes that have their type's `fixed_size`,
     * while batch_bytes stays below batch_limit. That is 0 between chunks.
     */
    struct batch *batch;
    size_t batch_count;
    size_t batch_bytes;
    size_t batch_limit;

    struct buffer type_table, origin_table, lane_table, log_records;
    struct map origins;
    ARRAY(struct lane) lanes;
    size_t last_lane;
    uint16_t *lane_slots; /* a hash table of lane numbers, from 1 */
    struct chunk_columns columns;
};

void encoder_deinit(struct encoder *encoder);

/*
 * The time must not be before the last event's. Sets *is_full once the content is to be finished:
 * it has about `chunk_size` bytes, or no room for another lane.
 */
pk_error *encoder_add(struct encoder *encoder, const struct outgoing_event *event,
                      size_t chunk_size, bool *is_full);

/* Replaces `out` with the content, sets the header's count and times, and starts the next chunk. */
pk_error *encoder_finish(struct encoder *encoder, uint64_t dictionary_id, struct buffer *out,
                         struct chunk_header *header);

static inline bool encoder_is_empty(const struct encoder *encoder)
{
    return !encoder->count && !encoder->batch_count;
}

/* The lane of an event that was just added, or NULL if its chunk is over or it has activities. */
const struct lane *encoder_known_lane(const struct encoder *encoder,
                                      const struct outgoing_event *event);
