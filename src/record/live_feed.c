/* Queues chunks, and sends them in pieces as the sockets take them. */
#include "record/live_feed.h"

#include "base/cleanup.h"
#include "trace/live/link.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

enum {
    /* Half of what Linux allows by default. The rest is kept for the last words to a consumer. */
    SOCKET_ROOM = 100 << 10,
    /* How long a stopped session waits for consumers that take nothing. */
    LINGER_MS = 3000,
};

struct queued {
    struct queued *next;
    struct chunk_header header;
    uint8_t stored[];
};

static struct queued *copy_chunk(const struct chunk *chunk)
{
    struct queued *copy = malloc(sizeof *copy + chunk->stored.size);
    if (copy) {
        copy->next = NULL;
        copy->header = chunk->header;
        memcpy(copy->stored, chunk->stored.data, chunk->stored.size);
    }
    return copy;
}

static struct queued *dequeue(struct consumer *consumer)
{
    struct queued *first = consumer->first;
    if (first) {
        consumer->first = first->next;
        consumer->queued_size -= chunk_stored_size(&first->header);
    }
    return first;
}

static pk_error *miss(struct live_feed *live_feed, struct consumer *consumer, struct queued *taken)
{
    AUTO_FREE struct queued *chunk = taken;
    if (chunk->header.kind == CHUNK_EVENTS) {
        live_feed->missed += chunk->header.count;
        live_feed->chunks_missed++;
    }
    struct chunk view = {chunk->header, bytes_of(chunk->stored, chunk->header.stored_size)};
    return tally_add(&consumer->missed, &view, LOSS_SLOW_CONSUMER);
}

static pk_error *enqueue(struct live_feed *live_feed, struct consumer *consumer,
                         const struct chunk *chunk)
{
    size_t size = chunk_stored_size(&chunk->header);
    while (consumer->first && consumer->queued_size + size > live_feed->queue_limit)
        TRY(miss(live_feed, consumer, dequeue(consumer)));
    struct queued *copy = copy_chunk(chunk);
    TRY_ALLOC(copy);
    *(consumer->first ? &consumer->last->next : &consumer->first) = copy;
    consumer->last = copy;
    consumer->queued_size += size;
    return NULL;
}

static int send_message(const struct consumer *consumer, enum link_kind kind, struct bytes body)
{
    return link_send(consumer->fd, (struct link_header){.kind = kind}, body, -1);
}

static int tell_missed(struct consumer *consumer)
{
    for (size_t i = 0; i < COUNT_OF(consumer->missed.by_cause); i++) {
        struct trace_loss *loss = &consumer->missed.by_cause[i];
        int failure =
            loss->count ? send_message(consumer, LINK_MISSED, bytes_of(loss, sizeof *loss)) : 0;
        if (failure)
            return failure;
        loss->count = 0;
    }
    return 0;
}

static int take_next(const struct preamble *preamble, struct consumer *consumer)
{
    consumer->sent = 0;
    if (consumer->preamble_sent < preamble->chunks.count) {
        consumer->sending = copy_chunk(&preamble->chunks.items[consumer->preamble_sent++]);
        return consumer->sending ? 0 : ENOMEM;
    }
    int failure = tell_missed(consumer);
    consumer->sending = failure ? NULL : dequeue(consumer);
    return failure;
}

/* Returns 0 once all is sent, EAGAIN if the socket is full, or another errno. */
static int pump(const struct preamble *preamble, struct consumer *consumer)
{
    for (;;) {
        int failure = consumer->sending ? 0 : take_next(preamble, consumer);
        if (!consumer->sending)
            return failure;
        const uint8_t *start = (uint8_t *)consumer->sending + offsetof(struct queued, header);
        size_t left = chunk_stored_size(&consumer->sending->header) - consumer->sent;
        size_t size = MIN(left, LINK_MESSAGE_MAX);
        failure = send_message(consumer, LINK_DATA, bytes_of(start + consumer->sent, size));
        if (failure)
            return failure;
        consumer->sent += size;
        if (size == left)
            free(TAKE_POINTER(consumer->sending));
    }
}

static void empty(struct consumer *consumer)
{
    free(TAKE_POINTER(consumer->sending));
    while (consumer->first)
        free(dequeue(consumer));
}

static void remove_consumer(struct live_feed *live_feed, size_t index)
{
    empty(&live_feed->consumers[index]);
    close(live_feed->consumers[index].fd);
    live_feed->consumers[index] = live_feed->consumers[--live_feed->count];
}

static void set_room(int fd, int size)
{
    setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &size, sizeof size);
}

void live_feed_add(struct live_feed *live_feed, int fd)
{
    set_room(fd, SOCKET_ROOM);
    live_feed->backlog.fd = fd;
    live_feed->consumers[live_feed->count++] = live_feed->backlog;
    live_feed->backlog = (struct consumer){0};
}

void live_feed_serve(struct live_feed *live_feed)
{
    for (size_t i = live_feed->count; i--;) {
        struct pollfd hangup = {live_feed->consumers[i].fd};
        int failure = pump(live_feed->preamble, &live_feed->consumers[i]);
        if ((failure && failure != EAGAIN) || poll(&hangup, 1, 0) > 0)
            remove_consumer(live_feed, i);
    }
}

pk_error *live_feed_put(struct live_feed *live_feed, const struct chunk *chunk)
{
    enum chunk_kind kind = chunk->header.kind;
    if (kind != CHUNK_EVENTS && kind != CHUNK_LOSSES && kind != CHUNK_LOST_STACKS)
        return NULL;
    live_feed_serve(live_feed);
    if (!live_feed->count)
        return enqueue(live_feed, &live_feed->backlog, chunk);
    for (size_t i = 0; i < live_feed->count; i++) {
        TRY(enqueue(live_feed, &live_feed->consumers[i], chunk));
        pump(live_feed->preamble, &live_feed->consumers[i]);
    }
    return NULL;
}

static void end_stream(struct live_feed *live_feed, size_t index, int64_t end_time)
{
    struct consumer *consumer = &live_feed->consumers[index];
    if (consumer->sending)
        error_destroy(miss(live_feed, consumer, TAKE_POINTER(consumer->sending)));
    while (consumer->first)
        error_destroy(miss(live_feed, consumer, dequeue(consumer)));
    set_room(consumer->fd, 4 * SOCKET_ROOM);
    tell_missed(consumer);
    send_message(consumer, LINK_END, bytes_of(&end_time, sizeof end_time));
    remove_consumer(live_feed, index);
}

void live_feed_finish(struct live_feed *live_feed, int64_t end_time)
{
    for (bool is_patient = true; live_feed->count;) {
        struct pollfd waiting[MOST_CONSUMERS];
        nfds_t count = 0;
        for (size_t i = live_feed->count; i--;) {
            if (pump(live_feed->preamble, &live_feed->consumers[i]) == EAGAIN && is_patient)
                waiting[count++] = (struct pollfd){live_feed->consumers[i].fd, POLLOUT};
            else
                end_stream(live_feed, i, end_time);
        }
        is_patient = count && poll(waiting, count, LINGER_MS) != 0;
    }
    empty(&live_feed->backlog);
}
