/* Copies events into compressed batches. An entry is a header, its optional parts and a payload. */
#include "query/store/event_cache.h"

#include "base/text.h"
#include "base/timestamp.h"

#include <lz4.h>
#include <strings.h>

enum {
    BATCH_BYTES = 512 << 10,
    HAS_ACTIVITY = 1,
    HAS_RELATED = 2,
    HAS_WINDOWS_ENTRY = 4,
    FLAG_BITS = 3
};

/* A thread under one pair of names. */
struct cached_thread {
    uint32_t pid;
    uint32_t tid;
    size_t thread_at; /* in `names` */
    char names[];     /* the process's and the thread's */
};

struct entry {
    const struct event_type *type;
    const struct cached_thread *writer;
    const struct stack *stack;
    uint32_t cpu;
    uint32_t size_and_flags; /* the payload's size, above FLAG_BITS */
    int64_t time;
};

static size_t entry_size(const struct entry *entry)
{
    size_t guids =
        !!(entry->size_and_flags & HAS_ACTIVITY) + !!(entry->size_and_flags & HAS_RELATED);
    size_t size =
        sizeof *entry + guids * sizeof(struct pikes_guid) + (entry->size_and_flags >> FLAG_BITS);
    size += entry->size_and_flags & HAS_WINDOWS_ENTRY ? sizeof(struct windows_entry) : 0;
    return (size + 7) & ~(size_t)7;
}

static uint64_t hash_activity(const struct pikes_guid *guid)
{
    const uint64_t odd = 0x9e3779b97f4a7c15;
    uint64_t hash = load_u64((const uint8_t *)guid) * odd;
    hash = (hash ^ hash >> 32 ^ load_u64((const uint8_t *)guid + 8)) * odd;
    return (hash ^ hash >> 32) * odd;
}

static size_t bloom_bit(const struct event_batch *batch, uint64_t hash, unsigned which)
{
    return (size_t)((uint64_t)(uint32_t)(hash >> 32 * which) * batch->count * 8 >> 32);
}

bool batch_may_have_activity(const struct event_batch *batch, const struct pikes_guid *activity)
{
    bool may = batch->activities;
    for (unsigned which = 0; may && which < 2; which++) {
        size_t bit = bloom_bit(batch, hash_activity(activity), which);
        may = batch->activities[bit / 8] >> bit % 8 & 1;
    }
    return may;
}

static pk_error *note_activities(struct event_cache *cache, struct event_batch *batch)
{
    if (!cache->activity_hashes.count)
        return NULL;
    uint8_t *bits = ARENA_NEW(&cache->arena, uint8_t, batch->count);
    TRY_ALLOC(batch->activities = bits);
    for (size_t i = 0; i < 2 * cache->activity_hashes.count; i++) {
        size_t bit = bloom_bit(batch, cache->activity_hashes.items[i / 2], i % 2);
        bits[bit / 8] |= (uint8_t)(1 << bit % 8);
    }
    cache->activity_hashes.count = 0;
    return NULL;
}

static pk_error *add_batch(struct event_cache *cache, struct event_batch *batch)
{
    batch->offset = spill_size(&cache->spill);
    TRY(spill_append(&cache->spill, bytes_of(cache->packed.data, batch->stored_size)));
    TRY_ALLOC(ARRAY_PUSH(&cache->batches, batch));
    cache->state.batches++;
    cache->state.events += batch->count;
    cache->state.last_time = batch->last_time;
    char size[QUANTITY_TEXT_SIZE];
    if (cache->size_limit && spill_size(&cache->spill) > cache->size_limit)
        return error_new("the events fill %s, which is the most that is kept",
                         format_size(cache->size_limit, size));
    return NULL;
}

pk_error *event_cache_publish(void *context)
{
    struct event_cache *cache = context;
    if (!cache->next.count)
        return NULL;
    struct event_batch *batch = arena_copy(&cache->arena, &cache->next, sizeof *batch);
    int size = (int)cache->staged.size, room = LZ4_compressBound(size);
    TRY_ALLOC(batch && buffer_reserve(&cache->packed, (size_t)room));
    TRY(note_activities(cache, batch));
    batch->size = (uint32_t)size;
    batch->stored_size = (uint32_t)LZ4_compress_default((const char *)cache->staged.data,
                                                        (char *)cache->packed.data, size, room);
    cache->next = (struct event_batch){batch->first + batch->count};
    buffer_clear(&cache->staged);
    pthread_mutex_lock(&cache->lock);
    cache->state.lost = reader_totals(cache->reader).lost;
    pk_error *error = add_batch(cache, batch);
    pthread_mutex_unlock(&cache->lock);
    return error;
}

