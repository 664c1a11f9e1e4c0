/* What is known about one trace without reading its events. */
#pragma once

#include "base/bytes.h"
#include "trace/notes.h"

/* The numbers are stored in traces. */
enum loss_cause {
    LOSS_BUFFER_FULL = 0,
    LOSS_TOO_LARGE = 1,
    LOSS_OVERWRITTEN = 2,
    LOSS_CORRUPTED = 3, /* the program wrote over its buffers */
    LOSS_TOO_MANY_TYPES = 4,
    LOSS_NO_BUFFER = 5,     /* the program could not map the session's buffers */
    LOSS_NOT_SAVED = 6,     /* the trace file could not be written */
    LOSS_SLOW_CONSUMER = 7, /* only that live consumer lacks them */
    LOSS_CAUSES,
};

/* "the buffer was full" */
const char *loss_cause_text(enum loss_cause cause);
/* "buffer_full" */
const char *loss_cause_key(enum loss_cause cause);

/* Events that were written but are not in the trace. */
struct trace_loss {
    uint64_t count;
    int64_t first_time;
    int64_t last_time;
    uint32_t pid; /* 0 with tid 0: no one thread */
    uint32_t tid;
    enum loss_cause cause;
};

/* Adds `more` to `loss` if they have the same thread and cause, and says whether they did. */
bool loss_absorb(struct trace_loss *loss, const struct trace_loss *more);

/* A fact about the recording, such as "host" or "command". */
struct trace_property {
    const char *key;
    const char *value;
};

/* The TRACE_LOGFILE_HEADER of an .etl file. All zeros, but for the clock, if that is damaged. */
struct windows_log {
    struct bytes header; /* as stored, with pointers of `pointer_size` and then the two names */
    const char *session_name;
    const char *file_name;
    uint8_t version[4]; /* of Windows, major and minor, and then of the log's layout */
    uint32_t build;
    uint32_t processors;
    uint32_t pointer_size;
    uint32_t cpu_mhz;
    uint32_t mode; /* EVENT_TRACE_FILE_MODE_* and the like */
    uint32_t buffer_size;
    uint32_t buffers_written;
    uint32_t events_lost;
    uint32_t buffers_lost;
    uint32_t clock;     /* 1 performance counter, 2 system time, 3 processor cycles */
    uint64_t frequency; /* of that clock, in hertz */
    int64_t raw_start;  /* its reading at `start_time` */
    uint64_t boot_time; /* FILETIMEs */
    uint64_t start_time;
    uint64_t end_time;     /* 0 if the log was never closed */
    uint64_t buffers_read; /* whose events have all been delivered; it grows */
};

struct trace_summary {
    const char *path;
    const char *format; /* "pikes 1.0" */
    uint64_t size;      /* bytes */
    int64_t start;      /* of the recording, in nanoseconds since 1970 UTC */
    int64_t end;
    int64_t first_event; /* its time, in a .pikes file that has one; else 0 */
    int64_t last_event;  /* likewise */
    const struct trace_property *properties;
    size_t property_count;
    const struct trace_loss *losses; /* one for each thread and cause */
    size_t loss_count;
    const struct trace_note *notes;
    size_t note_count;
    uint64_t events; /* in a .pikes file, as its index counts them; else 0 */
    uint64_t lost;
    uint64_t lost_stacks; /* events that were recorded without their stacks, for want of room */
    uint64_t unreadable;  /* events known to be in damaged parts of the file */
    bool damaged;
    bool lacks_last_clock; /* a finished .pikes file whose index follows no clock chunk */
    const struct windows_log *windows; /* NULL unless it is an .etl file */
};

/* A sentence, in a trace whose rows stand for more than was recorded. */
#define TRACE_ESTIMATES_PROPERTY "estimates"

/* "" if the trace does not say. */
const char *trace_property(const struct trace_summary *trace, const char *key);
