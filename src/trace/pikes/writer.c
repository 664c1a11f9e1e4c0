/* Holds events and losses back until they fill a chunk or are flushed. */
#include "trace/pikes/writer.h"

enum {
    LATE_BYTES = 256 << 10,
    MOST_PENDING_LOSSES = 4096,
    REPEAT_SCHEMAS_FACTOR = 20, /* repeating them adds at most a twentieth to the file */
};

struct late_event {
    struct outgoing_event event;
    size_t arrival;
};

void writer_init(struct writer *writer, struct chunk_sink *sink)
{
    *writer =
        (struct writer){.sink = sink, .chunk_size = ENCODER_CHUNK_SIZE, .last_time = INT64_MIN};
}

static void forget_late_events(struct writer *writer)
{
    arena_deinit(&writer->late_arena);
    writer->late.count = writer->late_size = 0;
}

void writer_discard_events(struct writer *writer)
{
    uint64_t chunk = writer->encoder.chunk;
    encoder_deinit(&writer->encoder);
    writer->encoder = (struct encoder){.chunk = chunk};
    forget_late_events(writer);
    writer->dictionary.chunks.count = 0;
    buffer_deinit(&writer->content);
}

void writer_deinit(struct writer *writer)
{
    writer_discard_events(writer);
    ARRAY_DEINIT(&writer->late);
    ARRAY_DEINIT(&writer->losses);
    note_set_deinit(&writer->notes);
    note_set_deinit(&writer->all_notes);
    ARRAY_DEINIT(&writer->schemas);
    chunk_codec_deinit(&writer->codec);
    catalog_deinit(&writer->catalog);
    dictionary_deinit(&writer->dictionary);
}

static pk_error *put(struct writer *writer, struct chunk_header header, struct bytes content)
{
    struct chunk chunk = {header};
    chunk.header.codec = writer->hurry && header.kind == CHUNK_EVENTS ? CODEC_LZ4 : CODEC_ZSTD;
    TRY(chunk_pack(&writer->codec, content, &chunk));
    TRY(writer->sink->put(writer->sink, &chunk));
    writer->stored_bytes += chunk.stored.size;
    return NULL;
}

static pk_error *put_content(struct writer *writer, enum chunk_kind kind, size_t count,
                             int64_t first_time, int64_t last_time)
{
    TRY(buffer_check(&writer->content));
    struct chunk_header header = {
        .kind = kind, .count = (uint32_t)count, .first_time = first_time, .last_time = last_time};
    return put(writer, header, buffer_bytes(&writer->content));
}

pk_error *writer_session(struct writer *writer, int64_t start,
                         const struct trace_property *properties, size_t count)
{
    buffer_clear(&writer->content);
    for (size_t i = 0; i < count; i++) {
        buffer_append(&writer->content, properties[i].key, strlen(properties[i].key) + 1);
        buffer_append(&writer->content, properties[i].value, strlen(properties[i].value) + 1);
    }
    return put_content(writer, CHUNK_SESSION, count, start, start);
}

pk_error *writer_clock(struct writer *writer, const struct clock_point *point)
{
    buffer_clear(&writer->content);
    buffer_append(&writer->content, point, sizeof *point);
    return put_content(writer, CHUNK_CLOCK, 1, point->trace, point->trace);
}

static pk_error *put_schema(struct writer *writer, struct bytes compiled)
{
    return put(writer, (struct chunk_header){.kind = CHUNK_SCHEMA, .count = 1}, compiled);
}

pk_error *writer_schema(struct writer *writer, struct bytes compiled, uint64_t *id)
{
    size_t known = writer->catalog.schemas.count;
    struct cursor in = cursor_over(compiled, "schema", 0);
    pk_error *error = catalog_add_schema(&writer->catalog, &in);
    *id = error ? 0 : load_u64(compiled.data);
    if (error && error->kind == ERROR_KIND_NO_MEMORY)
        return error;
    error_destroy(error);
    if (writer->catalog.schemas.count == known)
        return NULL;

    const void *copy = arena_copy(&writer->catalog.arena, compiled.data, compiled.size);
    TRY_ALLOC(copy && ARRAY_PUSH(&writer->schemas, bytes_of(copy, compiled.size)));
    uint64_t before = writer->stored_bytes;
    TRY(put_schema(writer, compiled));
    writer->schema_bytes += writer->stored_bytes - before;
    return NULL;
}

