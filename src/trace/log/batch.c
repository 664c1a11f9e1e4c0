/* Surveys files in pieces of bounded size, and reads a piece again when the merge reaches it. */
#include "trace/log/batch.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/timestamp.h"
#include "schema/compiled.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

enum {
    PIECE_SIZE = COMPILED_SCHEMA_MAX_SIZE + (1 << 20),
    RECENT_SECONDS = 60,
    WRITE_IN_PROGRESS_NS = 50 * NS_PER_MS
};

struct place {
    int64_t time;
    uint32_t offset;
    uint32_t size;
};

struct log_piece {
    struct stream stream;
    struct log_batch *batch;
    struct log_file file;
    uint64_t offset;
    size_t size;
    uint8_t *data; /* only while it is being delivered */
    ARRAY(struct place) places;
    size_t delivered;
    struct pk_log_entry entry;
    struct event event;
};

int log_open_file(int folder, uint64_t number, const char *extension)
{
    char name[PK_LOG_NAME_SIZE];
    AUTO_CLOSE int fd = openat(folder, pk_log_name(number, extension, name),
                               O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return -1;
    errno = EINVAL;
    return S_ISREG(status.st_mode) ? take_descriptor(&fd) : -1;
}

/* Turns what is wrong with the content into a warning. */
static pk_error *tolerate(struct log_batch *batch, pk_error *error)
{
    if (!error || error->kind == ERROR_KIND_NO_MEMORY)
        return error;
    warning_send(&batch->context->warnings, "%s", error->message);
    error_destroy(error);
    batch->summary->damaged = true;
    return NULL;
}

static pk_error *seek_schema(struct log_piece *piece, uint64_t id)
{
    struct log_batch *batch = piece->batch;
    const uint64_t key[] = {id, (uint64_t)piece->file.folder};
    if (map_get(&batch->context->catalog.schemas, MAP_KEY(id)) ||
        map_get(&batch->schemas_sought, MAP_KEY(key)))
        return NULL;
    TRY_ALLOC(map_put(&batch->schemas_sought, MAP_KEY(key), batch));
    AUTO_CLOSE int fd = log_open_file(piece->file.folder, id, PK_LOG_SCHEMA);
    if (fd < 0)
        return NULL;
    AUTO_FREE uint8_t *content = malloc(PIECE_SIZE);
    TRY_ALLOC(content);
    size_t got;
    TRY(file_read_at(fd, piece->file.path, sizeof(struct pk_log_header), content, PIECE_SIZE,
                     &got));
    char name[PK_LOG_NAME_SIZE];
    struct cursor in = cursor_over(bytes_of(content, got), pk_log_name(id, PK_LOG_SCHEMA, name),
                                   sizeof(struct pk_log_header));
    return tolerate(batch, catalog_add_schema(&batch->context->catalog, &in));
}

static pk_error *read_entry(struct log_piece *piece, struct cursor *in)
{
    struct pk_log_entry *entry = &piece->entry;
    TRY(CURSOR_READ(in, entry));
    if ((entry->pointer_size != 4 && entry->pointer_size != 8) ||
        (entry->wchar_size != 2 && entry->wchar_size != 4))
        return cursor_error(in, "an entry has impossible sizes");
    entry->process_name[sizeof entry->process_name - 1] = 0;
    entry->thread_name[sizeof entry->thread_name - 1] = 0;
    struct type_description type = {
        .provider_guid = entry->provider,
        .descriptor = entry->descriptor,
        .schema_id = entry->schema_id,
        .pointer_size = entry->pointer_size,
        .wchar_size = entry->wchar_size,
        .flags = entry->flags & TYPE_STRING_ONLY,
    };
    TRY(cursor_string(in, &type.provider_name));
    TRY(cursor_take(in, entry->metadata_size, &type.metadata));
    TRY(seek_schema(piece, entry->schema_id));
    piece->event = (struct event){
        .time = entry->time,
        .pid = entry->pid,
        .tid = entry->tid,
        .cpu = entry->cpu,
        .process_name = entry->process_name,
        .thread_name = entry->thread_name,
        .activity = entry->activity_count > 0 ? &entry->activities[0] : NULL,
        .related_activity = entry->activity_count > 1 ? &entry->activities[1] : NULL,
        .payload = bytes_of(in->at, cursor_left(in)),
    };
    return catalog_type(&piece->batch->context->catalog, &type, &piece->event.type);
}

static bool is_entry(const struct pk_log_header *header)
{
    return header->version == PK_LOG_VERSION && header->kind == PK_LOG_KIND_ENTRY &&
           header->size >= sizeof(struct pk_log_entry);
}

static int64_t time_of(const uint8_t *record)
{
    return (int64_t)load_u64(record + offsetof(struct pk_log_entry, time));
}

static int by_time(const void *a, const void *b)
{
    const struct place *x = a, *y = b;
    return x->time != y->time ? COMPARE(x->time, y->time) : COMPARE(x->offset, y->offset);
}

/* Writers read the clock before they append, so a file is only nearly in order. */
static pk_error *load(struct log_piece *piece)
{
    TRY_ALLOC(piece->data = malloc(piece->size));
    struct pk_log_scan scan = {bytes_of(piece->data, 0)};
    TRY(file_read_at(piece->file.fd, piece->file.path, piece->offset, piece->data, piece->size,
                     &scan.window.size));
    struct pk_log_header header;
    for (const uint8_t *record; (record = pk_log_next(&scan, &header));) {
        if (is_entry(&header))
            TRY_ALLOC(ARRAY_PUSH(
                &piece->places,
                (struct place){time_of(record), (uint32_t)(record - piece->data), header.size}));
    }
    ARRAY_SORT(&piece->places, by_time);
    return NULL;
}

static void unload(struct log_piece *piece)
{
    free(TAKE_POINTER(piece->data));
    ARRAY_DEINIT(&piece->places);
}

static pk_error *piece_next(struct stream *stream, const struct event **out)
{
    struct log_piece *piece = CONTAINER_OF(stream, struct log_piece, stream);
    if (!piece->data)
        TRY(load(piece));
    while (piece->delivered < piece->places.count) {
        const struct place *place = &piece->places.items[piece->delivered++];
        struct cursor in = cursor_over(bytes_of(piece->data + place->offset, place->size),
                                       piece->file.path, piece->offset + place->offset);
        pk_error *error = read_entry(piece, &in);
        *out = &piece->event;
        if (!error)
            return NULL;
        TRY(tolerate(piece->batch, error));
        piece->batch->summary->unreadable++;
    }
    unload(piece);
    *out = NULL;
    return NULL;
}

static pk_error *add_piece(struct log_batch *batch, const struct log_file *file, uint64_t offset,
                           int64_t earliest)
{
    TRY_ALLOC(ARRAY_RESERVE(&batch->pieces, batch->pieces.count + 1));
    struct log_piece *piece = malloc(sizeof *piece);
    TRY_ALLOC(piece);
    *piece = (struct log_piece){{piece_next}, batch, *file, offset, file->surveyed - offset};
    batch->pieces.items[batch->pieces.count++] = piece;
    return merge_add(&batch->merge, &piece->stream, earliest);
}

static pk_error *skip_damage(struct log_batch *batch, struct log_file *file, uint64_t end)
{
    uint64_t start = file->surveyed;
    file->surveyed = end;
    if (start == end)
        return NULL;
    return tolerate(batch, error_new("%s: offset %" PRIu64 ": skipped %" PRIu64
                                     " bytes of a torn or damaged entry",
                                     file->path, start, end - start));
}

static pk_error *survey_record(struct log_batch *batch, struct log_file *file,
                               const struct pk_log_header *header, const uint8_t *record)
{
    struct cursor in = cursor_over(bytes_of(record + sizeof *header, header->size - sizeof *header),
                                   file->path, file->surveyed + sizeof *header);
    if (header->version != PK_LOG_VERSION)
        return cursor_error(&in, "a record of log format %u needs a newer pikes", header->version);
    if (header->kind == PK_LOG_KIND_SCHEMA)
        return catalog_add_schema(&batch->context->catalog, &in);
    if (header->kind == PK_LOG_KIND_LOST || header->kind == PK_LOG_KIND_TALLY) {
        uint64_t counts[PK_LOG_FATES];
        TRY(CURSOR_READ(&in, &counts));
        for (size_t i = 0; i < PK_LOG_FATES; i++) {
            batch->gone[i] += counts[i];
            file->count += counts[i];
        }
    }
    file->is_sealed = header->kind == PK_LOG_KIND_SEAL && file->stops_at_seal;
    return NULL;
}

/* Leaves `surveyed` after the last whole record, or after all that cannot start one. */
static pk_error *survey_piece(struct log_batch *batch, struct log_file *file, uint64_t left)
{
    uint64_t offset = file->surveyed;
    size_t size = MIN(left, PIECE_SIZE);
    AUTO_FREE uint8_t *data = malloc(size);
    TRY_ALLOC(data);
    TRY(file_read_at(file->fd, file->path, offset, data, size, &size));
    struct pk_log_scan scan = {bytes_of(data, size), size == PIECE_SIZE};
    struct trace_summary *summary = batch->summary;
    int64_t earliest = INT64_MAX;
    struct pk_log_header header;
    for (const uint8_t *record; !file->is_sealed && (record = pk_log_next(&scan, &header));) {
        TRY(skip_damage(batch, file, offset + (size_t)(record - data)));
        TRY(tolerate(batch, survey_record(batch, file, &header, record)));
        file->surveyed += header.size;
        if (!is_entry(&header))
            continue;
        file->count++;
        earliest = MIN(earliest, time_of(record));
        summary->start = summary->start ? MIN(summary->start, earliest) : earliest;
        summary->end = MAX(summary->end, time_of(record));
    }
    if (scan.has_more && !file->is_sealed)
        TRY(skip_damage(batch, file, offset + scan.at));
    summary->size += file->surveyed - offset;
    return earliest == INT64_MAX ? NULL : add_piece(batch, file, offset, earliest);
}

static uint64_t size_now(const struct log_file *file)
{
    struct stat status;
    return fstat(file->fd, &status) == 0 ? (uint64_t)status.st_size : 0;
}

static bool was_just_written(const struct log_file *file)
{
    struct stat status;
    return fstat(file->fd, &status) != 0 || status.st_mtime > time(NULL) - RECENT_SECONDS;
}

pk_error *log_batch_survey(struct log_batch *batch, struct log_file *file, bool may_grow)
{
    uint64_t size = size_now(file);
    if (size < file->surveyed)
        file->surveyed = 0;
    for (uint64_t before = size; file->surveyed < size && file->surveyed != before;) {
        if (file->is_sealed)
            return NULL;
        before = file->surveyed;
        TRY(survey_piece(batch, file, size - before));
    }
    if (may_grow || file->surveyed == size)
        return NULL;
    if (was_just_written(file))
        nanosleep(&(struct timespec){.tv_nsec = WRITE_IN_PROGRESS_NS}, NULL);
    return size_now(file) == size ? skip_damage(batch, file, size) : NULL;
}

void log_batch_clear(struct log_batch *batch)
{
    for (size_t i = 0; i < batch->pieces.count; i++) {
        unload(batch->pieces.items[i]);
        free(batch->pieces.items[i]);
    }
    ARRAY_DEINIT(&batch->pieces);
    merge_deinit(&batch->merge);
}

void log_batch_deinit(struct log_batch *batch)
{
    log_batch_clear(batch);
    map_deinit(&batch->schemas_sought);
}
