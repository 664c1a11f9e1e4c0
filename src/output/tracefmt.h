/* Events as the lines of Windows' tracefmt, and its summary of them. */
#pragma once

#include "base/buffer.h"
#include "trace/reader.h"

#define TRACEFMT_PREFIX "[%9!d!]%8!04X!.%3!04X!::%4!s! [%1!s!]"
#define TRACEFMT_SEQUENCE_PREFIX "[%9!d!]%8!04X!.%3!04X!::%4!s! %7!08X! [%1!s!]"
#define TRACEFMT_CSV_HEADER \
    "Module,Name,Thread,Time,Sequence,Process,CPU,Function,Level,Flags,Message\n"

struct tracefmt_options {
    const char *prefix; /* as in TRACE_FORMAT_PREFIX */
    bool is_csv;
    bool is_utc;  /* else times are this machine's */
    bool is_fine; /* times have 7 decimals, and not 3 */
};

struct tracefmt;

pk_error *tracefmt_create(const struct tracefmt_options *options, struct tracefmt **out);
void tracefmt_destroy(struct tracefmt **address);

/* Appends the event's line. The log's own header events have none. All are of one reader. */
pk_error *tracefmt_append(struct tracefmt *tracefmt, const struct event *event, struct buffer *out);
/* Of the events so far. */
void tracefmt_append_summary(const struct tracefmt *tracefmt, const struct reader *reader,
                             struct buffer *out);
