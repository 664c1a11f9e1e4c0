/* Turns events, schemas, stacks and losses into chunks, and hands them to a sink. */
#pragma once

#include "trace/catalog.h"
#include "trace/pikes/chunk.h"
#include "trace/pikes/dictionary.h"
#include "trace/pikes/encoder.h"
#include "trace/summary.h"

/* The same moment on three clocks. */
struct clock_point {
    int64_t trace;
    int64_t monotonic;
    int64_t wall;
};

struct writer {
    struct chunk_sink *sink;
    bool hurry;        /* set it to use the lighter codec */
    size_t chunk_size; /* before compression; it may be lowered */
    uint64_t written;  /* events that the sink has taken */
    uint64_t lost;     /* events that the sink has been told were lost */
    /* Events whose stacks found no room. The caller counts them, and a flush tells the sink. */
    uint64_t lost_stacks;
    uint64_t lost_stacks_told;

    struct catalog catalog;
    struct dictionary dictionary;
    struct encoder encoder;
    struct chunk_codec codec;
    struct buffer content;
    int64_t last_time;
    /* Events that came after a later one. They get a chunk of their own. */
    ARRAY(struct late_event) late;
    struct arena late_arena;
    size_t late_size;
    ARRAY(struct trace_loss) losses;
    struct note_set notes;
    struct note_set all_notes; /* also those that the sink has taken */
    ARRAY(struct bytes) schemas;
    uint64_t schema_bytes, stored_bytes;
};

void writer_init(struct writer *writer, struct chunk_sink *sink);
void writer_deinit(struct writer *writer);

pk_error *writer_session(struct writer *writer, int64_t start,
                         const struct trace_property *properties, size_t count);
pk_error *writer_clock(struct writer *writer, const struct clock_point *point);

/* Stores a compiled schema once, and sets *id. One that cannot be read is left out, with id 0. */
pk_error *writer_schema(struct writer *writer, struct bytes compiled, uint64_t *id);
/* The type lives as long as the writer. */
pk_error *writer_type(struct writer *writer, const struct type_description *description,
                      struct encoder_type **out);

/* The same for an event of wire/layout.h, unless *known has been set by an earlier call. */
pk_error *writer_own_type(struct writer *writer, const char *provider,
                          const struct pikes_event *event, struct encoder_type **known);

/* Events should come in time order. A few that do not are stored with their true times. */
pk_error *writer_event(struct writer *writer, const struct outgoing_event *event);
pk_error *writer_loss(struct writer *writer, const struct trace_loss *loss);
pk_error *writer_note(struct writer *writer, const struct trace_note *note);

/* Hands over all that is held back. */
pk_error *writer_flush(struct writer *writer);
/* Flushes, and repeats the schemas if that is cheap, so that one damaged chunk cannot cost them. */
pk_error *writer_finish(struct writer *writer);
/* After an error: forgets the events that are held back, so that losses can still be flushed. */
void writer_discard_events(struct writer *writer);
