/* Perfetto's trace packets: their framing, the tracks of threads, and interned call stacks. */
#pragma once

#include "base/array.h"
#include "base/pair_map.h"
#include "output/formats/protobuf.h"
#include "query/table/column.h"
#include "schema/stack.h"

/* Fields of TracePacket. */
enum {
    PACKET_TRACK_EVENT = 11,
    PACKET_PROFILE = 37,
    PACKET_PERF_SAMPLE = 66,
};

/* Fields of TrackEvent, and its types. */
enum {
    EVENT_ANNOTATION = 4,
    EVENT_TYPE = 9,
    EVENT_TRACK = 11,
    EVENT_CATEGORY = 22,
    EVENT_NAME = 23,
    EVENT_COUNTER_VALUE = 30,
    SLICE_BEGIN = 1,
    SLICE_END = 2,
    INSTANT = 3,
    COUNTER = 4,
};

/* A zeroed one is ready to use. Running out of memory is sticky, in `out`. */
struct packets {
    struct buffer out;
    bool has_started, has_clocks;
    uint64_t track_count, profile_count;
    int64_t latest; /* the time of any packet */
    struct pair_map tracks, names, counters, interned;
    ARRAY(const struct stack_frame *) frames;
    struct buffer text;
};

void packets_deinit(struct packets *packets);

/* Starts a packet. End it with protobuf_end. */
size_t packets_begin(struct packets *packets, int64_t time);

/* Whole packets: a counter's value, and what a heap profile needs before it to have a time. */
void packets_count(struct packets *packets, uint64_t track, int64_t time, uint64_t value);
void packets_equate_clocks(struct packets *packets);

/* These may append packets of their own. */
uint64_t packets_thread_track(struct packets *packets, const union cell *row);
uint64_t packets_child_track(struct packets *packets, uint64_t parent, const char *name);
/* Of the row's process. The name must outlive the packets. */
uint64_t packets_counter_track(struct packets *packets, const union cell *row, const char *name);
uint64_t packets_callstack(struct packets *packets, const struct stack *stack, int64_t time);
