/* All that a write does when its processor's chunk is taken, full, or last had another writer. */
#include "runtime/chunk.h"

#include "base/macros.h"
#include "runtime/attach.h"
#include "wire/hash.h"
#include "wire/patience.h"
#include "wire/populate.h"

#include <errno.h>

enum {
    NONE = -1,
    LOSS_PROBES = 16,
    DEEPEST_NESTING = 8,
    /* A search that met only taken chunks is repeated, since a write takes nanoseconds. */
    SEARCHES = 4,
    /* A nap is as long as the wait has been, within these, so that a crowd does not poll. */
    ROOM_NAP_NS = 50 * 1000 * 1000,
    TAKEN_NAP_NS = 1000 * 1000,
    LONGEST_NAP_NS = 250 * 1000 * 1000,
};

/* How long to wait when every chunk is held by a writer that makes no progress. */
#define PATIENCE_NS INT64_C(5000000000)

/* The session's serial plus `sealed` when waiting came to nothing. Later writes do not wait again.
 */
static uint64_t given_up_on;

static bool try_lock(struct pk_chunk *chunk)
{
    return SWAP_IF(&chunk->lock, PK_CHUNK_OPEN, pk_thread.owner);
}

/* Who is writing, in the form that pikes_room_take_ compares. The low 16 bits are the processor. */
static uint64_t writer_word(unsigned session, uint32_t cpu)
{
    return pikes_thread_.token ^ (session << 16 | (uint16_t)cpu);
}

bool pk_choose_chunk(const struct pk_pool *pool, unsigned session)
{
    struct pikes_thread_ *thread = &pikes_thread_;
    uint32_t cpu = LOAD_RELAXED(thread->cpu);
    size_t index = LOAD_RELAXED(&pool->memory->current[cpu % PK_POOL_CPUS]);
    struct pk_chunk *chunk = &pool->memory->chunks[index];
    if (index >= pool->shape.chunk_count ||
        LOAD_RELAXED(&chunk->writer) != writer_word(session, cpu) ||
        LOAD_RELAXED(&thread->epoch) == PK_CHOOSING_CHUNK || !try_lock(chunk))
        return false;
    /* A handler that interrupts this neither uses the half-made choice nor makes its own. */
    STORE_RELAXED(&thread->epoch, PK_CHOOSING_CHUNK);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    /* Whoever makes the checks below untrue starts a new epoch afterwards. */
    uint64_t epoch = pk_process_epoch();
    thread->chunk = (struct pikes_chunk_ *)chunk;
    thread->data = pk_pool_data(pool, index);
    thread->limit = pool->shape.chunk_size - sizeof(struct pk_record);
    bool is_valid = LOAD(&pk_pools[session]) == pool && pk_thread_is_plain();
    STORE_RELEASE(&thread->epoch, is_valid ? epoch : PK_NO_CHUNK);
    STORE_RELEASE(&chunk->lock, PK_CHUNK_OPEN);
    return is_valid;
}

struct pk_loss *pk_count_drop(const struct pk_pool *pool, enum pk_drop cause)
{
    struct pk_loss *losses = pool->memory->losses, *loss = &losses[0];
    uint64_t start = pk_hash_word(0, pk_thread.owner);
    for (uint64_t i = 0; i < LOSS_PROBES && loss == &losses[0]; i++) {
        struct pk_loss *entry = &losses[1 + (start + i) % (PK_POOL_LOSSES - 1)];
        uint64_t owner = LOAD_RELAXED(&entry->owner);
        if (owner == pk_thread.owner || (!owner && SWAP_IF(&entry->owner, 0, pk_thread.owner)))
            loss = entry;
    }
    uint64_t now = pk_clock_read(pool->shape.clock);
    if (!LOAD_RELAXED(&loss->first_time))
        STORE_RELAXED(&loss->first_time, now);
    STORE_RELAXED(&loss->last_time, now);
    /* The recorder clears `dropped` and then reads the counts. */
    ADD(&loss->counts[cause], 1);
    if (!LOAD(&pool->memory->dropped))
        STORE(&pool->memory->dropped, 1);
    return loss;
}

/* Until `released` changes, pk_drop_again does for the thread's events. */
static void keep_dropping(const struct pk_pool *pool, struct pk_loss *loss, uint32_t released)
{
    STORE_RELAXED(&loss->full_at, released + UINT64_C(1));
    pk_thread.loss = (uint32_t)(loss - pool->memory->losses);
    if (LOAD_RELAXED(&pikes_thread_.epoch) != PK_CHOOSING_CHUNK)
        STORE_RELAXED(&pikes_thread_.epoch, PK_NO_CHUNK);
}

static bool has_room(const struct pk_pool *pool, const struct pk_chunk *chunk, size_t size)
{
    return pk_head_size(LOAD_RELAXED(&chunk->head)) + size <= pool->shape.chunk_size;
}

