/*
 * A pass merges the chunks by time, up to the moment at which it began. Chunks are read in place
 * while their writers go on, and nothing in them is trusted: each header is loaded once and
 * checked.
 */
#include "record/drain.h"

#include "base/timestamp.h"
#include "record/placement.h"
#include "record/processes.h"
#include "wire/atomic.h"
#include "wire/owner.h"

enum {
    /* Waiting writers are woken once this many chunks have been emptied. */
    ANNOUNCE_CHUNKS = 32,
    /* A write that began this long ago has ended, unless its thread was interrupted. */
    SETTLING_NS = 5 * 1000,
    /* A record from further in the future than this is damage, not a clock that runs ahead. */
    FUTURE_NS = 1000 * NS_PER_MS,
};

#define EVENT_COUNT_MASK (UINT64_MAX / PK_HEAD_EVENT)

/* The ticks that bound one pass. */
struct window {
    uint64_t after; /* events up to here are left out: some of their neighbours were overwritten */
    uint64_t until; /* later events wait for the next pass */
    uint64_t now;
    uint64_t believable;
};

void drain_init(struct drain *drain, const struct pk_pool *pool, struct timeline *timeline,
                struct writer *writer)
{
    drain->pool = pool;
    drain->timeline = timeline;
    drain->writer = writer;
    drain->evicts = placement_should_evict();
    for (uint32_t i = 0; i < pool->shape.chunk_count; i++) {
        drain->readings[i].at = pk_pool_data(pool, i);
        usual_events_forget(&drain->usual, &drain->readings[i]);
    }
}

void drain_deinit(struct drain *drain)
{
    ARRAY_DEINIT(&drain->heap);
    shared_stacks_deinit(&drain->stacks);
}

static pk_error *report(struct drain *drain, struct trace_loss loss, uint64_t first, uint64_t last)
{
    uint64_t now = drain->timeline->settled;
    loss.last_time = timeline_convert(drain->timeline, MIN(last, now));
    loss.first_time = MIN(timeline_convert(drain->timeline, MIN(first, now)), loss.last_time);
    drain->has_missed |= loss.cause != LOSS_TOO_LARGE;
    return writer_loss(drain->writer, &loss);
}

static pk_error *report_drops(struct drain *drain, bool regardless)
{
    static const enum loss_cause causes[PK_DROP_CAUSES] = {
        [PK_DROP_FULL] = LOSS_BUFFER_FULL,
        [PK_DROP_TOO_LARGE] = LOSS_TOO_LARGE,
        [PK_DROP_NO_TYPE] = LOSS_TOO_MANY_TYPES,
    };
    struct pk_pool_memory *memory = drain->pool->memory;
    if (!EXCHANGE(&memory->dropped, 0) && !regardless)
        return NULL;
    for (size_t i = 0; i < PK_POOL_LOSSES; i++) {
        struct pk_loss *entry = &memory->losses[i];
        for (size_t cause = 0; cause < PK_DROP_CAUSES; cause++) {
            uint64_t count = LOAD(&entry->counts[cause]), *reported = &drain->drops[i][cause];
            if (count <= *reported)
                continue;
            uint64_t owner = LOAD(&entry->owner), last = LOAD(&entry->last_time);
            uint64_t first = EXCHANGE(&entry->first_time, 0);
            struct trace_loss loss = {count - *reported, .pid = pk_owner_pid(owner),
                                      .tid = pk_owner_tid(owner), .cause = causes[cause]};
            *reported = count;
            TRY(report(drain, loss, first ? first : last, last));
        }
    }
    return NULL;
}

/* Reports the events that the chunk's head counts and that reading it did not find. */
static pk_error *settle(struct drain *drain, struct reading *reading, const struct window *window)
{
    uint64_t missing = (reading->head / PK_HEAD_EVENT - reading->accounted) & EVENT_COUNT_MASK;
    reading->accounted += missing;
    if (!missing)
        return NULL;
    if (window->after)
        return report(drain, (struct trace_loss){missing, .cause = LOSS_OVERWRITTEN},
                      drain->timeline->points[0].ticks, window->after);
    /* The count may be damaged too, but no more than this can have been in the chunk. */
    missing = MIN(missing, drain->pool->shape.chunk_size / sizeof(struct pk_record));
    return report(drain, (struct trace_loss){missing, .cause = LOSS_CORRUPTED}, window->now,
                  window->now);
}

