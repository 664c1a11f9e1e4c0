/* What a reader of one file format gives to reader.c. */
#pragma once

#include "base/watch.h"
#include "trace/catalog.h"
#include "trace/merge.h"
#include "trace/reader.h"
#include "trace/stack_table.h"
#include "trace/summary.h"

/* What all the streams of one reader share. */
struct read_context {
    struct catalog catalog;
    struct stack_table stacks;
    struct warning_sink warnings;
    struct watch *watch;          /* or NULL */
    struct symbol_search *search; /* for the files of modules; or NULL */
    struct wpp_search *wpp;       /* NULL until a WPP message is met */
    /* Events outside this range are not wanted, so a stream may pass over them. */
    int64_t from;
    int64_t to;
    bool without_stacks;        /* nor are stacks */
    bool has_spare_thread;      /* a stream may start one, and clears this while it runs */
    bool has_skipped;           /* a file in a folder or an archive could not be read */
    struct type_demand *demand; /* or NULL */
};

/* For a stream that has to work to make such events. */
static inline pk_error *read_context_wants(const struct read_context *context,
                                           const struct event_type *type, bool *out)
{
    *out = !type->is_background;
    return context->demand ? context->demand->ask(context->demand, type, out) : NULL;
}

struct trace_stream {
    struct stream events; /* oldest first */
    struct trace_summary summary;
    void (*destroy)(struct trace_stream *stream);
    const struct trace_file *file; /* of a .pikes file, to read it again; else NULL */
};

/* A file that can be read at any offset. */
struct trace_file {
    int fd;
    const char *path; /* lives as long as the reader */
    uint64_t size;
};

struct trace_format {
    pk_error *(*recognize)(const struct trace_file *file, bool *is_mine);
    /* Takes over the descriptor, also if it fails. */
    pk_error *(*create)(const struct trace_file *file, struct read_context *context,
                        struct trace_stream **out);
};
