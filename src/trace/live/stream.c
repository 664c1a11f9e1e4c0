/* The recorder sends chunks in time order, so they are decoded as they come. */
#include "trace/live/stream.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "trace/live/link.h"
#include "trace/pikes/decoder.h"
#include "trace/pikes/facts.h"
#include "wire/atomic.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>

/* After the end of the range that was asked for, its last events may still be on their way. */
#define DELIVERY_TIME (200 * NS_PER_MS)
/* How far an event's time may be from the clock's. */
#define CLOCK_ERROR NS_PER_MS

struct live_stream {
    struct trace_stream base;
    struct read_context *context;
    struct live_options options;
    int fd;
    int wake_fd;
    int64_t cancelled_at; /* or 0 */
    bool has_ended;
    struct link_message message;
    struct buffer received;
    size_t taken; /* of `received` */
    struct chunk_codec codec;
    struct decoder decoder;
    struct trace_facts facts;
};

static pk_error *note_missed(struct live_stream *live, const struct trace_loss *loss)
{
    struct trace_summary *summary = &live->base.summary;
    live->received.size = live->taken = 0;
    if (!loss->count)
        return NULL;
    char count[QUANTITY_TEXT_SIZE], first[TIMESTAMP_TEXT_SIZE], last[TIMESTAMP_TEXT_SIZE];
    warning_send(&live->context->warnings, "%s: missed %s event%s from %s to %s: %s", summary->path,
                 format_count(loss->count, count), loss->count == 1 ? "" : "s",
                 timestamp_format(loss->first_time, first), timestamp_format(loss->last_time, last),
                 loss_cause_text(loss->cause));
    return facts_add_loss(&live->facts, loss, summary);
}

static pk_error *take_message(struct live_stream *live)
{
    struct bytes body = buffer_bytes(&live->message.body);
    struct cursor in = cursor_over(body, live->base.summary.path, 0);
    struct trace_loss loss;
    switch (live->message.header.kind) {
    case LINK_DATA:
        if (live->taken) {
            live->received.size -= live->taken;
            memmove(live->received.data, live->received.data + live->taken, live->received.size);
            live->taken = 0;
        }
        buffer_append(&live->received, body.data, body.size);
        return buffer_check(&live->received);
    case LINK_MISSED:
        TRY(CURSOR_READ(&in, &loss));
        return note_missed(live, &loss);
    case LINK_END:
        live->has_ended = true;
        return CURSOR_READ(&in, &live->base.summary.end);
    default:
        return NULL;
    }
}

static void end_now(struct live_stream *live)
{
    live->has_ended = true;
    live->base.summary.end = MAX(live->base.summary.end, clock_now(CLOCK_REALTIME));
}

static void wait_for_message(struct live_stream *live)
{
    int64_t now = clock_now(CLOCK_REALTIME) - DELIVERY_TIME, to = live->context->to;
    struct pollfd either[] = {{live->fd, POLLIN}, {live->wake_fd, POLLIN}};
    bool is_draining = live->options.drains_when_cancelled && LOAD_RELAXED(&live->cancelled_at);
    if (is_draining ? poll(either, 1, DELIVERY_TIME / NS_PER_MS) == 0 : now > to)
        end_now(live);
    else if (!is_draining)
        poll(either, COUNT_OF(either), (int)MIN((to - now) / NS_PER_MS + 1, INT_MAX));
}

static pk_error *receive(struct live_stream *live)
{
    struct trace_summary *summary = &live->base.summary;
    int failure = link_receive(live->fd, &live->message);
    if (!failure)
        return take_message(live);
    if (failure == EAGAIN) {
        wait_for_message(live);
        return NULL;
    }
    if (failure != ECONNRESET)
        return error_errno(failure, "%s", summary->path);
    warning_send(&live->context->warnings, "%s: its recorder was killed", summary->path);
    summary->damaged = true;
    end_now(live);
    return NULL;
}

static pk_error *take_chunk(struct live_stream *live, const struct chunk *chunk)
{
    const struct chunk_header *header = &chunk->header;
    struct trace_summary *summary = &live->base.summary;
    summary->size += sizeof *header + chunk->stored.size;
    summary->end = MAX(summary->end, header->last_time);
    int64_t cancelled_at = LOAD_RELAXED(&live->cancelled_at);
    int64_t last = MIN(live->context->to, cancelled_at ? cancelled_at + CLOCK_ERROR : INT64_MAX);
    if (header->kind == CHUNK_EVENTS && header->first_time > last) {
        live->has_ended = true;
        return NULL;
    }
    TRY(chunk_unpack(&live->codec, chunk, &live->decoder.content));
    if (header->kind == CHUNK_EVENTS)
        return decoder_start(&live->decoder, header, &live->context->catalog,
                             facts_stacks(&live->facts, live->context));
    if (!facts_are_in(header->kind))
        return NULL;
    return facts_read(&live->facts, header, buffer_bytes(&live->decoder.content), live->context,
                      summary);
}

