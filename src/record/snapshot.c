/* Copies the pool one chunk at a time, oldest first, as of one moment, and drains the copy. */
#include "record/snapshot.h"

#include "base/cleanup.h"
#include "base/linux.h"
#include "wire/atomic.h"
#include "wire/owner.h"

#include <sys/mman.h>

enum {
    HOLD_ATTEMPTS = 200,
    HOLD_PAUSE_NS = 100 * 1000
};

struct copy {
    struct pk_pool pool;
    uint64_t moment; /* ticks */
    uint64_t self;
    struct writer writer;
    struct drain drain;
};

/* Returns the state to put back, or PK_CHUNK_CLOSED if a writer would not let go. */
static uint64_t hold(struct pk_chunk *chunk, uint64_t self)
{
    for (int attempt = 0; attempt < HOLD_ATTEMPTS; attempt++) {
        uint64_t state = LOAD(&chunk->lock);
        if ((state == PK_CHUNK_OPEN || state == PK_CHUNK_FULL) &&
            SWAP_IF(&chunk->lock, state, self))
            return state;
        nanosleep(&(struct timespec){0, HOLD_PAUSE_NS}, NULL);
    }
    return PK_CHUNK_CLOSED;
}

/* Takes the records after the moment out of the head, since the other chunks may lack their like.
 */
static uint64_t trim(const uint8_t *data, uint32_t size, uint64_t events, uint64_t moment)
{
    uint32_t kept = size;
    struct pk_record record;
    for (uint32_t offset = 0; offset + sizeof record <= size;
         offset += (uint32_t)pk_record_bytes(record.type, record.size)) {
        memcpy(&record, data + offset, sizeof record);
        if (record.time <= moment)
            continue;
        kept = MIN(kept, offset);
        events -= events && (record.type < PK_POOL_TYPES || record.type == PK_RECORD_WITH_STACK);
    }
    return events * PK_HEAD_EVENT + kept;
}

static void copy_chunk(struct copy *copy, const struct pk_pool *pool, size_t index)
{
    struct pk_chunk *chunk = &pool->memory->chunks[index];
    uint8_t *data = pk_pool_data(&copy->pool, index);
    /* A writer that keeps the chunk is stopped, and only ever adds to what is published. */
    uint64_t state = hold(chunk, copy->self), head = LOAD_ACQUIRE(&chunk->head);
    uint32_t size = MIN(pk_head_size(head), pool->shape.chunk_size);
    memcpy(data, pk_pool_data(pool, index), size);
    if (state != PK_CHUNK_CLOSED)
        SWAP_IF(&chunk->lock, copy->self, state);
    head = trim(data, size, head / PK_HEAD_EVENT, copy->moment);
    copy->pool.memory->chunks[index] = (struct pk_chunk){PK_CHUNK_OPEN, head};
    /* Writers got here first. */
    if (size && !pk_head_size(head))
        copy->pool.memory->overwritten_until = LOAD(&pool->memory->overwritten_until);
}

static pk_error *copy_pool(struct copy *copy, const struct pk_pool *pool)
{
    const struct pk_pool_memory *from = pool->memory;
    struct pk_pool_memory *to = copy->pool.memory;
    copy->moment = pk_clock_read(pool->shape.clock);
    to->overwritten_until = LOAD(&from->overwritten_until);
    memcpy(to->losses, from->losses, sizeof to->losses);
    min_heap order = {0};
    TRY_ALLOC(ARRAY_RESERVE(&order, pool->shape.chunk_count));
    for (uint32_t i = 0; i < pool->shape.chunk_count; i++)
        heap_push(&order, (struct heap_entry){(int64_t)LOAD(&from->chunks[i].last_time), i});
    for (; order.count; heap_pop(&order))
        copy_chunk(copy, pool, order.items[0].rank);
    ARRAY_DEINIT(&order);
    /* A type is set after its definition, and before its first record. */
    for (size_t i = 0; i < PK_POOL_TYPES; i++)
        to->types[i] = LOAD_ACQUIRE(&from->types[i]);
    /* The first one starts at offset 8. */
    uint64_t used = LOAD(&from->definitions_used) + 8;
    memcpy(to->definitions, from->definitions, MIN(used, sizeof to->definitions));
    return NULL;
}

static pk_error *write_copy(struct copy *copy, struct recorder *recorder, struct output *output)
{
    TRY(copy_pool(copy, recorder->pool.view));
    timeline_pin(&recorder->timeline);
    TRY(drain_last_pass(&copy->drain));
    struct clock_point now = timeline_now(&recorder->timeline);
    struct trace_loss unmapped = {recorder->unmapped, now.trace, now.trace,
                                  .cause = LOSS_NO_BUFFER};
    if (unmapped.count)
        TRY(writer_loss(&copy->writer, &unmapped));
    CLEANUP(naming_deinit)
    struct naming naming = {&copy->writer.dictionary, recorder->naming.options};
    TRY(naming_finish(&naming));
    TRY(writer_finish(&copy->writer));
    TRY(writer_clock(&copy->writer, &now));
    return output_finish(output, MAX(now.trace, copy->writer.last_time));
}

static pk_error *write_newest(struct recorder *recorder, const struct preamble *preamble,
                              struct output *output)
{
    for (size_t i = 0; i < preamble->chunks.count; i++)
        TRY(output->sink.put(&output->sink, &preamble->chunks.items[i]));
    TRY(newest_write(&recorder->newest, &output->sink));
    return output_finish(output,
                         MAX(timeline_now(&recorder->timeline).trace, recorder->writer.last_time));
}

pk_error *snapshot_write(struct recorder *recorder, const struct preamble *preamble,
                         struct output *output, struct session_status *counts)
{
    const struct pk_pool_shape *shape = &recorder->pool.view->shape;
    if (recorder->newest.limit)
        return write_newest(recorder, preamble, output);
    /* The copy gets schemas and stacks of its own, so it needs only the session's chunk. */
    TRY(output->sink.put(&output->sink, &preamble->chunks.items[0]));
    AUTO_FREE struct copy *copy = calloc(1, sizeof *copy);
    TRY_ALLOC(copy);
    void *memory = mmap(NULL, pk_pool_bytes(shape), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    TRY_ALLOC(memory != MAP_FAILED);
    /* Page faults would let writers overtake the copying. */
    madvise(memory, pk_pool_bytes(shape), MADV_HUGEPAGE);
    copy->pool = (struct pk_pool){memory, *shape, recorder->pool.view->stacks};
    copy->self = pk_owner_with_tid(pk_owner_self(), (uint32_t)current_tid());
    writer_init(&copy->writer, &output->sink);
    drain_init(&copy->drain, &copy->pool, &recorder->timeline, &copy->writer);

    pk_error *error = write_copy(copy, recorder, output);
    counts->events = copy->writer.written;
    counts->lost = copy->writer.lost;
    counts->lost_stacks = copy->writer.lost_stacks;
    drain_deinit(&copy->drain);
    writer_deinit(&copy->writer);
    munmap(memory, pk_pool_bytes(shape));
    return error;
}
