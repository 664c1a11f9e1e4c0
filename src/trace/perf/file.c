/* Reads through a window. What "perf record -z" compresses is one stream, cut at any byte. */
#include "trace/perf/file.h"

#include "base/file.h"

#include <zstd.h>

enum {
    WINDOW = 256 << 10,
    HEADER_SIZE = sizeof(struct perf_event_header)
};

void perf_file_rewind(struct perf_file *file)
{
    buffer_deinit(&file->window);
    buffer_deinit(&file->unpacked);
    ZSTD_freeDCtx(file->decompressor);
    *file = (struct perf_file){file->input, file->data};
}

static struct cursor rest_of(const struct perf_file *file, const struct buffer *buffer, size_t at)
{
    return cursor_over(bytes_of(buffer->data ? buffer->data + at : NULL, buffer->size - at),
                       file->input.path, file->data.offset + file->offset + file->window_at);
}

/* Leaves *out empty if the buffer does not hold all of a record. */
static pk_error *take_record(const struct perf_file *file, const struct buffer *buffer, size_t *at,
                             struct cursor *out)
{
    struct cursor in = rest_of(file, buffer, *at);
    *out = (struct cursor){0};
    if (cursor_left(&in) < HEADER_SIZE)
        return NULL;
    size_t size = load_u16(in.at + offsetof(struct perf_event_header, size));
    if (size < HEADER_SIZE)
        return cursor_error(&in, "a record of %zu bytes is too short", size);
    if (size > cursor_left(&in))
        return NULL;
    *at += size;
    return cursor_split(&in, size, out);
}

static pk_error *make_room(struct buffer *buffer, size_t *at)
{
    if (*at)
        memmove(buffer->data, buffer->data + *at, buffer->size -= *at);
    *at = 0;
    TRY_ALLOC(buffer_reserve(buffer, WINDOW));
    return NULL;
}

static pk_error *next_stored(struct perf_file *file, struct cursor *out)
{
    struct buffer *window = &file->window;
    TRY(take_record(file, window, &file->window_at, out));
    if (out->at)
        return NULL;
    file->offset += file->window_at;
    TRY(make_room(window, &file->window_at));
    uint64_t done = MIN(file->offset + window->size, file->data.size);
    size_t got;
    TRY(file_read_at(file->input.fd, file->input.path, file->data.offset + done,
                     window->data + window->size, MIN(WINDOW, file->data.size - done), &got));
    window->size += got;
    TRY(take_record(file, window, &file->window_at, out));
    struct cursor rest = rest_of(file, window, file->window_at);
    if (!out->at && (window->size || file->offset < file->data.size))
        return cursor_error(&rest, "the file is cut short");
    return NULL;
}

static pk_error *unpack(struct perf_file *file)
{
    if (!file->decompressor)
        TRY_ALLOC(file->decompressor = ZSTD_createDCtx());
    TRY(make_room(&file->unpacked, &file->unpacked_at));
    ZSTD_inBuffer in = {file->packed.data, file->packed.size};
    ZSTD_outBuffer out = {file->unpacked.data + file->unpacked.size, WINDOW};
    size_t result = ZSTD_decompressStream(file->decompressor, &out, &in);
    struct cursor place = rest_of(file, &file->window, file->window_at);
    if (ZSTD_isError(result))
        return cursor_error(&place, "compressed records: %s", ZSTD_getErrorName(result));
    file->packed = bytes_of(file->packed.data + in.pos, in.size - in.pos);
    file->unpacked.size += out.pos;
    file->may_unpack_more = file->packed.size || out.pos == out.size;
    return NULL;
}

/* Some records are followed by data that their size leaves out. */
static void skip_stored(struct perf_file *file, uint64_t size)
{
    file->offset =
        MIN(file->offset + file->window_at + MIN(size, file->data.size), file->data.size);
    file->window.size = file->window_at = 0;
}

/* Empties *record if it is not for the caller. */
static pk_error *open_record(struct perf_file *file, struct cursor *record)
{
    struct cursor in = *record;
    struct perf_event_header header;
    TRY(CURSOR_READ(&in, &header));
    uint64_t size = cursor_left(&in);
    if (header.type == PERF_FILE_TRACING_DATA) {
        uint32_t short_size;
        TRY(CURSOR_READ(&in, &short_size));
        skip_stored(file, short_size);
    } else if (header.type == PERF_FILE_AUXTRACE) {
        TRY(CURSOR_READ(&in, &size));
        skip_stored(file, size);
    } else if (header.type == PERF_FILE_COMPRESSED || header.type == PERF_FILE_COMPRESSED_2) {
        TRY(header.type == PERF_FILE_COMPRESSED_2 ? CURSOR_READ(&in, &size) : NULL);
        TRY(cursor_take(&in, size, &file->packed));
        file->may_unpack_more = size > 0;
    } else {
        return NULL;
    }
    *record = (struct cursor){0};
    return NULL;
}

pk_error *perf_file_next(struct perf_file *file, struct cursor *out)
{
    for (;;) {
        TRY(take_record(file, &file->unpacked, &file->unpacked_at, out));
        if (out->at)
            return NULL;
        if (file->may_unpack_more) {
            TRY(unpack(file));
            continue;
        }
        TRY(next_stored(file, out));
        if (!out->at)
            return NULL;
        TRY(open_record(file, out));
        if (out->at)
            return NULL;
    }
}
