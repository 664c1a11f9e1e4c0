/* Every chunk header has a checksum of its own, so after damage the next one can be searched for.
 */
#include "trace/pikes/file.h"

#include "base/cleanup.h"
#include "base/file.h"

#include <inttypes.h>

enum {
    MOST_WARNINGS = 20,
    SEARCH_WINDOW = 16 << 10
};

#define END_CHUNK_SIZE (sizeof(struct chunk_header) + sizeof(uint64_t))

void pikes_file_deinit(struct pikes_file *file)
{
    close_descriptor(&file->input.fd);
    chunk_codec_deinit(&file->codec);
    index_deinit(&file->index);
}

void pikes_file_warn(struct pikes_file *file, const char *format, ...)
{
    const struct warning_sink *sink = &file->context->warnings;
    file->summary->damaged = true;
    if (file->warnings > MOST_WARNINGS)
        return;
    if (file->warnings++ == MOST_WARNINGS) {
        warning_send(sink, "%s: there is more damage, which is not listed", file->input.path);
        return;
    }
    AUTO_BUFFER struct buffer text = {0};
    BUFFER_PRINT_ARGUMENTS(&text, format);
    warning_send(sink, "%s: %s", file->input.path, buffer_string(&text));
}

pk_error *pikes_file_forgive(struct pikes_file *file, uint64_t offset, pk_error *error)
{
    if (!error || error->kind == ERROR_KIND_NO_MEMORY)
        return error;
    pikes_file_warn(file, "offset %" PRIu64 ": skipping a damaged chunk: %s", offset,
                    error->message);
    error_destroy(error);
    return NULL;
}

pk_error *pikes_file_header(const struct trace_file *input, uint64_t offset,
                            struct chunk_header *out, bool *valid)
{
    size_t got;
    TRY(file_read_at(input->fd, input->path, offset, out, sizeof *out, &got));
    *valid = got == sizeof *out && chunk_header_is_valid(out);
    return NULL;
}

pk_error *pikes_file_end(const struct trace_file *input, struct chunk_header *out, bool *valid)
{
    *valid = false;
    if (input->size >= END_CHUNK_SIZE)
        TRY(pikes_file_header(input, input->size - END_CHUNK_SIZE, out, valid));
    *valid = *valid && out->kind == CHUNK_END && out->stored_size == sizeof(uint64_t);
    return NULL;
}

static bool is_whole(const struct chunk_header *header, uint64_t offset, uint64_t end)
{
    return offset + sizeof *header + header->stored_size <= end;
}

static pk_error *search(const struct trace_file *input, uint64_t *offset, uint64_t end,
                        struct chunk_header *out)
{
    uint8_t window[SEARCH_WINDOW];
    for (size_t got; *offset < end; *offset += got - sizeof *out + 1) {
        TRY(file_read_at(input->fd, input->path, *offset, window, sizeof window, &got));
        if (got < sizeof *out)
            break;
        const uint8_t *last = window + got - sizeof *out;
        for (const uint8_t *at = window;
             at <= last && (at = memchr(at, CHUNK_MAGIC[0], (size_t)(last - at) + 1)); at++) {
            memcpy(out, at, sizeof *out);
            uint64_t found = *offset + (uint64_t)(at - window);
            if (chunk_header_is_valid(out) && is_whole(out, found, end)) {
                *offset = found;
                return NULL;
            }
        }
    }
    *offset = end;
    return NULL;
}

pk_error *pikes_file_seek(struct pikes_file *file, uint64_t *offset, uint64_t end,
                          struct chunk_header *out)
{
    uint64_t start = *offset;
    if (start >= end)
        return NULL;
    bool valid;
    TRY(pikes_file_header(&file->input, start, out, &valid));
    if (valid && is_whole(out, start, end))
        return NULL;
    if (end == file->input.size && (valid || end - start < sizeof *out)) {
        pikes_file_warn(file, "offset %" PRIu64 ": the file is cut short inside a chunk", start);
        if (valid && out->kind == CHUNK_EVENTS)
            file->summary->unreadable += out->count;
        *offset = end;
        return NULL;
    }
    TRY(search(&file->input, offset, end, out));
    pikes_file_warn(file, "offset %" PRIu64 ": skipping %" PRIu64 " damaged bytes", start,
                    *offset - start);
    return NULL;
}