pk_error *writer_type(struct writer *writer, const struct type_description *description,
                      struct encoder_type **out)
{
    struct catalog *catalog = &writer->catalog;
    const struct event_type *type;
    TRY(catalog_type(catalog, description, &type));
    buffer_clear(&writer->content);
    type_description_write(description, &writer->content);
    TRY(buffer_check(&writer->content));
    const void *copy = arena_copy(&catalog->arena, writer->content.data, writer->content.size);
    *out = ARENA_NEW(&catalog->arena, struct encoder_type, 1);
    TRY_ALLOC(copy && *out);
    **out =
        (struct encoder_type){bytes_of(copy, writer->content.size), layout_of(type), .type = type};
    return NULL;
}

pk_error *writer_own_type(struct writer *writer, const char *provider,
                          const struct pikes_event *event, struct encoder_type **known)
{
    if (*known)
        return NULL;
    struct type_description description = type_description_of(provider, event);
    return writer_type(writer, &description, known);
}

static pk_error *flush_dictionary(struct writer *writer)
{
    struct dictionary *dictionary = &writer->dictionary;
    for (size_t i = 0; i < dictionary->chunks.count; i++) {
        const struct pending_chunk *chunk = &dictionary->chunks.items[i];
        TRY(put(writer, (struct chunk_header){.kind = CHUNK_STACKS, .count = chunk->count},
                bytes_of(dictionary->pending.data + chunk->start, chunk->size)));
    }
    dictionary->chunks.count = 0;
    return NULL;
}

static pk_error *flush_encoder(struct writer *writer)
{
    TRY(flush_dictionary(writer));
    if (encoder_is_empty(&writer->encoder))
        return NULL;
    struct chunk_header header = {.kind = CHUNK_EVENTS};
    TRY(encoder_finish(&writer->encoder, writer->dictionary.id, &writer->content, &header));
    TRY(put(writer, header, buffer_bytes(&writer->content)));
    writer->written += header.count;
    return NULL;
}

static pk_error *encode(struct writer *writer, const struct outgoing_event *event)
{
    bool is_full;
    TRY(encoder_add(&writer->encoder, event, writer->chunk_size, &is_full));
    return is_full ? flush_encoder(writer) : NULL;
}

static int compare_late(const void *first, const void *second)
{
    const struct late_event *a = first, *b = second;
    return a->event.time != b->event.time ? COMPARE(a->event.time, b->event.time)
                                          : COMPARE(a->arrival, b->arrival);
}

static pk_error *flush_events(struct writer *writer)
{
    TRY(flush_encoder(writer));
    ARRAY_SORT(&writer->late, compare_late);
    for (size_t i = 0; i < writer->late.count; i++)
        TRY(encode(writer, &writer->late.items[i].event));
    forget_late_events(writer);
    return flush_encoder(writer);
}

static NOINLINE pk_error *keep_late(struct writer *writer, const struct outgoing_event *event)
{
    struct arena *arena = &writer->late_arena;
    struct late_event late = {*event, writer->late.count};
    late.event.origin = arena_copy(arena, event->origin, sizeof *event->origin);
    late.event.activities.data = arena_copy(arena, event->activities.data, event->activities.size);
    late.event.payload.data = arena_copy(arena, event->payload.data, event->payload.size);
    TRY_ALLOC(late.event.origin && late.event.activities.data && late.event.payload.data);
    TRY_ALLOC(ARRAY_PUSH(&writer->late, late));
    writer->late_size += sizeof *event->origin + event->payload.size;
    return writer->late_size > LATE_BYTES ? flush_events(writer) : NULL;
}

