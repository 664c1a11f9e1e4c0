/* The container of a .pikes file: its header, and chunks. docs/reference/format.md is the
 * specification. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

#define FILE_MAGIC "\x89PIKES\r\n"

enum {
    FORMAT_MAJOR = 1,
    FORMAT_MINOR = 2
};

struct file_header {
    char magic[8];
    uint16_t major;
    uint16_t minor;
    uint32_t reserved;
};

#define CHUNK_MAGIC "\xc1PKc"

enum chunk_kind {
    CHUNK_SESSION = 1,
    CHUNK_SCHEMA = 2,
    CHUNK_EVENTS = 3,
    CHUNK_LOSSES = 4,
    CHUNK_CLOCK = 5,
    CHUNK_INDEX = 6,
    CHUNK_END = 7,
    CHUNK_STACKS = 8,
    CHUNK_LOST_STACKS = 9,
    CHUNK_NOTES = 10,
};

enum codec {
    CODEC_NONE = 0,
    CODEC_ZSTD = 1,
    CODEC_LZ4 = 2
};

enum {
    CHUNK_MAX_SIZE = 32 << 20,
    EVENTS_MAX_SIZE = 4 << 20
};

struct chunk_header {
    char magic[4];
    uint16_t kind;
    uint8_t codec;
    uint8_t reserved;
    uint32_t stored_size;
    uint32_t size; /* once decompressed */
    int64_t first_time;
    int64_t last_time;
    uint64_t checksum; /* of the stored bytes */
    uint32_t count;    /* of the events or other entries in it */
    uint32_t header_checksum;
};

_Static_assert(sizeof(struct file_header) == 16 && sizeof(struct chunk_header) == 48, "no padding");

/* A chunk as it is stored. */
struct chunk {
    struct chunk_header header;
    struct bytes stored;
};

/* Keeps codec state and memory from one chunk to the next. Start it zeroed. */
struct chunk_codec {
    struct ZSTD_CCtx_s *compressor;
    struct ZSTD_DCtx_s *decompressor;
    struct buffer stored;
};

void chunk_codec_deinit(struct chunk_codec *codec);

/*
 * The caller has set the kind, times, count and codec; this sets the rest. Content that does not
 * shrink is stored as it is. chunk->stored is valid until the next call, or as long as `content`.
 */
pk_error *chunk_pack(struct chunk_codec *codec, struct bytes content, struct chunk *chunk);

bool chunk_header_is_valid(const struct chunk_header *header);
/* Checks and decompresses. `out` is replaced. Errors do not name the place. */
pk_error *chunk_unpack(struct chunk_codec *codec, const struct chunk *chunk, struct buffer *out);

/* Where a writer's chunks go. */
struct chunk_sink {
    pk_error *(*put)(struct chunk_sink *sink, const struct chunk *chunk);
};

/* In a chunk's content: a varint size, and that many bytes as a cursor of their own. */
pk_error *chunk_take_part(struct cursor *in, struct cursor *out);