/* NULL if memory ran out. */
static NOINLINE const struct cached_thread *learn_writer(struct event_cache *cache,
                                                         const struct event *event)
{
    AUTO_BUFFER struct buffer key = {0};
    struct cached_thread head = {event->pid, event->tid, strlen(event->process_name) + 1};
    buffer_append(&key, &head, sizeof head);
    buffer_append(&key, event->process_name, head.thread_at);
    buffer_append_string(&key, event->thread_name);
    return key.failed ? NULL : (const void *)map_intern(&cache->writers, buffer_bytes(&key));
}

static const struct cached_thread *find_writer(struct event_cache *cache, const struct event *event)
{
    size_t slot = (event->tid ^ event->tid >> 8) % RECENT_WRITERS;
    const struct cached_thread *writer = cache->recent_writers[slot];
    bool is_same = writer && writer->pid == event->pid && writer->tid == event->tid &&
                   ((event->names_id && event->names_id == cache->recent_names[slot]) ||
                    (!strcmp(writer->names, event->process_name) &&
                     !strcmp(writer->names + writer->thread_at, event->thread_name)));
    cache->recent_names[slot] = event->names_id;
    return cache->recent_writers[slot] = is_same ? writer : learn_writer(cache, event);
}

static pk_error *stage(struct event_cache *cache, const struct event *event)
{
    const struct pikes_guid *guids[] = {event->activity, event->related_activity};
    struct entry entry = {event->type,
                          find_writer(cache, event),
                          event->stack,
                          event->cpu,
                          (uint32_t)event->payload.size << FLAG_BITS |
                              (guids[0] ? HAS_ACTIVITY : 0) | (guids[1] ? HAS_RELATED : 0) |
                              (event->entry ? HAS_WINDOWS_ENTRY : 0),
                          event->time};
    size_t size = entry_size(&entry);
    uint8_t *to = buffer_reserve(&cache->staged, size);
    TRY_ALLOC(to && entry.writer);
    memset(to + size - 8, 0, 8);
    to = mempcpy(to, &entry, sizeof entry);
    if (event->entry) {
        struct windows_entry copy = *event->entry;
        copy.append_xml = NULL;
        to = mempcpy(to, &copy, sizeof copy);
    }
    for (size_t i = 0; i < COUNT_OF(guids); i++) {
        if (!guids[i])
            continue;
        to = mempcpy(to, guids[i], sizeof *guids[i]);
        TRY_ALLOC(ARRAY_PUSH(&cache->activity_hashes, hash_activity(guids[i])));
    }
    if (event->payload.size)
        memcpy(to, event->payload.data, event->payload.size);
    cache->staged.size += size;
    struct event_batch *next = &cache->next;
    next->first_time = next->count ? MIN(next->first_time, event->time) : event->time;
    next->last_time = next->count++ ? MAX(next->last_time, event->time) : event->time;
    return NULL;
}

static bool is_wanted(const struct event_cache *cache, const struct event *event)
{
    const struct schema_event *schema = event->type->schema;
    return !cache->channel ||
           (schema && schema->channel && !strcasecmp(schema->channel->name, cache->channel));
}

static pk_error *copy_events(struct event_cache *cache)
{
    for (;;) {
        const struct event *event;
        TRY(reader_next(cache->reader, &event));
        if (!event)
            return NULL;
        if (is_wanted(cache, event))
            TRY(stage(cache, event));
        if (cache->next.count < BATCH_EVENTS && cache->staged.size < BATCH_BYTES)
            continue;
        TRY(event_cache_publish(cache));
        if (cache->is_cancelled)
            return NULL;
    }
}

static void *run(void *context)
{
    struct event_cache *cache = context;
    pk_error *error = copy_events(cache);
    cache->error = error_first(error, event_cache_publish(cache));
    pthread_mutex_lock(&cache->lock);
    cache->state.lost = reader_totals(cache->reader).lost;
    cache->state.problem = cache->error ? cache->error->message : NULL;
    cache->state.has_ended = true;
    pthread_cond_broadcast(&cache->ended);
    pthread_mutex_unlock(&cache->lock);
    return NULL;
}