/* Hands a taken chunk to the recorder. */
static void seal(const struct pk_pool *pool, unsigned index)
{
    struct pk_pool_memory *memory = pool->memory;
    CLEAR_BITS(&memory->available[index / 64], BIT(index % 64));
    STORE_RELEASE(&memory->chunks[index].lock, PK_CHUNK_FULL);
    /* The recorder sets wake_at and then reads `sealed`, so one of us sees the other. */
    bool is_due = ADD(&memory->sealed, 1) == LOAD(&memory->wake_at);
    /* Those who wait may have rung while no chunk was FULL, and do not ring again. */
    if (is_due || LOAD(&memory->waiting))
        pk_futex_ring(&memory->doorbell);
}

/*
 * Where writers wait, the last chunk is kept for handlers that interrupted a write. Without it,
 * each chunk could end up held by a thread whose handler is waiting for another.
 */
static unsigned ordinary_chunks(const struct pk_pool *pool)
{
    return pool->shape.chunk_count - (pool->shape.on_full == PK_ON_FULL_WAIT);
}

static bool is_used_elsewhere(const struct pk_pool_memory *memory, unsigned index, uint32_t cpu)
{
    uint64_t writer = LOAD_RELAXED(&memory->chunks[index].writer);
    return writer && writer % PK_POOL_CPUS != cpu % PK_POOL_CPUS &&
           LOAD_RELAXED(&memory->current[writer % PK_POOL_CPUS]) == index;
}

/*
 * Takes the first chunk with room, so that the part of the pool in use stays small and cached.
 * Sets *passed_over if some chunk was not FULL.
 */
static int search(const struct pk_pool *pool, uint32_t cpu, size_t size, bool share,
                  bool *passed_over)
{
    struct pk_pool_memory *memory = pool->memory;
    for (unsigned word = 0; word * 64 < pool->shape.chunk_count; word++) {
        for (uint64_t bits = LOAD(&memory->available[word]); bits;) {
            unsigned index = word * 64 + pk_take_bit(&bits);
            struct pk_chunk *chunk = &memory->chunks[index];
            uint64_t lock = LOAD_RELAXED(&chunk->lock);
            if (index >= ordinary_chunks(pool) || lock == PK_CHUNK_FULL)
                continue;
            if (lock != PK_CHUNK_OPEN || (!share && is_used_elsewhere(memory, index, cpu)) ||
                !try_lock(chunk)) {
                *passed_over = true;
            } else if (has_room(pool, chunk, size)) {
                return (int)index;
            } else {
                seal(pool, index);
            }
        }
    }
    return NONE;
}

/* Takes and empties the chunk whose newest event is oldest. */
static int overwrite_oldest(const struct pk_pool *pool)
{
    struct pk_pool_memory *memory = pool->memory;
    for (unsigned attempt = 0; attempt < pool->shape.chunk_count + SEARCHES; attempt++) {
        int oldest = NONE;
        uint64_t oldest_time = UINT64_MAX, oldest_lock = 0;
        for (unsigned i = 0; i < pool->shape.chunk_count; i++) {
            uint64_t lock = LOAD_RELAXED(&memory->chunks[i].lock);
            uint64_t time = LOAD_RELAXED(&memory->chunks[i].last_time);
            if ((lock == PK_CHUNK_FULL || lock == PK_CHUNK_OPEN) && time < oldest_time) {
                oldest = (int)i;
                oldest_time = time;
                oldest_lock = lock;
            }
        }
        if (oldest == NONE)
            break;
        struct pk_chunk *chunk = &memory->chunks[oldest];
        if (!SWAP_IF(&chunk->lock, oldest_lock, pk_thread.owner))
            continue;
        if (LOAD_RELAXED(&chunk->last_time) != oldest_time) {
            STORE_RELEASE(&chunk->lock, oldest_lock);
            continue;
        }
        for (uint64_t until; (until = LOAD(&memory->overwritten_until)) < oldest_time;)
            SWAP_IF(&memory->overwritten_until, until, oldest_time);
        uint64_t head = LOAD_RELAXED(&chunk->head);
        STORE_RELAXED(&chunk->writer, 0);
        STORE(&chunk->head, head - pk_head_size(head));
        SET_BITS(&memory->available[oldest / 64], BIT(oldest % 64));
        return oldest;
    }
    return NONE;
}

static int take_any(const struct pk_pool *pool, uint32_t cpu, size_t size, bool *passed_over)
{
    for (unsigned round = 0; round < SEARCHES; round++) {
        *passed_over = false;
        int index = search(pool, cpu, size, round > 0, passed_over);
        if (index == NONE && pool->shape.on_full == PK_ON_FULL_OVERWRITE)
            index = overwrite_oldest(pool);
        if (index != NONE || !*passed_over)
            return index;
    }
    return NONE;
}

