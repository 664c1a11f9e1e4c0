/* Which recordings a trace holds events of, so that copies of one can be told from other traces. */
#pragma once

#include "base/buffer.h"
#include "trace/summary.h"

/* The property in which a cut or merged trace lists the parts that it was made from. */
#define LINEAGE_PROPERTY "made_from"

/* A recording, or one numbered file of it. Each copy of a part counts its losses from its start. */
struct trace_part {
    uint64_t recording;
    int64_t first_event;  /* which tells numbered files apart; or WHOLE_RECORDING */
    uint64_t overwritten; /* the losses of the copy, as it was recorded */
    uint64_t other_lost;
};

#define WHOLE_RECORDING (-1)

/* Start it zeroed. */
typedef ARRAY(struct trace_part) lineage;

void lineage_deinit(lineage *parts);
/* Adds those of a trace. One with no start has none. */
pk_error *lineage_add_trace(lineage *parts, const struct trace_summary *trace);
/* Adds those in a text from lineage_write, as far as it makes sense. */
pk_error *lineage_add_text(lineage *parts, const char *text);
/* Sorts the parts, and leaves out those that say nothing new. */
void lineage_write(lineage *parts, struct buffer *out);

bool parts_are_same(const struct trace_part *a, const struct trace_part *b);

/* A trace that may have been cut or merged by a release that did not say from what. */
bool lineage_is_unknown(const struct trace_summary *trace);
/* Whether such a trace can have been made from the other. */
bool lineage_may_include(const struct trace_summary *unknown, const struct trace_summary *other);
