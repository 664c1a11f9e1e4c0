/* What OpenTrace opens. */
#pragma once

#include "trace/reader.h"
#include "trace/repeats.h"
#include "win/consumer/record.h"

#include <stdatomic.h>

/* A .pikes file has no buffers of the Windows kind, so this many events count as one. */
enum {
    EVENTS_PER_BUFFER = 1024
};

struct trace {
    /* While ProcessTrace runs. What each event needs comes first, for the sake of the cache. */
    struct reader *reader; /* NULL for a session that could not be reached */
    const struct event *next;
    struct ahead *ahead;   /* NULL unless it is merged with many others */
    size_t left_in_buffer; /* 0 until the header event */
    struct records records;
    ULONG filled;
    const uint64_t *buffers_read; /* of an .etl file; else NULL */
    /* The two forms have one layout. The strings are in the caller's form. */
    EVENT_TRACE_LOGFILEW logfile;
    struct buffer header; /* the header event's data */
    const struct trace_summary *summary;
    int64_t start;
    bool has_stored_header;
    int64_t last_time; /* of a session: its latest event, and the losses that have been reported */
    uint64_t lost;

    TRACEHANDLE handle;
    const char *name; /* of the file or the session */
    bool is_live;
    bool was_read;
    bool is_cancelled; /* so a reader that replaces this one is too */
    struct arena arena;
    struct run *run; /* the ProcessTrace that has it. This and the next need the handles' lock. */
    bool is_closed;
};

/* One call of ProcessTrace. */
struct run {
    struct trace **traces;
    size_t count;
    int64_t from;
    int64_t to;
    atomic_bool is_over;
    ULONG result;
    struct repeats repeats; /* among the traces */
};

/* Fills in the caller's struct. */
ULONG trace_create(EVENT_TRACE_LOGFILEW *logfile, bool is_wide, struct trace **out);
void trace_destroy(struct trace *trace);
/* Reads the file again from its start, or connects to the session again. */
ULONG trace_reopen(struct trace *trace);
/* Ends a session's events after those that have been written. Safe in any thread. */
void trace_cancel(struct trace *trace);
