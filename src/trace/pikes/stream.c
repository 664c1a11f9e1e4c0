/* Each span of the file is a stream. Only those that overlap in time hold a chunk at once. */
#include "trace/pikes/stream.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "trace/pikes/decoder.h"
#include "trace/pikes/facts.h"
#include "trace/pikes/file.h"
#include "trace/pikes/read_ahead.h"

/* A recorder's files need about a megabyte. Only a forged one comes near this. */
enum {
    MOST_OPEN_BYTES = 128 << 20,
    DECODER_OVERHEAD = 80 << 10,
    /* A chunk that was read ahead takes far more, so not when many overlap. */
    MOST_OPEN_TO_READ_AHEAD = 4
};

struct pikes_stream {
    struct trace_stream base;
    struct pikes_file file;
    struct trace_facts facts;
    struct span_stream *streams;
    size_t stream_count;
    struct merge merge;
    size_t open_bytes;
    size_t open_count;
    /* The last event's, or NULL. Its events before `rival` need not go through the merge. */
    struct decoder *leader;
    int64_t rival;
    struct read_ahead *ahead;
};

struct span_stream {
    struct stream stream;
    struct pikes_stream *trace;
    struct span left;        /* the part of the span that is not yet read, and its events */
    struct decoder *decoder; /* NULL before the first chunk and after the last */
    uint64_t chunk_offset;
    size_t open_bytes;
};

static void close_stream(struct span_stream *stream)
{
    if (stream->decoder) {
        decoder_deinit(stream->decoder);
        stream->trace->open_count--;
    }
    free(TAKE_POINTER(stream->decoder));
    stream->trace->open_bytes -= stream->open_bytes;
    stream->open_bytes = 0;
}

static pk_error *start_chunk(struct span_stream *stream, const struct chunk_header *header)
{
    struct pikes_stream *trace = stream->trace;
    size_t needed = MAX(stream->open_bytes, header->size + (size_t)DECODER_OVERHEAD);
    if (trace->open_bytes - stream->open_bytes + needed > MOST_OPEN_BYTES)
        return error_new("over %d MB of chunks overlap it in time", MOST_OPEN_BYTES >> 20);
    trace->open_bytes += needed - stream->open_bytes;
    stream->open_bytes = needed;
    if (!stream->decoder) {
        TRY_ALLOC(stream->decoder = calloc(1, sizeof *stream->decoder));
        trace->open_count++;
    }
    if (trace->open_count > MOST_OPEN_TO_READ_AHEAD ||
        !read_ahead_take(&trace->ahead, &trace->file, stream->chunk_offset, header,
                         stream->decoder)) {
        TRY(pikes_file_load(&trace->file, stream->chunk_offset, header, &stream->decoder->content));
        TRY(decoder_open(stream->decoder, header));
    }
    struct read_context *context = trace->file.context;
    return decoder_bind(stream->decoder, &context->catalog, facts_stacks(&trace->facts, context));
}

/* Leaves the stream with a decoder that has events, or closed. */
static NOINLINE pk_error *next_chunk(struct span_stream *stream)
{
    struct pikes_file *file = &stream->trace->file;
    struct span *left = &stream->left;
    while (left->last_time >= file->context->from && left->first_time <= file->context->to) {
        struct chunk_header header;
        TRY(pikes_file_seek(file, &left->start, left->end, &header));
        if (left->start >= left->end) {
            /* The index counted events in chunks whose headers are gone. */
            file->summary->unreadable += left->events;
            left->events = 0;
            break;
        }
        stream->chunk_offset = left->start;
        left->start += sizeof header + header.stored_size;
        if (header.kind != CHUNK_EVENTS)
            continue;
        left->events -= MIN(left->events, header.count);
        left->first_time = header.first_time;
        if (header.last_time < file->context->from || !header.count)
            continue;
        pk_error *error = start_chunk(stream, &header);
        if (!error)
            return NULL;
        file->summary->unreadable += header.count;
        TRY(pikes_file_forgive(file, stream->chunk_offset, error));
    }
    close_stream(stream);
    return NULL;
}

/* Gives up a chunk after an error inside it. */
static pk_error *skip_rest(struct span_stream *stream, pk_error *error)
{
    stream->trace->base.summary.unreadable += stream->decoder->left;
    stream->decoder->left = 0;
    return pikes_file_forgive(&stream->trace->file, stream->chunk_offset, error);
}

/* Goes on after the end of a chunk, or after an error inside one. */
static NOINLINE pk_error *next_after(struct span_stream *stream, pk_error *error,
                                     const struct event **out)
{
    *out = NULL;
    do {
        if (error)
            TRY(skip_rest(stream, error));
        TRY(next_chunk(stream));
        if (!stream->decoder)
            return NULL;
    } while ((error = decoder_next(stream->decoder)));
    *out = &stream->decoder->event;
    return NULL;
}

static pk_error *span_next(struct stream *base, const struct event **out)
{
    struct span_stream *stream = CONTAINER_OF(base, struct span_stream, stream);
    if (UNLIKELY(!stream->decoder || !stream->decoder->left))
        return next_after(stream, NULL, out);
    *out = &stream->decoder->event;
    pk_error *error = decoder_next(stream->decoder);
    return LIKELY(!error) ? NULL : next_after(stream, error, out);
}

static NOINLINE pk_error *merge_spans(struct pikes_stream *trace, const struct event **out)
{
    trace->leader = NULL;
    TRY(merge_next(&trace->merge, out));
    if (*out) {
        trace->leader = CONTAINER_OF(*out, struct decoder, event);
        trace->rival = merge_earliest_other(&trace->merge);
    } else {
        read_ahead_destroy(&trace->ahead);
    }
    return NULL;
}

