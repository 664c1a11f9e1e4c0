/* An .etl file as a run of buffers: judging their headers, loading them and searching for them. */
#pragma once

#include "trace/etl/clock.h"
#include "trace/stream.h"

enum {
    BUFFER_HEADER_SIZE = 72,
    LARGEST_BUFFER = 64 << 20, /* Windows allows 16 MB */
};

enum {
    BUFFER_EVENTS_LOST = 0x2,
    BUFFER_BUFFERS_LOST = 0x4,
    BUFFER_WIDE_PROCESSOR = 0x20,
    BUFFER_COMPRESSED = 0x40,
};

struct buffer_header {
    uint32_t stored; /* in the file; these two count the header */
    uint32_t filled; /* once expanded; 0 if the header gives no possible value */
    uint16_t flags;
    uint16_t cpu;
    uint16_t logger_id;
    bool is_possible; /* it has both sizes */
    bool is_likely;   /* it also has what a search asks for: known flags and a first record */
    bool starts_log;  /* whatever it has, the log's header record follows it */
};

/* Zeroed if there are too few bytes. */
struct buffer_header buffer_header_read(struct bytes bytes);

struct etl_file {
    struct trace_file input;
    struct read_context *context;
    struct trace_summary *summary;
    struct windows_log log;
    struct etl_clock clock;
    uint64_t counter_frequency;   /* of the performance counter, whatever the clock is; or 0 */
    uint64_t timer_resolution_ns; /* the unit of the processor times in headers, or 0 */
    struct buffer stored;         /* a compressed buffer, or a part being searched */
    uint32_t usual_size;          /* of a buffer, or 0 if not known */
    uint64_t searched_from;       /* the last search, which need not be repeated */
    uint64_t found;
    unsigned warning_count;
};

/* Warns of damage, with the path and the offset. */
void etl_file_warn(struct etl_file *file, uint64_t offset, const char *format, ...) PRINTF(3, 4);

/* Zeroed where the file is too short. */
pk_error *etl_file_header(const struct etl_file *file, uint64_t offset, struct buffer_header *out);
/* Sets `usual_size`, if the file starts with the log's header. */
pk_error *etl_file_find_usual_size(struct etl_file *file);
/* The first likely buffer from `from` and before `end`, or else `end`. */
pk_error *etl_file_search(struct etl_file *file, uint64_t from, uint64_t end, uint64_t *out);
/* Whether the range is all zeros or all ones, as room that was never used is. */
pk_error *etl_file_is_blank(struct etl_file *file, uint64_t from, uint64_t end, bool *out);

/*
 * Replaces `content` with as much of the buffer's records as can be had. *used is how many stored
 * bytes that took, with the header.
 */
pk_error *etl_file_load(struct etl_file *file, uint64_t offset, const struct buffer_header *header,
                        struct buffer *content, size_t *used);