static void announce_room(struct drain *drain)
{
    struct pk_pool_memory *memory = drain->pool->memory;
    drain->unannounced = 0;
    /* A writer reads `released`, sets `waiting`, and sleeps only if `released` is unchanged. */
    ADD(&memory->released, 1);
    if (LOAD(&memory->waiting) && EXCHANGE(&memory->waiting, 0))
        pk_futex_wake_one(&memory->released);
}

static pk_error *empty_chunk(struct drain *drain, struct reading *reading,
                             const struct window *window)
{
    TRY(settle(drain, reading, window));
    size_t index = (size_t)(reading - drain->readings);
    struct pk_pool_memory *memory = drain->pool->memory;
    struct pk_chunk *chunk = &memory->chunks[index];
    if (drain->evicts)
        placement_evict(pk_pool_data(drain->pool, index), reading->end);
    STORE_RELAXED(&chunk->head, reading->accounted * PK_HEAD_EVENT);
    STORE_RELAXED(&chunk->writer, 0);
    /* Pairs with the writer that takes it: our reads of the old content come first. */
    STORE_RELEASE(&chunk->lock, PK_CHUNK_OPEN);
    SET_BITS(&memory->available[index / 64], BIT(index % 64));
    reading->at = reading->end = pk_pool_data(drain->pool, index);
    reading->activity_size = 0;
    reading->is_full = false;
    if (++drain->unannounced >= MIN(drain->pool->shape.chunk_count / 4, ANNOUNCE_CHUNKS))
        announce_room(drain);
    return NULL;
}

static void copy_name(char *to, const char *from, size_t from_size)
{
    memcpy(to, from, strnlen(from, from_size));
}

static void read_annotation(struct drain *drain, struct reading *reading, uint16_t type,
                            struct bytes content)
{
    struct pk_context context;
    if (type == PK_RECORD_CONTEXT && content.size >= sizeof context) {
        memcpy(&context, content.data, sizeof context);
        struct origin *origin = &reading->origin;
        *origin = (struct origin){context.pid, context.tid, context.cpu};
        copy_name(origin->thread_name, context.thread_name, sizeof context.thread_name);
        copy_name(origin->process_name, context.process_name, sizeof context.process_name);
        usual_events_forget(&drain->usual, reading);
    } else if (type == PK_RECORD_ACTIVITY && (content.size == sizeof reading->activities ||
                                              content.size == sizeof reading->activities[0])) {
        memcpy(reading->activities, content.data, content.size);
        reading->activity_size = (uint8_t)content.size;
    }
}

static NOINLINE void offer_to_taker(const struct drain_taker *taker, struct pool_type *offered)
{
    const struct event_type *type = offered->type->type;
    if (taker && strcmp(type->provider_name, taker->provider) == 0 &&
        type->descriptor.id >= taker->first_id)
        offered->taken_id = type->descriptor.id;
}

static pk_error *deliver(struct drain *drain, struct reading *reading,
                         const struct pk_record *record, struct bytes payload)
{
    struct pk_stacked stacked = {.type = record->type};
    if (record->type == PK_RECORD_WITH_STACK) {
        memcpy(&stacked, payload.data - sizeof stacked, sizeof stacked);
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
        if (UNLIKELY(stacked.type >= PK_POOL_TYPES))
            return NULL;
    }
    struct pool_type *type = &drain->types[stacked.type];
    if (UNLIKELY(!type->type)) {
        TRY(definitions_read(drain->pool, stacked.type, drain->writer, type));
        if (!type->type)
            return NULL;
        offer_to_taker(drain->taker, type);
    }
    struct outgoing_event event = {
        .time = timeline_convert(drain->timeline, record->time),
        .type = type->type,
        .origin = &reading->origin,
        .activities = bytes_of(reading->activities, reading->activity_size),
        .payload = payload,
    };
    if (record->type == PK_RECORD_WITH_STACK) {
        event.stack = shared_stacks_known(&drain->stacks, stacked.cell);
        if (UNLIKELY(!event.stack)) {
            TRY(shared_stacks_read(&drain->stacks, drain->pool->stacks, stacked.cell,
                                   reading->origin.pid, &drain->writer->dictionary, &event.stack));
            drain->writer->lost_stacks = drain->stacks.lost;
        }
    }
    uint64_t elapsed;
    if (UNLIKELY(type->is_elapsed) && payload.size == sizeof elapsed) {
        uint64_t start = load_u64(payload.data);
        elapsed =
            (uint64_t)(event.time - timeline_convert(drain->timeline, MIN(start, record->time)));
        event.payload = bytes_of(&elapsed, sizeof elapsed);
    }
    reading->accounted++;
    if (UNLIKELY(type->taken_id)) {
        drain->taker->count++;
        return drain->taker->take(drain->taker, type->taken_id, &event);
    }
    if (drain->observer.follow)
        TRY(drain->observer.follow(drain->observer.context, &event));
    TRY(writer_event(drain->writer, &event));
    usual_events_learn(drain, reading, stacked.type, &event);
    return NULL;
}

