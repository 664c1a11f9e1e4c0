/* An entry is a header, its activities and its payload. Its pointers are into the reader. */
#include "viewer/routes/journal.h"

#include "base/text.h"
#include "base/timestamp.h"

#include <lz4.h>
#include <strings.h>

enum {
    SHEET_BYTES = 512 << 10,
    HAS_ACTIVITY = 1,
    HAS_RELATED = 2,
    FLAG_BITS = 2
};

/* A thread under one pair of names. */
struct journal_writer {
    uint32_t pid;
    uint32_t tid;
    const char *process;
    const char *thread;
};

struct entry {
    const struct event_type *type;
    const struct journal_writer *writer;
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
    return (size + 7) & ~(size_t)7;
}

static uint64_t hash_activity(const struct pikes_guid *guid)
{
    const uint64_t odd = 0x9e3779b97f4a7c15;
    uint64_t hash = load_u64((const uint8_t *)guid) * odd;
    hash = (hash ^ hash >> 32 ^ load_u64((const uint8_t *)guid + 8)) * odd;
    return (hash ^ hash >> 32) * odd;
}

static size_t bloom_bit(const struct sheet *sheet, uint64_t hash, unsigned which)
{
    return (size_t)((uint64_t)(uint32_t)(hash >> 32 * which) * sheet->count * 8 >> 32);
}

bool sheet_may_have_activity(const struct sheet *sheet, const struct pikes_guid *activity)
{
    bool may = sheet->activities;
    for (unsigned which = 0; may && which < 2; which++) {
        size_t bit = bloom_bit(sheet, hash_activity(activity), which);
        may = sheet->activities[bit / 8] >> bit % 8 & 1;
    }
    return may;
}

static pk_error *note_activities(struct journal *journal, struct sheet *sheet)
{
    if (!journal->activity_hashes.count)
        return NULL;
    uint8_t *bits = ARENA_NEW(&journal->arena, uint8_t, sheet->count);
    TRY_ALLOC(sheet->activities = bits);
    for (size_t i = 0; i < 2 * journal->activity_hashes.count; i++) {
        size_t bit = bloom_bit(sheet, journal->activity_hashes.items[i / 2], i % 2);
        bits[bit / 8] |= (uint8_t)(1 << bit % 8);
    }
    journal->activity_hashes.count = 0;
    return NULL;
}

static pk_error *add_sheet(struct journal *journal, struct sheet *sheet)
{
    sheet->offset = spill_size(&journal->spill);
    TRY(spill_append(&journal->spill, bytes_of(journal->packed.data, sheet->stored_size)));
    TRY_ALLOC(ARRAY_PUSH(&journal->sheets, sheet));
    journal->state.sheets++;
    journal->state.events += sheet->count;
    journal->state.last_time = sheet->last_time;
    char size[QUANTITY_TEXT_SIZE];
    if (journal->size_limit && spill_size(&journal->spill) > journal->size_limit)
        return error_new("the events fill %s, which is the most that is kept",
                         format_size(journal->size_limit, size));
    return NULL;
}

pk_error *journal_publish(void *context)
{
    struct journal *journal = context;
    if (!journal->next.count)
        return NULL;
    struct sheet *sheet = arena_copy(&journal->arena, &journal->next, sizeof *sheet);
    int size = (int)journal->staged.size, room = LZ4_compressBound(size);
    TRY_ALLOC(sheet && buffer_reserve(&journal->packed, (size_t)room));
    TRY(note_activities(journal, sheet));
    sheet->size = (uint32_t)size;
    sheet->stored_size = (uint32_t)LZ4_compress_default((const char *)journal->staged.data,
                                                        (char *)journal->packed.data, size, room);
    journal->next = (struct sheet){sheet->first + sheet->count};
    buffer_clear(&journal->staged);
    pthread_mutex_lock(&journal->lock);
    journal->state.lost = reader_totals(journal->reader).lost;
    pk_error *error = add_sheet(journal, sheet);
    pthread_mutex_unlock(&journal->lock);
    return error;
}

