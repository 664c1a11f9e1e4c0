/* The table `traces`, and the key by which datasets know a trace. */
#include "output/relation.h"

#include "base/utf8.h"
#include "trace/lineage.h"

#include <xxhash.h>

const struct datum_column trace_columns[TRACE_COLUMNS] = {
    {"trace_id", DATUM_INTEGER}, {"start_time", DATUM_TIME}, {"end_time", DATUM_TIME},
    {"lost", DATUM_INTEGER},     {"hostname", DATUM_TEXT},   {"command", DATUM_TEXT},
    {"system", DATUM_TEXT},      {"build", DATUM_TEXT},
};

/* The numbered files of a named session all have its start, so their first events stand in. */
int64_t trace_key(const struct trace_summary *trace)
{
    const char *host = trace_property(trace, "host");
    /* A cut or a merge must not take the place of a trace that has more. */
    const char *made_from = trace_property(trace, LINEAGE_PROPERTY);
    const int64_t extent[] = {trace->start, trace->end, trace->first_event, (int64_t)trace->events,
                              (int64_t)trace->size};
    if (*made_from)
        return (int64_t)(XXH3_64bits_withSeed(made_from, strlen(made_from),
                                              XXH3_64bits(extent, sizeof extent)) >>
                         1);
    bool may_be_part = *trace_property(trace, "session") && trace->first_event;
    int64_t time = may_be_part ? trace->first_event : trace->start;
    return (int64_t)(XXH3_64bits_withSeed(host, strlen(host), (uint64_t)time) >> 1);
}

pk_error *relation_read_trace(struct relation_reader *reader, const struct trace_summary *trace,
                              const char *build, struct datum out[TRACE_COLUMNS])
{
    const char *texts[] = {trace_property(trace, "host"), trace_property(trace, "command"),
                           trace_property(trace, "system"), build ? build : ""};
    *out++ = (struct datum){DATUM_INTEGER, .number = trace_key(trace)};
    *out++ = (struct datum){DATUM_TIME, .number = trace->start};
    *out++ = (struct datum){DATUM_TIME, .number = trace->end};
    *out++ = (struct datum){DATUM_INTEGER, .number = (int64_t)trace->lost};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct buffer *room = &reader->texts[i];
        buffer_clear(room);
        utf8_append_valid(room, bytes_of_string(texts[i]));
        TRY(buffer_check(room));
        out[i] = (struct datum){room->size ? DATUM_TEXT : DATUM_NULL, .text = buffer_bytes(room)};
    }
    return NULL;
}
