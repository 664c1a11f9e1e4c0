/* Reads with pread and not mmap, so that a file that shrinks meanwhile is only cut short. */
#include "trace/etl/file.h"

#include "base/file.h"
#include "trace/etl/record.h"
#include "trace/etl/xpress.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    MOST_WARNINGS = 100,
    SEARCH_STEP = 16 << 10,
    PROBE_SIZE = BUFFER_HEADER_SIZE + 16, /* with the start of the first record */
};

/* Offsets in a buffer's header. */
enum {
    AT_SAVED = 4,
    AT_PROCESSOR = 0x28,
    AT_LOGGER = 0x2a,
    AT_STATE = 0x2c,
    AT_FILLED = 0x30,
    AT_FLAGS = 0x34,
    AT_TYPE = 0x36,
};

void etl_file_warn(struct etl_file *file, uint64_t offset, const char *format, ...)
{
    const struct warning_sink *sink = &file->context->warnings;
    file->summary->damaged = true;
    if (file->warning_count > MOST_WARNINGS)
        return;
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    warning_send(sink, "%s: offset %" PRIu64 ": %s%s", file->input.path, offset, text,
                 file->warning_count == MOST_WARNINGS ? "; further damage is not listed" : "");
    file->warning_count++;
}

static bool is_size(uint32_t size, uint32_t limit)
{
    return size >= BUFFER_HEADER_SIZE && size <= limit;
}

static bool starts_with_record(const uint8_t *at, const struct buffer_header *header)
{
    const uint8_t *first = at + BUFFER_HEADER_SIZE;
    if (!(header->flags & BUFFER_COMPRESSED))
        return header->filled <= header->stored &&
               record_is_likely(first, header->filled - BUFFER_HEADER_SIZE);
    /* Four bytes of flags come first, and a record's first four are never a match. */
    return first[3] < 0x10 && (first[7] == 0xc0 || first[7] == 0x90);
}

/* `at` has PROBE_SIZE bytes. */
static struct buffer_header read_header(const uint8_t *at)
{
    struct buffer_header header = {
        .stored = load_u32(at),
        .flags = load_u16(at + AT_FLAGS),
        .cpu = load_u16(at + AT_PROCESSOR),
        .logger_id = load_u16(at + AT_LOGGER),
    };
    if (!(header.flags & BUFFER_WIDE_PROCESSOR))
        header.cpu &= 0xff;
    /* Each of two fields is, for some writers, the only one that is up to date. */
    uint32_t filled = load_u32(at + AT_FILLED), saved = load_u32(at + AT_SAVED);
    uint32_t limit =
        header.flags & BUFFER_COMPRESSED ? LARGEST_BUFFER : MIN(header.stored, LARGEST_BUFFER);
    header.filled = MAX(is_size(filled, limit) ? filled : 0, is_size(saved, limit) ? saved : 0);
    if (!header.filled && is_size(filled, LARGEST_BUFFER))
        header.filled = filled;
    header.is_possible = is_size(header.stored, LARGEST_BUFFER) && header.filled;
    header.is_likely = header.is_possible && header.flags < 0x400 && load_u16(at + AT_TYPE) < 16 &&
                       load_u32(at + AT_STATE) < 16 && starts_with_record(at, &header);
    return header;
}

struct buffer_header buffer_header_read(struct bytes bytes)
{
    uint8_t probe[PROBE_SIZE] = {0};
    if (bytes.size < BUFFER_HEADER_SIZE)
        return (struct buffer_header){0};
    memcpy(probe, bytes.data, MIN(bytes.size, sizeof probe));
    struct buffer_header header = read_header(probe);
    const uint8_t *first = probe + BUFFER_HEADER_SIZE;
    header.starts_log = (first[2] == 1 || first[2] == 2) && record_is_likely(first, UINT16_MAX) &&
                        !first[1] && !load_u16(first + 6);
    return header;
}

pk_error *etl_file_header(const struct etl_file *file, uint64_t offset, struct buffer_header *out)
{
    uint8_t probe[PROBE_SIZE];
    size_t got;
    TRY(file_read_at(file->input.fd, file->input.path, offset, probe, sizeof probe, &got));
    *out = buffer_header_read(bytes_of(probe, got));
    return NULL;
}