pk_error *pikes_file_load_with(struct chunk_codec *codec, const struct trace_file *input,
                               uint64_t offset, const struct chunk_header *header,
                               struct buffer *out)
{
    struct buffer *stored = &codec->stored;
    TRY_ALLOC(buffer_reserve(stored, header->stored_size));
    size_t got;
    TRY(file_read_at(input->fd, "it cannot be read", offset + sizeof *header, stored->data,
                     header->stored_size, &got));
    return chunk_unpack(codec, &(struct chunk){*header, bytes_of(stored->data, got)}, out);
}

pk_error *pikes_file_load(struct pikes_file *file, uint64_t offset,
                          const struct chunk_header *header, struct buffer *out)
{
    return pikes_file_load_with(&file->codec, &file->input, offset, header, out);
}

static void cover_times(struct trace_summary *summary, int64_t first, int64_t last)
{
    summary->start = summary->start ? MIN(summary->start, first) : first;
    summary->end = summary->end ? MAX(summary->end, last) : last;
}

static pk_error *note_last_clock(struct pikes_file *file, uint64_t index_offset)
{
    enum {
        LARGEST_CLOCK_CHUNK = sizeof(struct chunk_header) + 3 * sizeof(int64_t)
    };
    uint64_t offset = index_offset - MIN(index_offset, LARGEST_CLOCK_CHUNK);
    struct chunk_header header;
    TRY(search(&file->input, &offset, index_offset, &header));
    file->summary->lacks_last_clock = offset == index_offset || header.kind != CHUNK_CLOCK;
    return NULL;
}

/* Leaves *found false if the file was written without an index. */
static pk_error *read_index(struct pikes_file *file, const struct chunk_header *end, bool *found)
{
    AUTO_BUFFER struct buffer content = {0};
    uint64_t end_offset = file->input.size - END_CHUNK_SIZE, offset;
    TRY(pikes_file_load(file, end_offset, end, &content));
    struct cursor in = cursor_over(buffer_bytes(&content), "the end chunk", 0);
    TRY(CURSOR_READ(&in, &offset));
    if (!offset)
        return NULL;

    struct chunk_header header;
    bool valid = false;
    if (offset < end_offset)
        TRY(pikes_file_header(&file->input, offset, &header, &valid));
    /* Files that were joined end to end have an index, but not of the whole. */
    if (!valid || header.kind != CHUNK_INDEX ||
        offset + sizeof header + header.stored_size != end_offset)
        return NULL;
    TRY(pikes_file_load(file, offset, &header, &content));
    in = cursor_over(buffer_bytes(&content), "its content", 0);
    TRY(index_read(&in, offset, &file->index));
    *found = true;
    return note_last_clock(file, offset);
}

static pk_error *walk_chunks(struct pikes_file *file)
{
    index_deinit(&file->index);
    struct chunk_header header;
    for (uint64_t offset = sizeof(struct file_header);; offset = file->index.last_end) {
        TRY(pikes_file_seek(file, &offset, file->input.size, &header));
        if (offset >= file->input.size)
            return NULL;
        TRY(index_add(&file->index, &header, offset));
        if (header.kind == CHUNK_CLOCK)
            cover_times(file->summary, header.first_time, header.last_time);
    }
}

pk_error *pikes_file_map(struct pikes_file *file)
{
    struct chunk_header end;
    bool has_end, has_index = false;
    TRY(pikes_file_end(&file->input, &end, &has_end));
    if (has_end) {
        cover_times(file->summary, end.first_time, end.last_time);
        pk_error *error = read_index(file, &end, &has_index);
        if (error && error->kind == ERROR_KIND_NO_MEMORY)
            return error;
        if (error)
            pikes_file_warn(file, "rebuilding the index, which is damaged: %s", error->message);
        error_destroy(error);
    }
    if (!has_index)
        TRY(walk_chunks(file));
    if (!has_end && !file->summary->damaged)
        pikes_file_warn(file, "the file has no end: it was cut short, or its recorder was killed "
                              "or is still running");
    for (size_t i = 0; i < file->index.spans.count; i++) {
        const struct span *span = &file->index.spans.items[i];
        cover_times(file->summary, span->first_time, span->last_time);
        if (!i || span->first_time < file->summary->first_event)
            file->summary->first_event = span->first_time;
        if (!i || span->last_time > file->summary->last_event)
            file->summary->last_event = span->last_time;
    }
    return NULL;
}