/* After a record that makes no sense, the rest of what is published cannot be found. */
static pk_error *read_record(struct drain *drain, struct reading *reading,
                             const struct window *window)
{
    struct pk_record record;
    memcpy(&record, reading->at, sizeof record);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    record.time = reading->next_time;
    size_t size = pk_record_bytes(record.type, record.size);
    if (UNLIKELY(size > (size_t)(reading->end - reading->at))) {
        reading->at = reading->end;
        return NULL;
    }
    reading->at += size;
    struct bytes content = bytes_of(reading->at - record.size, record.size);
    if (record.type >= PK_POOL_TYPES && record.type != PK_RECORD_WITH_STACK) {
        read_annotation(drain, reading, record.type, content);
        return NULL;
    }
    pk_error *error =
        record.time > window->after ? deliver(drain, reading, &record, content) : NULL;
    reading->activity_size = 0;
    return error;
}

/* Sets next_time. False unless there is a further record, and it is for this pass. */
static bool look_ahead(struct reading *reading, const struct window *window)
{
    bool has_record = reading->end - reading->at >= (ptrdiff_t)sizeof(struct pk_record);
    reading->next_time = has_record ? load_once_u64(reading->at) : 0;
    return reading->next_time && reading->next_time <= window->until;
}

/* For a chunk that has nothing more for this pass. Takes it off *full if that empties it. */
static pk_error *leave_chunk(struct drain *drain, struct reading *reading,
                             const struct window *window, uint32_t *full)
{
    if (reading->next_time && reading->next_time <= window->believable)
        return NULL;
    reading->at = reading->end;
    *full -= reading->is_full;
    return reading->is_full ? empty_chunk(drain, reading, window) : NULL;
}

/* Notes what each chunk holds, and puts those with something to read in the heap. */
static pk_error *survey(struct drain *drain, const struct window *window, uint32_t *full)
{
    const struct pk_pool *pool = drain->pool;
    drain->heap.count = 0;
    for (uint32_t i = 0; i < pool->shape.chunk_count; i++) {
        struct reading *reading = &drain->readings[i];
        /* The lock first: once it says FULL, the head is final. Both pair with pikes_write_next. */
        reading->is_full = LOAD_ACQUIRE(&pool->memory->chunks[i].lock) == PK_CHUNK_FULL;
        reading->head = LOAD_ACQUIRE(&pool->memory->chunks[i].head);
        reading->end =
            pk_pool_data(pool, i) + MIN(pk_head_size(reading->head), pool->shape.chunk_size);
        if (reading->at == reading->end && !reading->is_full)
            continue;
        *full += reading->is_full;
        if (look_ahead(reading, window))
            TRY_ALLOC(heap_push(&drain->heap,
                                (struct heap_entry){(int64_t)reading->next_time, i, reading}));
        else
            TRY(leave_chunk(drain, reading, window, full));
    }
    return NULL;
}

/*
 * Reads the oldest record for as long as its key is at least `least_key`. It stops early, and sets
 * *has_ended, when the chunk that had the oldest has no more.
 */
static pk_error *merge_records(struct drain *drain, const struct window *window, uint64_t least_key,
                               bool *has_ended)
{
    struct merge *merge = &drain->merge;
    for (merge_start(merge); merge->oldest >= least_key;) {
        size_t place = merge_place(merge->oldest);
        struct reading *reading = merge->chunks[place];
        bool is_plain = !reading->activity_size && reading->next_time > window->after;
        /* An activity stays with its event, which the usual events do not look for. */
        do {
            TRY(read_record(drain, reading, window));
            *has_ended = !look_ahead(reading, window);
            is_plain &= !reading->activity_size;
        } while (reading->activity_size && !*has_ended);
        if (*has_ended)
            break;
        merge->oldest = merge_change(merge, place, merge_key(merge, reading->next_time, place));
        if (is_plain)
            TRY(usual_events_take(drain, least_key));
    }
    return NULL;
}