static bool any_is(const struct pk_pool *pool, uint64_t state)
{
    for (unsigned i = 0; i < ordinary_chunks(pool); i++) {
        if (LOAD_RELAXED(&pool->memory->chunks[i].lock) == state)
            return true;
    }
    return false;
}

/*
 * A write that a signal handler left by siglongjmp keeps its chunk. Handlers do not nest so deep,
 * so the oldest of many that this thread holds is such a one. False if it holds few.
 */
static NOINLINE bool seal_abandoned(const struct pk_pool *pool)
{
    unsigned held = 0, oldest = 0;
    uint64_t oldest_time = UINT64_MAX;
    for (unsigned i = 0; i < pool->shape.chunk_count; i++) {
        const struct pk_chunk *chunk = &pool->memory->chunks[i];
        if (LOAD_RELAXED(&chunk->lock) != pk_thread.owner)
            continue;
        held++;
        if (LOAD_RELAXED(&chunk->last_time) < oldest_time) {
            oldest = i;
            oldest_time = LOAD_RELAXED(&chunk->last_time);
        }
    }
    if (held > DEEPEST_NESTING)
        seal(pool, oldest);
    return held > DEEPEST_NESTING;
}

static int take_spare(const struct pk_pool *pool, size_t size)
{
    unsigned spare = ordinary_chunks(pool);
    struct pk_chunk *chunk = &pool->memory->chunks[spare];
    if (!any_is(pool, pk_thread.owner) || !try_lock(chunk))
        return NONE;
    if (has_room(pool, chunk, size))
        return (int)spare;
    seal(pool, spare);
    return NONE;
}

/* Returns the time slept. */
static int64_t nap(const struct pk_pool *pool, uint32_t released, int64_t longest)
{
    struct pk_pool_memory *memory = pool->memory;
    /* The recorder changes `released` and then reads `waiting`. */
    if (!EXCHANGE(&memory->waiting, 1))
        pk_futex_ring(&memory->doorbell);
    int64_t slept = pk_patient_wait(&memory->released, released, longest);
    /*
     * The recorder wakes one writer, and each wakes the next while there is room. That comes before
     * taking a chunk, since the woken one may get this processor.
     */
    if (any_is(pool, PK_CHUNK_OPEN))
        pk_futex_wake_one(&memory->released);
    return slept;
}

static enum pk_outcome take_or_wait(const struct pk_pool *pool, const struct pk_request *request,
                                    uint32_t cpu, size_t size, int *index)
{
    struct pk_pool_memory *memory = pool->memory;
    uint32_t progress = LOAD(&memory->sealed);
    struct pk_patience patience = {0};
    for (int64_t waited = 0, in_vain = 0, slept = 0;;) {
        if (!LOAD(&memory->open) ||
            !request->is_running(pool, request->session, waited > ROOM_NAP_NS))
            return PK_STOPPED;
        uint32_t released = LOAD(&memory->released);
        bool passed_over;
        *index = take_any(pool, cpu, size, &passed_over);
        if (*index != NONE)
            return PK_RESERVED;
        if (pool->shape.on_full != PK_ON_FULL_WAIT) {
            if (!LOAD(&memory->open))
                return PK_STOPPED;
            struct pk_loss *loss = pk_count_drop(pool, PK_DROP_FULL);
            if (pool->shape.on_full == PK_ON_FULL_DROP && !passed_over)
                keep_dropping(pool, loss, released);
            return PK_DROPPED;
        }
        *index = take_spare(pool, size);
        if (*index != NONE)
            return PK_RESERVED;
        if (pk_recorder_is_stuck(memory, &patience, slept))
            break;

        /* The recorder can free only FULL chunks. Others come back when their writers go on. */
        bool needs_recorder = any_is(pool, PK_CHUNK_FULL);
        uint32_t sealed = LOAD(&memory->sealed);
        in_vain = needs_recorder || sealed != progress ? 0 : in_vain;
        progress = sealed;
        uint64_t impasse = pool->shape.serial + sealed;
        if (!needs_recorder && (in_vain >= PATIENCE_NS || LOAD_RELAXED(&given_up_on) == impasse)) {
            STORE_RELAXED(&given_up_on, impasse);
            break;
        }
        int64_t shortest = needs_recorder ? ROOM_NAP_NS : TAKEN_NAP_NS;
        slept = nap(pool, released, MIN(MAX(waited, shortest), LONGEST_NAP_NS));
        waited += slept;
        in_vain += needs_recorder ? 0 : slept;
    }
    pk_count_drop(pool, PK_DROP_FULL);
    return PK_DROPPED;
}

/* One call, the first time that this process uses a chunk, in place of a fault for each small page.
 */
