/* Reads the events out of one events chunk after another. The content may be hostile. */
#pragma once

#include "base/array.h"
#include "trace/catalog.h"
#include "trace/pikes/chunk.h"
#include "trace/pikes/stored_stacks.h"

enum {
    DECODER_STACKS_AHEAD = 32
};

/* An event whose payload has been put together. */
struct unpacked_event {
    int64_t time;
    uint32_t size;
    uint32_t lane;
};

/* Start it zeroed. */
struct decoder {
    struct buffer content; /* the caller puts the decompressed chunk here */
    uint32_t left;         /* events */
    int64_t last_time;
    ARRAY(struct decoder_type) types;
    ARRAY(struct decoder_origin) origins;
    ARRAY(struct decoder_lane) lanes;
    ARRAY(uint64_t) previous;
    ARRAY(struct cursor) columns;
    ARRAY(struct bytes) pieces;

    /* Events are unpacked in batches. */
    uint32_t packed; /* how many are in no batch yet */
    int64_t time;    /* of the last that is */
    ARRAY(struct unpacked_event) batch;
    struct buffer payloads; /* each at a multiple of 8 */
    pk_error *error;        /* that cut the batch short */

    const struct unpacked_event *next, *end; /* what is left of the batch */
    uint32_t same_lane; /* that of an event which differs only in time and payload, or MAX_LANES */
    struct cursor rest; /* of the content, after the columns */
    struct stored_stacks *stored;
    struct stored_dictionary *dictionary;
    struct cursor stacks;
    size_t next_stack, stacks_ahead;
    uint64_t stack_numbers[DECODER_STACKS_AHEAD];
    struct pikes_guid activities[2];
    struct catalog *catalog;
    struct cursor log_records;
    struct windows_entry entry;
    struct event event;
};

/* Leaves it zeroed. */
void decoder_deinit(struct decoder *decoder);

/*
 * Errors give the offset in the content, not in the file. decoder_start is decoder_open and then
 * decoder_bind. A NULL `stored` leaves out the stacks.
 */
pk_error *decoder_start(struct decoder *decoder, const struct chunk_header *header,
                        struct catalog *catalog, struct stored_stacks *stored);
pk_error *decoder_bind(struct decoder *decoder, struct catalog *catalog,
                       struct stored_stacks *stored);

/* These two touch nothing but the decoder, so another thread may call them before decoder_bind. */
pk_error *decoder_open(struct decoder *decoder, const struct chunk_header *header);
/* Makes the next batch, of about so many bytes. Damage is told when its place is reached. */
pk_error *decoder_unpack(struct decoder *decoder, size_t bytes);

/* For decoder_next. */
pk_error *decoder_refill(struct decoder *decoder);
pk_error *decoder_change_lane(struct decoder *decoder, uint32_t index);

static inline size_t decoder_padded(size_t size)
{
    return (size + 7) & ~(size_t)7;
}

/* For the next event of the batch, once its lane is set. */
static inline void decoder_take(struct decoder *decoder)
{
    const struct unpacked_event *next = decoder->next++;
    struct bytes *payload = &decoder->event.payload;
    *payload = bytes_of(payload->data + decoder_padded(payload->size), next->size);
    decoder->event.time = next->time;
    decoder->left--;
}

/* Fills decoder->event. Call it only while decoder->left is not 0. */
static inline pk_error *decoder_next(struct decoder *decoder)
{
    if (UNLIKELY(decoder->next == decoder->end))
        TRY(decoder_refill(decoder));
    if (decoder->next->lane != decoder->same_lane)
        TRY(decoder_change_lane(decoder, decoder->next->lane));
    decoder_take(decoder);
    return NULL;
}
