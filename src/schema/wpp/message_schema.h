/*
 * Makes an ordinary schema of a WPP format, so that all that reads, shows or stores events takes
 * WPP's too. The schema's first fields are not in the message as it was written: they say where in
 * the source it is from, and hold what its text shows of the header.
 */
#pragma once

#include "schema/event.h"
#include "schema/wpp/formats.h"

/* What a message's header says. */
struct wpp_header {
    uint64_t filetime;
    uint32_t tid, pid, cpu, sequence;
};

struct wpp_header wpp_header_of(const struct event *event, uint32_t sequence);

struct wpp_schema {
    struct schema_provider provider; /* with one event */
    struct bytes source;             /* the fields that are the same in every such message */
    uint16_t header_parts;           /* a bit for each insertion under 10 that has a field */
};

/* The result points into the format too. */
pk_error *wpp_schema_create(const struct wpp_format *format, size_t pointer_size, bool has_sequence,
                            struct arena *arena, const struct wpp_schema **out);

/* Appends the payload that the schema describes. */
void wpp_schema_payload(const struct wpp_schema *schema, const struct wpp_header *header,
                        struct bytes arguments, struct buffer *out);

/* It points into a payload. */
struct wpp_source {
    const char *function, *file;
    uint32_t line;
    uint32_t sequence; /* or 0 */
};

/* Reads those first fields back. False, leaving *out, if the event has no such schema. */
bool wpp_event_source(const struct event *event, struct wpp_source *out);
/* Whether it is "function", "file", "line" or "flags". */
bool wpp_is_source_field(const char *name);
/* "LEVEL", "FLAGS", "MJ" or "MN" as the format has it, or "". NULL if memory ran out. */
const char *wpp_attribute(const struct schema_event *event, const char *key, struct arena *arena);