/* Replaces the content of `to`, and leaves zeroed slack after it. */
static pk_error *read_part(const struct etl_file *file, uint64_t offset, size_t size,
                           struct buffer *to)
{
    size = MIN(size, file->input.size - MIN(offset, file->input.size));
    buffer_clear(to);
    TRY_ALLOC(buffer_reserve(to, size + XPRESS_SLACK));
    TRY(file_read_at(file->input.fd, file->input.path, offset, to->data, size, &to->size));
    memset(to->data + to->size, 0, XPRESS_SLACK);
    return NULL;
}

pk_error *etl_file_find_usual_size(struct etl_file *file)
{
    enum {
        AT_LOG_BUFFER_SIZE = BUFFER_HEADER_SIZE + 32
    };
    TRY(read_part(file, 0, AT_LOG_BUFFER_SIZE + 4, &file->stored));
    if (buffer_header_read(buffer_bytes(&file->stored)).starts_log)
        file->usual_size = load_u32(file->stored.data + AT_LOG_BUFFER_SIZE);
    return NULL;
}

/* Records can look like a likely header, so it also needs the session's size or a successor. */
static pk_error *is_convincing(const struct etl_file *file, uint64_t offset, const uint8_t *at,
                               bool *out)
{
    struct buffer_header header = read_header(at), next;
    *out = header.is_likely;
    if (!*out)
        return NULL;
    if (header.flags & BUFFER_COMPRESSED
            ? header.filled == load_u32(at + AT_SAVED) && header.filled == load_u32(at + AT_FILLED)
        : file->usual_size ? header.stored == file->usual_size
                           : header.stored % 1024 == 0)
        return NULL;
    TRY(etl_file_header(file, offset + header.stored, &next));
    *out = next.is_likely || offset + header.stored == file->input.size;
    return NULL;
}

pk_error *etl_file_search(struct etl_file *file, uint64_t from, uint64_t end, uint64_t *out)
{
    if (from >= file->searched_from && from < file->found) {
        *out = file->found;
        return NULL;
    }
    file->searched_from = from;
    for (; from < end; from += SEARCH_STEP) {
        TRY(read_part(file, from, SEARCH_STEP + PROBE_SIZE - 1, &file->stored));
        const uint8_t *part = file->stored.data;
        for (size_t at = 0; at + PROBE_SIZE <= file->stored.size; at++) {
            bool is_found = is_size(load_u32(part + at), LARGEST_BUFFER);
            if (is_found)
                TRY(is_convincing(file, from + at, part + at, &is_found));
            if (is_found) {
                *out = file->found = MIN(from + at, end);
                return NULL;
            }
        }
    }
    *out = file->found = end;
    return NULL;
}

pk_error *etl_file_is_blank(struct etl_file *file, uint64_t from, uint64_t end, bool *out)
{
    for (*out = true; *out && from < end; from += SEARCH_STEP) {
        TRY(read_part(file, from, MIN(SEARCH_STEP, end - from), &file->stored));
        for (size_t i = 0; i < file->stored.size; i++)
            *out &= file->stored.data[i] == 0 || file->stored.data[i] == 0xff;
    }
    return NULL;
}

pk_error *etl_file_load(struct etl_file *file, uint64_t offset, const struct buffer_header *header,
                        struct buffer *content, size_t *used)
{
    size_t stored = header->stored - BUFFER_HEADER_SIZE, room = header->filled - BUFFER_HEADER_SIZE;
    offset += BUFFER_HEADER_SIZE;
    if (header->flags & BUFFER_COMPRESSED) {
        TRY(read_part(file, offset, stored, &file->stored));
        buffer_clear(content);
        TRY_ALLOC(buffer_reserve(content, room + XPRESS_SLACK));
        content->size = xpress_expand(buffer_bytes(&file->stored), content->data, room, used);
    } else {
        TRY(read_part(file, offset, MIN(stored, room), content));
        *used = content->size;
    }
    *used += BUFFER_HEADER_SIZE;
    return NULL;
}