/* Takes a chunk if a whole one has come, or else a message. */
static pk_error *step(struct live_stream *live)
{
    struct chunk chunk;
    size_t left = live->received.size - live->taken;
    if (left < sizeof chunk.header)
        return receive(live);
    const uint8_t *start = live->received.data + live->taken;
    memcpy(&chunk.header, start, sizeof chunk.header);
    if (!chunk_header_is_valid(&chunk.header))
        return error_new("%s: the recorder sent a damaged chunk", live->base.summary.path);
    if (left - sizeof chunk.header < chunk.header.stored_size)
        return receive(live);
    chunk.stored = bytes_of(start + sizeof chunk.header, chunk.header.stored_size);
    live->taken += sizeof chunk.header + chunk.stored.size;
    return error_prefix(take_chunk(live, &chunk), "%s", live->base.summary.path);
}

static NOINLINE pk_error *next_chunk(struct live_stream *live)
{
    if (live->options.idle && !live->has_ended)
        TRY(live->options.idle(live->options.context));
    while (!live->decoder.left && !live->has_ended) {
        if (LOAD_RELAXED(&live->cancelled_at) && !live->options.drains_when_cancelled)
            end_now(live);
        else
            TRY(step(live));
    }
    return NULL;
}

static pk_error *next(struct stream *stream, const struct event **out)
{
    struct live_stream *live = CONTAINER_OF(stream, struct live_stream, base.events);
    *out = NULL;
    if (UNLIKELY(!live->decoder.left))
        TRY(next_chunk(live));
    if (UNLIKELY(!live->decoder.left))
        return NULL;
    *out = &live->decoder.event;
    return decoder_next(&live->decoder);
}

static void destroy(struct trace_stream *trace)
{
    struct live_stream *live = CONTAINER_OF(trace, struct live_stream, base);
    close_descriptor(&live->fd);
    close_descriptor(&live->wake_fd);
    link_message_deinit(&live->message);
    buffer_deinit(&live->received);
    chunk_codec_deinit(&live->codec);
    decoder_deinit(&live->decoder);
    facts_deinit(&live->facts);
    free(live);
}

static pk_error *subscribe(struct live_stream *live, const char *name)
{
    struct trace_summary *summary = &live->base.summary;
    TRY_ALLOC(summary->path = arena_printf(&live->facts.arena, "session %s", name));
    live->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (live->wake_fd < 0)
        return error_errno(errno, "%s", summary->path);
    if (!live->options.descriptor) {
        TRY(link_connect(name, &live->fd));
        link_send(live->fd, (struct link_header){.kind = LINK_SUBSCRIBE}, (struct bytes){0}, -1);
        TRY(link_await(live->fd, name, LINK_PATIENCE_MS, &live->message));
    }
    /* The first chunk has the session's properties. */
    while (!summary->start && !live->has_ended)
        TRY(step(live));
    return NULL;
}

pk_error *live_stream_create(const struct live_options *options, struct read_context *context,
                             struct trace_stream **out)
{
    struct live_stream *live = malloc(sizeof *live);
    TRY_ALLOC(live);
    *live = (struct live_stream){
        .base = {.events = {next}, .summary = {.format = "live"}, .destroy = destroy},
        .context = context,
        .options = *options,
        .fd = options->descriptor ? fcntl(*options->descriptor, F_DUPFD_CLOEXEC, 0) : -1,
        .wake_fd = -1,
    };
    pk_error *error = subscribe(live, options->session);
    if (error)
        destroy(&live->base);
    else
        *out = &live->base;
    return error;
}

void live_stream_cancel(struct trace_stream *trace)
{
    struct live_stream *live = CONTAINER_OF(trace, struct live_stream, base);
    int saved_errno = errno;
    if (!LOAD_RELAXED(&live->cancelled_at))
        STORE(&live->cancelled_at, clock_now(CLOCK_REALTIME));
    eventfd_write(live->wake_fd, 1);
    errno = saved_errno;
}
