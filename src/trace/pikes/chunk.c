/* Compresses and checksums chunks, and undoes that. */
#include "trace/pikes/chunk.h"

#include <lz4.h>
#include <xxhash.h>
#include <zstd.h>

enum {
    ZSTD_LEVEL = 1,
    /* A quarter faster than 1, and on columns the result is no larger. */
    LZ4_ACCELERATION = 4,
};

void chunk_codec_deinit(struct chunk_codec *codec)
{
    ZSTD_freeCCtx(codec->compressor);
    ZSTD_freeDCtx(codec->decompressor);
    buffer_deinit(&codec->stored);
    *codec = (struct chunk_codec){0};
}

static uint32_t header_checksum(const struct chunk_header *header)
{
    return (uint32_t)XXH3_64bits(header, offsetof(struct chunk_header, header_checksum));
}

/* Returns the compressed size, or 0 if the content is better stored as it is. */
static size_t compress(struct chunk_codec *codec, enum codec kind, struct bytes content)
{
    buffer_clear(&codec->stored);
    size_t room = ZSTD_compressBound(content.size);
    if (kind == CODEC_NONE || !buffer_reserve(&codec->stored, room))
        return 0;
    size_t size = 0;
    if (kind == CODEC_LZ4) {
        size = (size_t)LZ4_compress_fast((const char *)content.data, (char *)codec->stored.data,
                                         (int)content.size, (int)room, LZ4_ACCELERATION);
    } else if (codec->compressor || (codec->compressor = ZSTD_createCCtx())) {
        size = ZSTD_compressCCtx(codec->compressor, codec->stored.data, room, content.data,
                                 content.size, ZSTD_LEVEL);
    }
    return ZSTD_isError(size) || size >= content.size ? 0 : size;
}

pk_error *chunk_pack(struct chunk_codec *codec, struct bytes content, struct chunk *chunk)
{
    struct chunk_header *header = &chunk->header;
    if (content.size > CHUNK_MAX_SIZE)
        return error_new("a chunk of %zu bytes is over the limit of %d", content.size,
                         CHUNK_MAX_SIZE);
    size_t compressed = compress(codec, header->codec, content);
    chunk->stored = compressed ? bytes_of(codec->stored.data, compressed) : content;
    memcpy(header->magic, CHUNK_MAGIC, sizeof header->magic);
    header->codec = compressed ? header->codec : CODEC_NONE;
    header->stored_size = (uint32_t)chunk->stored.size;
    header->size = (uint32_t)content.size;
    header->checksum = XXH3_64bits(chunk->stored.data, chunk->stored.size);
    header->header_checksum = header_checksum(header);
    return NULL;
}

bool chunk_header_is_valid(const struct chunk_header *header)
{
    uint32_t limit = header->kind == CHUNK_EVENTS ? EVENTS_MAX_SIZE : CHUNK_MAX_SIZE;
    return memcmp(header->magic, CHUNK_MAGIC, sizeof header->magic) == 0 &&
           header->header_checksum == header_checksum(header) && header->size <= limit &&
           header->stored_size <= limit && header->first_time <= header->last_time;
}

pk_error *chunk_unpack(struct chunk_codec *codec, const struct chunk *chunk, struct buffer *out)
{
    struct bytes stored = chunk->stored;
    size_t size = chunk->header.size;
    if (XXH3_64bits(stored.data, stored.size) != chunk->header.checksum)
        return error_new("it fails its checksum");
    buffer_clear(out);
    uint8_t *to = buffer_reserve(out, MAX(size, stored.size));
    TRY_ALLOC(to);

    size_t got;
    switch (chunk->header.codec) {
    case CODEC_NONE:
        buffer_append(out, stored.data, stored.size);
        got = stored.size;
        break;
    case CODEC_ZSTD:
        TRY_ALLOC(codec->decompressor || (codec->decompressor = ZSTD_createDCtx()));
        got = ZSTD_decompressDCtx(codec->decompressor, to, size, stored.data, stored.size);
        break;
    case CODEC_LZ4:
        got = (size_t)LZ4_decompress_safe((const char *)stored.data, (char *)to, (int)stored.size,
                                          (int)size);
        break;
    default:
        return error_new("it uses codec %u, which this version does not know", chunk->header.codec);
    }
    if (got != size)
        return error_new("it does not decompress to its stated size");
    out->size = size;
    return NULL;
}

pk_error *chunk_take_part(struct cursor *in, struct cursor *out)
{
    uint64_t size;
    TRY(cursor_varint(in, &size));
    return cursor_split(in, size, out);
}