pk_error *writer_event(struct writer *writer, const struct outgoing_event *event)
{
    if (UNLIKELY(event->time < writer->last_time))
        return keep_late(writer, event);
    writer->last_time = event->time;
    return encode(writer, event);
}

static pk_error *flush_losses(struct writer *writer)
{
    if (!writer->losses.count)
        return NULL;
    struct buffer *content = &writer->content;
    buffer_clear(content);
    int64_t first_time = INT64_MAX, last_time = INT64_MIN;
    uint64_t lost = 0;
    for (size_t i = 0; i < writer->losses.count; i++) {
        const struct trace_loss *loss = &writer->losses.items[i];
        buffer_append(content, &loss->first_time, sizeof loss->first_time);
        buffer_append(content, &loss->last_time, sizeof loss->last_time);
        buffer_append_varint(content, loss->count);
        buffer_append_varint(content, loss->pid);
        buffer_append_varint(content, loss->tid);
        buffer_append_varint(content, loss->cause);
        first_time = MIN(first_time, loss->first_time);
        last_time = MAX(last_time, MAX(loss->first_time, loss->last_time));
        lost += loss->count;
    }
    TRY(put_content(writer, CHUNK_LOSSES, writer->losses.count, first_time, last_time));
    writer->losses.count = 0;
    writer->lost += lost;
    return NULL;
}

pk_error *writer_loss(struct writer *writer, const struct trace_loss *loss)
{
    for (size_t i = 0; i < writer->losses.count; i++) {
        if (loss_absorb(&writer->losses.items[i], loss))
            return NULL;
    }
    TRY_ALLOC(ARRAY_PUSH(&writer->losses, *loss));
    return writer->losses.count < MOST_PENDING_LOSSES ? NULL : flush_losses(writer);
}

static pk_error *flush_lost_stacks(struct writer *writer)
{
    uint64_t count = writer->lost_stacks - writer->lost_stacks_told;
    if (!count)
        return NULL;
    buffer_clear(&writer->content);
    buffer_append(&writer->content, &count, sizeof count);
    TRY(put_content(writer, CHUNK_LOST_STACKS, 1, writer->last_time, writer->last_time));
    writer->lost_stacks_told += count;
    return NULL;
}

pk_error *writer_note(struct writer *writer, const struct trace_note *note)
{
    TRY(note_set_add(&writer->all_notes, *note));
    return note_set_add(&writer->notes, *note);
}

static pk_error *flush_notes(struct writer *writer)
{
    size_t count = writer->notes.notes.count;
    if (!count)
        return NULL;
    AUTO_BUFFER struct buffer body = {0};
    buffer_clear(&writer->content);
    for (size_t i = 0; i < count; i++) {
        const struct trace_note *note = &writer->notes.notes.items[i];
        buffer_clear(&body);
        buffer_append_varint(&body, note->number);
        buffer_append_varint(&body, note->pid);
        buffer_append_varint(&body, note->processes);
        buffer_append(&body, note->source, strlen(note->source) + 1);
        buffer_append(&body, note->program, strlen(note->program) + 1);
        buffer_append(&body, note->reason, strlen(note->reason) + 1);
        TRY_ALLOC(body.data && !body.failed);
        buffer_append_byte(&writer->content, (uint8_t)note->kind);
        buffer_append_sized(&writer->content, buffer_bytes(&body));
    }
    TRY(put_content(writer, CHUNK_NOTES, count, 0, 0));
    note_set_deinit(&writer->notes);
    return NULL;
}

pk_error *writer_flush(struct writer *writer)
{
    TRY(flush_events(writer));
    TRY(flush_lost_stacks(writer));
    TRY(flush_losses(writer));
    return flush_notes(writer);
}

pk_error *writer_finish(struct writer *writer)
{
    TRY(writer_flush(writer));
    bool is_cheap = writer->stored_bytes / REPEAT_SCHEMAS_FACTOR >= writer->schema_bytes;
    for (size_t i = 0; is_cheap && i < writer->schemas.count; i++)
        TRY(put_schema(writer, writer->schemas.items[i]));
    return NULL;
}
