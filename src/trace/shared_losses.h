/* Has the traces of one reader count each loss once, and not at all if another has the event. */
#pragma once

#include "trace/stream.h"

/* Changes the streams' summaries. What they then point to is in the arena. */
pk_error *shared_losses_settle(struct trace_stream *const *streams, size_t count,
                               const uint32_t *groups, struct arena *arena);