/* NULL if memory ran out. */
static NOINLINE const struct journal_writer *learn_writer(struct journal *journal,
                                                          const struct event *event)
{
    AUTO_BUFFER struct buffer key = {0};
    buffer_append(&key, (uint32_t[]){event->pid, event->tid}, 2 * sizeof(uint32_t));
    buffer_append(&key, event->process_name, strlen(event->process_name) + 1);
    buffer_append_string(&key, event->thread_name);
    if (key.failed)
        return NULL;
    struct journal_writer *writer = map_get(&journal->writers, buffer_bytes(&key));
    if (writer || !(writer = ARENA_NEW(&journal->arena, struct journal_writer, 1)))
        return writer;
    *writer = (struct journal_writer){event->pid, event->tid,
                                      arena_strdup(&journal->arena, event->process_name),
                                      arena_strdup(&journal->arena, event->thread_name)};
    bool is_kept =
        writer->process && writer->thread && map_put(&journal->writers, buffer_bytes(&key), writer);
    return is_kept ? writer : NULL;
}

static const struct journal_writer *find_writer(struct journal *journal, const struct event *event)
{
    size_t slot = (event->tid ^ event->tid >> 8) % JOURNAL_RECENT_WRITERS;
    const struct journal_writer *writer = journal->recent_writers[slot];
    bool is_same = writer && writer->pid == event->pid && writer->tid == event->tid &&
                   ((event->names_id && event->names_id == journal->recent_names[slot]) ||
                    (!strcmp(writer->process, event->process_name) &&
                     !strcmp(writer->thread, event->thread_name)));
    journal->recent_names[slot] = event->names_id;
    return journal->recent_writers[slot] = is_same ? writer : learn_writer(journal, event);
}

static pk_error *stage(struct journal *journal, const struct event *event)
{
    const struct pikes_guid *guids[] = {event->activity, event->related_activity};
    struct entry entry = {event->type,
                          find_writer(journal, event),
                          event->stack,
                          event->cpu,
                          (uint32_t)event->payload.size << FLAG_BITS |
                              (guids[0] ? HAS_ACTIVITY : 0) | (guids[1] ? HAS_RELATED : 0),
                          event->time};
    size_t size = entry_size(&entry);
    uint8_t *to = buffer_reserve(&journal->staged, size);
    TRY_ALLOC(to && entry.writer);
    memset(to + size - 8, 0, 8);
    to = mempcpy(to, &entry, sizeof entry);
    for (size_t i = 0; i < COUNT_OF(guids); i++) {
        if (!guids[i])
            continue;
        to = mempcpy(to, guids[i], sizeof *guids[i]);
        TRY_ALLOC(ARRAY_PUSH(&journal->activity_hashes, hash_activity(guids[i])));
    }
    if (event->payload.size)
        memcpy(to, event->payload.data, event->payload.size);
    journal->staged.size += size;
    struct sheet *next = &journal->next;
    next->first_time = next->count ? MIN(next->first_time, event->time) : event->time;
    next->last_time = next->count++ ? MAX(next->last_time, event->time) : event->time;
    return NULL;
}

static bool is_wanted(const struct journal *journal, const struct event *event)
{
    const struct schema_event *schema = event->type->schema;
    return !journal->channel ||
           (schema && schema->channel && !strcasecmp(schema->channel->name, journal->channel));
}

static pk_error *copy_events(struct journal *journal)
{
    for (;;) {
        const struct event *event;
        TRY(reader_next(journal->reader, &event));
        if (!event)
            return NULL;
        if (is_wanted(journal, event))
            TRY(stage(journal, event));
        if (journal->next.count < SHEET_EVENTS && journal->staged.size < SHEET_BYTES)
            continue;
        TRY(journal_publish(journal));
        if (journal->is_cancelled)
            return NULL;
    }
}

static void *run(void *context)
{
    struct journal *journal = context;
    pk_error *error = copy_events(journal);
    journal->error = error_first(error, journal_publish(journal));
    pthread_mutex_lock(&journal->lock);
    journal->state.lost = reader_totals(journal->reader).lost;
    journal->state.problem = journal->error ? journal->error->message : NULL;
    journal->state.has_ended = true;
    pthread_cond_broadcast(&journal->ended);
    pthread_mutex_unlock(&journal->lock);
    return NULL;
}

