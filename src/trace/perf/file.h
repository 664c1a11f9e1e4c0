/* The container that "perf record" writes, to a file or to a pipe: its header, and its records. */
#pragma once

#include "trace/perf/record.h"
#include "trace/stream.h"

#define PERF_FILE_MAGIC "PERFILE2"

/* Records that perf adds to the kernel's. */
enum {
    PERF_FILE_FIRST_TYPE = 64,
    PERF_FILE_ATTRIBUTES = 64,
    PERF_FILE_TRACING_DATA = 66,
    PERF_FILE_BUILD_ID = 67,
    PERF_FILE_ROUND = 68,
    PERF_FILE_AUXTRACE = 71,
    PERF_FILE_FEATURE = 80,
    PERF_FILE_COMPRESSED = 81,
    PERF_FILE_COMPRESSED_2 = 83,
};

struct perf_section {
    uint64_t offset;
    uint64_t size;
};

/* Zeroed and given its file and its range, it is ready to read. */
struct perf_file {
    struct trace_file input;
    struct perf_section data;

    uint64_t offset; /* of `window`, from the start of the data */
    struct buffer window, unpacked;
    size_t window_at, unpacked_at;
    struct bytes packed; /* what is left of a compressed record, in `window` */
    bool may_unpack_more;
    struct ZSTD_DCtx_s *decompressor;
};

/* Goes back to the first record, and frees what reading took. */
void perf_file_rewind(struct perf_file *file);
/*
 * The next record with its header, valid until the next call, or nothing at the end. Compressed
 * records are replaced by those in them.
 */
pk_error *perf_file_next(struct perf_file *file, struct cursor *out);
