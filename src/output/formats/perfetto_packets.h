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
    PACKET_PERF_SAMPLE = 66,
};

/* A zeroed one is ready to use. Running out of memory is sticky, in `out`. */
struct packets {
    struct buffer out;
    bool has_started;
    uint64_t track_count;
    struct pair_map tracks, names, counters, interned;
    ARRAY(const struct stack_frame *) frames;
    struct buffer text;
};

void packets_deinit(struct packets *packets);

/* Starts a packet. End it with protobuf_end. */
size_t packets_begin(struct packets *packets, int64_t time);

/* These may append packets of their own. */
uint64_t packets_thread_track(struct packets *packets, const union cell *row);
uint64_t packets_child_track(struct packets *packets, uint64_t parent, const char *name);
/* Of the row's process. The name must outlive the packets. */
uint64_t packets_counter_track(struct packets *packets, const union cell *row, const char *name);
uint64_t packets_callstack(struct packets *packets, const struct stack *stack, int64_t time);