static pk_error *merge_chunks(struct drain *drain, const struct window *window, uint32_t *full)
{
    min_heap *heap = &drain->heap;
    struct merge *merge = &drain->merge;
    merge->until = window->until;
    for (merge->count = 0; merge->count || heap->count;) {
        uint64_t least_key = heap->count ? merge_key(merge, (uint64_t)heap->items[0].key, 0) : 0;
        bool has_ended = false;
        if (merge->count)
            TRY(merge_records(drain, window, least_key, &has_ended));
        if (has_ended) {
            struct reading **ended = &merge->chunks[merge_place(merge->oldest)];
            TRY(leave_chunk(drain, *ended, window, full));
            *ended = merge->chunks[--merge->count];
        } else {
            merge->chunks[merge->count++] = heap->items[0].item;
            heap_pop(heap);
        }
    }
    return NULL;
}

static struct window window_now(struct drain *drain)
{
    uint64_t now = timeline_advance(drain->timeline);
    return (struct window){
        .until = now - timeline_ticks_in(drain->timeline, SETTLING_NS),
        .now = now,
        .believable = now + timeline_ticks_in(drain->timeline, FUTURE_NS),
    };
}

/* A write in progress is no earlier than its chunk's last. Room counts for more than order. */
static uint64_t hold_back(const struct drain *drain, uint64_t until)
{
    const struct pk_pool *pool = drain->pool;
    uint64_t earliest = until;
    uint32_t full = 0;
    for (uint32_t i = 0; i < pool->shape.chunk_count; i++) {
        uint64_t lock = LOAD(&pool->memory->chunks[i].lock);
        uint64_t last = LOAD_RELAXED(&pool->memory->chunks[i].last_time);
        full += lock == PK_CHUNK_FULL;
        earliest = lock > PK_CHUNK_FULL ? MIN(earliest, last) : earliest;
    }
    if (full >= pool->shape.chunk_count / 4 * 3)
        return until;
    return until - MIN(until - earliest, timeline_ticks_in(drain->timeline, drain->patience));
}

pk_error *drain_pass(struct drain *drain, bool *full_left)
{
    struct window window = window_now(drain);
    uint32_t full = 0;
    if (drain->processes)
        TRY(processes_work(drain->processes));
    if (drain->patience)
        window.until = hold_back(drain, window.until);
    if (drain->pool->shape.on_full != PK_ON_FULL_OVERWRITE) {
        TRY(survey(drain, &window, &full));
        drain->writer->hurry = full > drain->pool->shape.chunk_count / 8 * 5;
        TRY(merge_chunks(drain, &window, &full));
        if (drain->unannounced)
            announce_room(drain);
    }
    *full_left = full != 0;
    return report_drops(drain, false);
}

pk_error *drain_last_pass(struct drain *drain)
{
    struct window window = window_now(drain);
    window.until = window.believable;
    if (drain->pool->shape.on_full == PK_ON_FULL_OVERWRITE)
        window.after = MIN(LOAD(&drain->pool->memory->overwritten_until), window.now);
    uint32_t full = 0;
    drain->writer->hurry = false;
    TRY(survey(drain, &window, &full));
    TRY(merge_chunks(drain, &window, &full));
    for (uint32_t i = 0; i < drain->pool->shape.chunk_count; i++)
        TRY(settle(drain, &drain->readings[i], &window));
    return report_drops(drain, true);
}

bool drain_has_missed(const struct drain *drain)
{
    return drain->has_missed || LOAD_RELAXED(&drain->pool->memory->dropped);
}

uint64_t drain_total(const struct drain *drain)
{
    const struct pk_pool_memory *memory = drain->pool->memory;
    uint64_t total = 0;
    for (uint32_t i = 0; i < drain->pool->shape.chunk_count; i++)
        total += LOAD(&memory->chunks[i].head) / PK_HEAD_EVENT;
    for (size_t i = 0; i < PK_POOL_LOSSES; i++) {
        for (size_t cause = 0; cause < PK_DROP_CAUSES; cause++)
            total += LOAD(&memory->losses[i].counts[cause]);
    }
    return total - (drain->taker ? drain->taker->count : 0);
}