static void map_pages(struct pk_pool *pool, unsigned index)
{
    uint64_t *mapped = &pool->mapped[index / 64];
    uint64_t end = (index + UINT64_C(1)) * pool->shape.chunk_size;
    if (end <= LOAD_RELAXED(&pool->memory->huge_bytes) || (LOAD_RELAXED(mapped) & BIT(index % 64)))
        return;
    SET_BITS(mapped, BIT(index % 64));
    pk_populate(pk_pool_data(pool, index), pool->shape.chunk_size);
}

static enum pk_outcome take_chunk(struct pk_pool *pool, const struct pk_request *request,
                                  uint32_t cpu, size_t size, int *index)
{
    uint16_t *current = &pool->memory->current[cpu % PK_POOL_CPUS];
    *index = LOAD_RELAXED(current);
    bool taken =
        (unsigned)*index < pool->shape.chunk_count && try_lock(&pool->memory->chunks[*index]);
    if (LIKELY(taken && has_room(pool, &pool->memory->chunks[*index], size)))
        return PK_RESERVED;

    int saved_errno = errno;
    if (taken)
        seal(pool, (unsigned)*index);
    else if ((unsigned)*index < pool->shape.chunk_count &&
             LOAD_RELAXED(&pool->memory->chunks[*index].lock) == pk_thread.owner)
        while (seal_abandoned(pool))
            continue;
    enum pk_outcome outcome = take_or_wait(pool, request, cpu, size, index);
    if (outcome == PK_RESERVED) {
        /* The recorder sets `dozing` and then spoils `current`, so one of us sees the other. */
        if ((unsigned)*index < ordinary_chunks(pool))
            STORE(current, (uint16_t)*index);
        if (LOAD(&pool->memory->dozing) && EXCHANGE(&pool->memory->dozing, 0))
            pk_futex_ring(&pool->memory->doorbell);
        map_pages(pool, (unsigned)*index);
    }
    errno = saved_errno;
    return outcome;
}

/* Returns the place of the record's content. */
static uint8_t *start_record(uint8_t *to, uint64_t time, uint16_t type, size_t size)
{
    store_u64(to, time);
    store_u32(to + offsetof(struct pk_record, type), type | (uint32_t)size << 16);
    return to + sizeof(struct pk_record);
}

static uint8_t *start_event(uint8_t *to, uint64_t time, const struct pk_request *request)
{
    if (!request->has_stack)
        return start_record(to, time, request->type, request->size);
    to = start_record(to, time, PK_RECORD_WITH_STACK, request->size);
    store_u32(to, request->cell);
    store_u16(to + offsetof(struct pk_stacked, type), request->type);
    return to + sizeof(struct pk_stacked);
}

static uint8_t *put_record(uint8_t *to, uint64_t time, uint16_t type, struct bytes content)
{
    to = start_record(to, time, type, content.size);
    memcpy(to, content.data, content.size);
    return to + content.size;
}

enum pk_outcome pk_reserve(struct pk_pool *pool, const struct pk_request *request,
                           struct pikes_write *write, uint8_t **payload)
{
    size_t most = 3 * sizeof(struct pk_record) + sizeof(struct pk_context) +
                  sizeof(struct pk_stacked) + request->activity.size + request->size;
    uint32_t cpu = pk_thread_cpu();
    int index;
    enum pk_outcome outcome = take_chunk(pool, request, cpu, most, &index);
    if (outcome != PK_RESERVED)
        return outcome;

    struct pk_chunk *chunk = &pool->memory->chunks[index];
    uint64_t head = LOAD_RELAXED(&chunk->head);
    /* Bounded again, in case another process wrote over the head since it was checked. */
    uint8_t *start =
        pk_pool_data(pool, (size_t)index) + MIN(pk_head_size(head), pool->shape.chunk_size - most);
    uint8_t *to = start;
    uint64_t time = pikes_stamp_(&pikes_thread_, pk_clock_read(pool->shape.clock));
    uint64_t writer = writer_word(request->session, cpu);
    if (LOAD_RELAXED(&chunk->writer) != writer) {
        to = start_record(to, time, PK_RECORD_CONTEXT, sizeof(struct pk_context));
        pk_thread_describe(cpu, (struct pk_context *)to);
        to += sizeof(struct pk_context);
        STORE_RELAXED(&chunk->writer, writer);
    }
    if (request->activity.size)
        to = put_record(to, time, PK_RECORD_ACTIVITY, request->activity);
    *payload = start_event(to, time, request);
    STORE_RELAXED(&chunk->last_time, time);
    size_t used = (size_t)(*payload - start) + request->size;
    write->stamp = time;
    write->lock = &chunk->lock;
    write->published = head + PK_HEAD_EVENT + used;
    return PK_RESERVED;
}