static NOINLINE pk_error *next_in_other_lane(struct pikes_stream *trace, const struct event **out)
{
    struct decoder *decoder = trace->leader;
    pk_error *error = decoder_change_lane(decoder, decoder->next->lane);
    if (LIKELY(!error)) {
        decoder_take(decoder);
        return NULL;
    }
    TRY(skip_rest(&trace->streams[merge_last_stream(&trace->merge)], error));
    return merge_spans(trace, out);
}

static pk_error *stream_next(struct stream *stream, const struct event **out)
{
    struct pikes_stream *trace = CONTAINER_OF(stream, struct pikes_stream, base.events);
    struct decoder *decoder = trace->leader;
    if (UNLIKELY(!decoder || decoder->next == decoder->end || decoder->next->time >= trace->rival))
        return merge_spans(trace, out);
    *out = &decoder->event;
    if (decoder->next->lane != decoder->same_lane)
        return next_in_other_lane(trace, out);
    decoder_take(decoder);
    return NULL;
}

static void stream_destroy(struct trace_stream *base)
{
    struct pikes_stream *trace = CONTAINER_OF(base, struct pikes_stream, base);
    read_ahead_destroy(&trace->ahead);
    for (size_t i = 0; i < trace->stream_count; i++)
        close_stream(&trace->streams[i]);
    free(trace->streams);
    merge_deinit(&trace->merge);
    facts_deinit(&trace->facts);
    pikes_file_deinit(&trace->file);
    free(trace);
}

/* *got is how much of the header the file has. */
static pk_error *read_file_header(const struct trace_file *file, struct file_header *header,
                                  size_t *got, bool *has_magic)
{
    TRY(file_read_at(file->fd, file->path, 0, header, sizeof *header, got));
    *has_magic = memcmp(header->magic, FILE_MAGIC, MIN(*got, sizeof header->magic)) == 0;
    return NULL;
}

static pk_error *recognize(const struct trace_file *file, bool *is_mine)
{
    struct file_header header;
    struct chunk_header chunk;
    size_t got;
    TRY(read_file_header(file, &header, &got, is_mine));
    if (!*is_mine)
        TRY(pikes_file_header(file, sizeof header, &chunk, is_mine));
    return *is_mine ? NULL : pikes_file_end(file, &chunk, is_mine);
}

static pk_error *check_version(struct pikes_stream *trace)
{
    struct pikes_file *file = &trace->file;
    struct file_header header;
    size_t got;
    bool has_magic;
    TRY(read_file_header(&file->input, &header, &got, &has_magic));
    if (got < sizeof header) {
        pikes_file_warn(file,
                        got ? "the file is cut short inside its header" : "the file is empty");
    } else if (!has_magic || !header.major) {
        pikes_file_warn(file, "offset 0: the file's header is damaged");
    } else if (header.major > FORMAT_MAJOR) {
        return error_new("%s: it has format version %u.%u, and this pikes reads up to version %d; "
                         "a newer pikes is needed",
                         file->input.path, header.major, header.minor, FORMAT_MAJOR);
    } else {
        file->summary->format =
            arena_printf(&trace->facts.arena, "pikes %u.%u", header.major, header.minor);
        TRY_ALLOC(file->summary->format);
    }
    return NULL;
}

static pk_error *read_facts_at(struct pikes_stream *trace, uint64_t offset, struct buffer *content)
{
    struct pikes_file *file = &trace->file;
    struct chunk_header header;
    bool valid;
    TRY(pikes_file_header(&file->input, offset, &header, &valid));
    if (!valid)
        return error_new("its header fails its checksum");
    if (!facts_are_in(header.kind))
        return NULL;
    TRY(pikes_file_load(file, offset, &header, content));
    return facts_read(&trace->facts, &header, buffer_bytes(content), file->context, file->summary);
}

static pk_error *open_stream(struct pikes_stream *trace)
{
    struct pikes_file *file = &trace->file;
    TRY(check_version(trace));
    TRY(pikes_file_map(file));
    AUTO_BUFFER struct buffer content = {0};
    for (size_t i = 0; i < file->index.others.count; i++) {
        uint64_t offset = file->index.others.items[i];
        TRY(pikes_file_forgive(file, offset, read_facts_at(trace, offset, &content)));
    }

    trace->streams = calloc(file->index.spans.count + 1, sizeof *trace->streams);
    TRY_ALLOC(trace->streams);
    for (size_t i = 0; i < file->index.spans.count; i++) {
        struct span_stream *stream = &trace->streams[trace->stream_count++];
        *stream = (struct span_stream){{span_next}, trace, file->index.spans.items[i]};
        file->summary->events += stream->left.events;
        TRY(merge_add(&trace->merge, &stream->stream, stream->left.first_time));
    }
    index_deinit(&file->index);
    return NULL;
}

static pk_error *create(const struct trace_file *file, struct read_context *context,
                        struct trace_stream **out)
{
    struct pikes_stream *trace = calloc(1, sizeof *trace);
    if (!trace) {
        close(file->fd);
        return error_no_memory();
    }
    trace->base = (struct trace_stream){
        .events = {stream_next},
        .summary = {.path = file->path,
                    .format = file->size ? "pikes" : "empty",
                    .size = file->size},
        .destroy = stream_destroy,
        .file = &trace->file.input,
    };
    trace->file = (struct pikes_file){*file, context, &trace->base.summary};
    pk_error *error = open_stream(trace);
    if (error)
        stream_destroy(&trace->base);
    else
        *out = &trace->base;
    return error;
}

const struct trace_format pikes_format = {recognize, create};