pk_error *journal_start(struct journal *journal)
{
    pthread_mutex_init(&journal->lock, NULL);
    pthread_cond_init(&journal->ended, NULL);
    int problem = pthread_create(&journal->thread, NULL, run, journal);
    journal->is_running = !problem;
    return problem ? error_errno(problem, "cannot start a thread") : NULL;
}

void journal_stop(struct journal *journal)
{
    if (!journal->is_running)
        return;
    journal->is_cancelled = true;
    reader_cancel(journal->reader);
    pthread_join(journal->thread, NULL);
    journal->is_running = false;
}

void journal_deinit(struct journal *journal)
{
    journal_stop(journal);
    reader_destroy(journal->reader);
    ARRAY_DEINIT(&journal->sheets);
    ARRAY_DEINIT(&journal->activity_hashes);
    spill_deinit(&journal->spill);
    buffer_deinit(&journal->staged);
    buffer_deinit(&journal->packed);
    map_deinit(&journal->writers);
    error_destroy(journal->error);
    arena_deinit(&journal->arena);
}

struct journal_state journal_state(struct journal *journal, int64_t patience)
{
    int64_t end = clock_now(CLOCK_REALTIME) + patience;
    struct timespec deadline = {end / NS_PER_SECOND, end % NS_PER_SECOND};
    pthread_mutex_lock(&journal->lock);
    if (patience && !journal->state.has_ended)
        pthread_cond_timedwait(&journal->ended, &journal->lock, &deadline);
    struct journal_state state = journal->state;
    pthread_mutex_unlock(&journal->lock);
    return state;
}

const struct sheet *journal_sheet(struct journal *journal, size_t index)
{
    pthread_mutex_lock(&journal->lock);
    const struct sheet *sheet = journal->sheets.items[index];
    pthread_mutex_unlock(&journal->lock);
    return sheet;
}

pk_error *journal_open_sheet(struct journal *journal, const struct sheet *sheet,
                             struct open_sheet *out)
{
    if (out->sheet == sheet)
        return NULL;
    out->sheet = NULL;
    TRY_ALLOC(buffer_reserve(&out->stored, sheet->stored_size) &&
              buffer_reserve(&out->content, sheet->size));
    pthread_mutex_lock(&journal->lock);
    pk_error *error =
        spill_read(&journal->spill, sheet->offset, out->stored.data, sheet->stored_size);
    pthread_mutex_unlock(&journal->lock);
    TRY(error);
    if (LZ4_decompress_safe((const char *)out->stored.data, (char *)out->content.data,
                            (int)sheet->stored_size, (int)sheet->size) != (int)sheet->size)
        return error_new("the viewer's temporary file is damaged");
    for (uint32_t i = 0, at = 0; i < sheet->count; i++) {
        out->offsets[i] = at;
        at += (uint32_t)entry_size((const struct entry *)(out->content.data + at));
    }
    out->sheet = sheet;
    return NULL;
}

void open_sheet_deinit(struct open_sheet *open)
{
    buffer_deinit(&open->stored);
    buffer_deinit(&open->content);
}

void open_sheet_event(const struct open_sheet *open, size_t index, struct event *out)
{
    const struct entry *entry = (const struct entry *)(open->content.data + open->offsets[index]);
    const struct journal_writer *writer = entry->writer;
    const struct pikes_guid *next = (const struct pikes_guid *)(entry + 1);
    *out = (struct event){entry->time,    entry->type,       writer->pid,
                          writer->tid,    entry->cpu,        writer->process,
                          writer->thread, (uintptr_t)writer, .stack = entry->stack};
    out->activity = entry->size_and_flags & HAS_ACTIVITY ? next++ : NULL;
    out->related_activity = entry->size_and_flags & HAS_RELATED ? next++ : NULL;
    out->payload = bytes_of(next, entry->size_and_flags >> FLAG_BITS);
}
