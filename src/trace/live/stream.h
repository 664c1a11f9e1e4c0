/* Reads a real-time session's events as they are written. */
#pragma once

#include "trace/reader.h"
#include "trace/stream.h"

pk_error *live_stream_create(const struct live_options *options, struct read_context *context,
                             struct trace_stream **out);
/* Safe in any thread and in a signal handler. */
void live_stream_cancel(struct trace_stream *trace);
