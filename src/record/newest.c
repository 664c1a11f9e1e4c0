/* A queue of copies. */
#include "record/newest.h"

#include "base/cleanup.h"

struct kept_chunk {
    struct kept_chunk *next;
    struct chunk chunk;
    uint8_t stored[];
};

static void free_all(struct kept_chunk *kept)
{
    for (struct kept_chunk *next; kept; kept = next) {
        next = kept->next;
        free(kept);
    }
}

void newest_deinit(struct newest_chunks *newest)
{
    free_all(TAKE_POINTER(newest->events.first));
    free_all(TAKE_POINTER(newest->others.first));
}

static pk_error *drop_first(struct newest_chunks *newest)
{
    AUTO_FREE struct kept_chunk *first = newest->events.first;
    const struct chunk_header *header = &first->chunk.header;
    newest->events.first = first->next;
    newest->size -= header->size;
    newest->dropped_chunks += header->kind == CHUNK_EVENTS;
    newest->dropped_events += header->kind == CHUNK_EVENTS ? header->count : 0;
    return tally_add(&newest->dropped, &first->chunk, LOSS_OVERWRITTEN);
}

pk_error *newest_add(struct newest_chunks *newest, const struct chunk *chunk, uint64_t droppable)
{
    struct kept_chunk *kept = malloc(sizeof *kept + chunk->stored.size);
    TRY_ALLOC(kept);
    *kept =
        (struct kept_chunk){.chunk = {chunk->header, bytes_of(kept->stored, chunk->stored.size)}};
    memcpy(kept->stored, chunk->stored.data, chunk->stored.size);
    bool may_go = chunk->header.kind == CHUNK_EVENTS || chunk->header.kind == CHUNK_LOSSES;
    struct chunk_queue *queue = may_go ? &newest->events : &newest->others;
    *(queue->first ? &queue->last->next : &queue->first) = kept;
    queue->last = kept;
    newest->size += may_go ? chunk->header.size : 0;
    while (newest->size > newest->limit && newest->events.first != newest->events.last &&
           newest->dropped_chunks < droppable)
        TRY(drop_first(newest));
    return NULL;
}

static pk_error *write_queue(const struct chunk_queue *queue, struct chunk_sink *sink)
{
    for (const struct kept_chunk *kept = queue->first; kept; kept = kept->next)
        TRY(sink->put(sink, &kept->chunk));
    return NULL;
}

pk_error *newest_write(const struct newest_chunks *newest, struct chunk_sink *sink)
{
    struct loss_tally dropped = newest->dropped;
    TRY(tally_write(&dropped, sink));
    TRY(write_queue(&newest->events, sink));
    return write_queue(&newest->others, sink);
}
