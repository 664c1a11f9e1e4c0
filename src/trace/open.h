/* Turns a path into streams: a trace, the traces in an archive, or those in a folder. */
#pragma once

#include "trace/stream.h"

struct stream_sink {
    struct read_context *context;
    /* Takes over the stream, also if it fails. */
    pk_error *(*add)(struct stream_sink *sink, struct trace_stream *stream);
    size_t added;
};

/* Whether the file at `path` is one of the traces that reading the folder gives. */
bool folder_has_trace(const char *folder, const char *path);

/* "-" is standard input. It fails unless the path gives at least one trace. */
pk_error *open_path(struct stream_sink *sink, const char *path);