pk_error *event_cache_start(struct event_cache *cache)
{
    pthread_mutex_init(&cache->lock, NULL);
    pthread_cond_init(&cache->ended, NULL);
    int problem = pthread_create(&cache->thread, NULL, run, cache);
    cache->is_running = !problem;
    return problem ? error_errno(problem, "cannot start a thread") : NULL;
}

void event_cache_stop(struct event_cache *cache)
{
    if (!cache->is_running)
        return;
    cache->is_cancelled = true;
    reader_cancel(cache->reader);
    pthread_join(cache->thread, NULL);
    cache->is_running = false;
}

void event_cache_deinit(struct event_cache *cache)
{
    event_cache_stop(cache);
    reader_destroy(cache->reader);
    ARRAY_DEINIT(&cache->batches);
    ARRAY_DEINIT(&cache->activity_hashes);
    spill_deinit(&cache->spill);
    buffer_deinit(&cache->staged);
    buffer_deinit(&cache->packed);
    map_deinit(&cache->writers);
    error_destroy(cache->error);
    arena_deinit(&cache->arena);
}

struct event_cache_state event_cache_state(struct event_cache *cache, int64_t patience)
{
    int64_t end = clock_now(CLOCK_REALTIME) + patience;
    struct timespec deadline = {end / NS_PER_SECOND, end % NS_PER_SECOND};
    pthread_mutex_lock(&cache->lock);
    if (patience && !cache->state.has_ended)
        pthread_cond_timedwait(&cache->ended, &cache->lock, &deadline);
    struct event_cache_state state = cache->state;
    pthread_mutex_unlock(&cache->lock);
    return state;
}

const struct event_batch *event_cache_batch(struct event_cache *cache, size_t index)
{
    pthread_mutex_lock(&cache->lock);
    const struct event_batch *batch = cache->batches.items[index];
    pthread_mutex_unlock(&cache->lock);
    return batch;
}

pk_error *event_cache_open_batch(struct event_cache *cache, const struct event_batch *batch,
                                 struct open_batch *out)
{
    if (out->batch == batch)
        return NULL;
    out->batch = NULL;
    TRY_ALLOC(buffer_reserve(&out->stored, batch->stored_size) &&
              buffer_reserve(&out->content, batch->size));
    pthread_mutex_lock(&cache->lock);
    pk_error *error =
        spill_read(&cache->spill, batch->offset, out->stored.data, batch->stored_size);
    pthread_mutex_unlock(&cache->lock);
    TRY(error);
    if (LZ4_decompress_safe((const char *)out->stored.data, (char *)out->content.data,
                            (int)batch->stored_size, (int)batch->size) != (int)batch->size)
        return error_new("the viewer's temporary file is damaged");
    for (uint32_t i = 0, at = 0; i < batch->count; i++) {
        out->offsets[i] = at;
        at += (uint32_t)entry_size((const struct entry *)(out->content.data + at));
    }
    out->batch = batch;
    return NULL;
}

void open_batch_deinit(struct open_batch *open)
{
    buffer_deinit(&open->stored);
    buffer_deinit(&open->content);
}

void open_batch_event(const struct open_batch *open, size_t index, struct event *out)
{
    const struct entry *entry = (const struct entry *)(open->content.data + open->offsets[index]);
    const struct cached_thread *writer = entry->writer;
    const struct windows_entry *logged = (const struct windows_entry *)(entry + 1);
    *out = (struct event){entry->time,
                          entry->type,
                          writer->pid,
                          writer->tid,
                          entry->cpu,
                          writer->names,
                          writer->names + writer->thread_at,
                          (uintptr_t)writer,
                          .stack = entry->stack};
    out->entry = entry->size_and_flags & HAS_WINDOWS_ENTRY ? logged++ : NULL;
    const struct pikes_guid *next = (const struct pikes_guid *)logged;
    out->activity = entry->size_and_flags & HAS_ACTIVITY ? next++ : NULL;
    out->related_activity = entry->size_and_flags & HAS_RELATED ? next++ : NULL;
    out->payload = bytes_of(next, entry->size_and_flags >> FLAG_BITS);
}
