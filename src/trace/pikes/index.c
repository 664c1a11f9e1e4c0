/* Groups chunks into spans, so that the index stays small however long the recording. */
#include "trace/pikes/index.h"

/* Seeking to a time reads at most this many headers. */
enum {
    CHUNKS_IN_SPAN = 1024
};

void index_deinit(struct chunk_index *index)
{
    ARRAY_DEINIT(&index->spans);
    ARRAY_DEINIT(&index->others);
    *index = (struct chunk_index){0};
}

pk_error *index_add(struct chunk_index *index, const struct chunk_header *header, uint64_t offset)
{
    /* A span never covers damage that was found while building the index. */
    if (offset != index->last_end)
        index->room_in_span = 0;
    index->last_end = offset + sizeof *header + header->stored_size;
    if (header->kind == CHUNK_INDEX || header->kind == CHUNK_END || header->kind == CHUNK_CLOCK)
        return NULL;
    if (header->kind != CHUNK_EVENTS) {
        TRY_ALLOC(ARRAY_PUSH(&index->others, offset));
        return NULL;
    }
    if (!index->room_in_span ||
        header->first_time < index->spans.items[index->spans.count - 1].last_time) {
        TRY_ALLOC(
            ARRAY_PUSH(&index->spans, (struct span){offset, .first_time = header->first_time}));
        index->room_in_span = CHUNKS_IN_SPAN;
    }
    struct span *span = &index->spans.items[index->spans.count - 1];
    span->end = index->last_end;
    span->last_time = header->last_time;
    span->events += header->count;
    index->room_in_span--;
    return NULL;
}

void index_write(const struct chunk_index *index, struct buffer *out)
{
    buffer_append_sized(out,
                        bytes_of(index->spans.items, index->spans.count * sizeof(struct span)));
    buffer_append_sized(out, bytes_of(index->others.items, index->others.count * sizeof(uint64_t)));
}

/* Offsets must ascend, so that a false index cannot make a reader read anything twice. */
pk_error *index_read(struct cursor *in, uint64_t end, struct chunk_index *out)
{
    struct cursor table;
    TRY(chunk_take_part(in, &table));
    for (uint64_t earliest = sizeof(struct file_header); cursor_left(&table);) {
        struct span span;
        TRY(CURSOR_READ(&table, &span));
        if (span.start < earliest || span.end <= span.start || span.end > end)
            return cursor_error(&table, "a span is out of place");
        earliest = span.end;
        TRY_ALLOC(ARRAY_PUSH(&out->spans, span));
    }
    TRY(chunk_take_part(in, &table));
    for (uint64_t earliest = sizeof(struct file_header); cursor_left(&table);) {
        uint64_t offset;
        TRY(CURSOR_READ(&table, &offset));
        if (offset < earliest || offset >= end)
            return cursor_error(&table, "a chunk is out of place");
        earliest = offset + sizeof(struct chunk_header);
        TRY_ALLOC(ARRAY_PUSH(&out->others, offset));
    }
    return NULL;
}
