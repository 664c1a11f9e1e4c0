/* Keeps a log's segments open, so that what is dropped meanwhile is still read or else counted. */
#include "trace/log/stream.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "trace/log/batch.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/utsname.h>

struct segment {
    struct log_file file; /* with a path of its own */
    uint64_t number;
    bool is_gone; /* it is closed once its entries have been delivered */
};

/* One user's log of the channel. */
struct folder {
    int fd;
    const char *path;
    ARRAY(struct segment) segments;
    uint64_t accounted; /* how many of the entries that are gone were read or reported */
};

struct log_stream {
    struct trace_stream base;
    struct log_request request;
    struct log_batch batch;
    ARRAY(struct folder) folders;
    bool has_looked;
    struct trace_loss losses[PK_LOG_FATES];
    struct utsname system;
    struct trace_property host;
};

static void close_segments(struct folder *folder, bool all)
{
    size_t kept = 0;
    for (size_t i = 0; i < folder->segments.count; i++) {
        struct segment *segment = &folder->segments.items[i];
        struct stat status;
        if (all || segment->is_gone) {
            close(segment->file.fd);
            free((char *)segment->file.path);
            continue;
        }
        segment->is_gone = fstat(segment->file.fd, &status) != 0 || !status.st_nlink;
        folder->segments.items[kept++] = *segment;
    }
    folder->segments.count = kept;
}

static void destroy(struct trace_stream *trace)
{
    struct log_stream *log = CONTAINER_OF(trace, struct log_stream, base);
    log_batch_deinit(&log->batch);
    for (size_t i = 0; i < log->folders.count; i++) {
        close_segments(&log->folders.items[i], true);
        ARRAY_DEINIT(&log->folders.items[i].segments);
        close_descriptor(&log->folders.items[i].fd);
    }
    ARRAY_DEINIT(&log->folders);
    free(log);
}

/* Sets *is_stale if the segment has been dropped since it was listed. */
static pk_error *open_segment(struct folder *folder, uint64_t number, bool *is_stale)
{
    for (size_t i = 0; i < folder->segments.count; i++) {
        if (folder->segments.items[i].number == number && !folder->segments.items[i].is_gone)
            return NULL;
    }
    char name[PK_LOG_NAME_SIZE], *path;
    pk_log_name(number, PK_LOG_SEGMENT, name);
    AUTO_CLOSE int fd = log_open_file(folder->fd, number, PK_LOG_SEGMENT);
    if (fd < 0 && errno != ENOENT && errno != ELOOP && errno != EINVAL && errno != ENXIO)
        return error_errno(errno, "%s/%s", folder->path, name);
    if (fd < 0) {
        *is_stale |= errno == ENOENT;
        return NULL;
    }
    TRY_ALLOC(ARRAY_RESERVE(&folder->segments, folder->segments.count + 1) &&
              asprintf(&path, "%s/%s", folder->path, name) >= 0);
    folder->segments.items[folder->segments.count++] =
        (struct segment){{take_descriptor(&fd), folder->fd, path, true}, number};
    return NULL;
}

struct tally {
    uint64_t number; /* the segments below it are gone */
    struct pk_log_counts counts;
};

/* False if it has been replaced since it was listed. A damaged one counts nothing. */
static bool read_tally(const struct folder *folder, struct tally *tally)
{
    AUTO_CLOSE int fd = log_open_file(folder->fd, tally->number, PK_LOG_TALLY);
    if (fd < 0)
        return errno != ENOENT;
    struct pk_log_counts counts;
    if (read(fd, &counts, sizeof counts) == sizeof counts &&
        pk_log_checksum((const uint8_t *)&counts, sizeof counts) == counts.header.checksum)
        tally->counts = counts;
    return true;
}

static pk_error *open_segments(struct folder *folder, struct tally *tally, bool *is_stale)
{
    AUTO_FOLDER DIR *listing = log_open_folder(folder->fd, ".");
    if (!listing)
        return errno == ENOENT ? NULL : error_errno(errno, "%s", folder->path);
    for (const struct dirent *entry; (entry = readdir(listing));)
        tally->number = MAX(tally->number, pk_log_number(entry->d_name, PK_LOG_TALLY));
    rewinddir(listing);
    for (const struct dirent *entry; (entry = readdir(listing));) {
        uint64_t number = pk_log_number(entry->d_name, PK_LOG_SEGMENT);
        if (number && number >= tally->number)
            TRY(open_segment(folder, number, is_stale));
        *is_stale |= pk_log_number(entry->d_name, PK_LOG_TALLY) > tally->number;
    }
    *is_stale |= tally->number && !read_tally(folder, tally);
    return NULL;
}

/* The tally counts all that is gone; what was not read here before it went was missed. */
static void account(struct log_stream *log, struct folder *folder, const struct tally *tally)
{
    uint64_t gone = 0;
    for (size_t i = 0; i < PK_LOG_FATES; i++)
        gone += tally->counts.of[i];
    uint64_t missed = gone - MIN(folder->accounted, gone);
    if (missed && log->has_looked)
        warning_send(&log->batch.context->warnings,
                     "%s: missed %" PRIu64 " entries that were dropped before they could be read",
                     log->request.name, missed);
    for (size_t i = 0; !log->has_looked && i < PK_LOG_FATES; i++) {
        uint64_t seen = i == PK_LOG_OVERWRITTEN ? MIN(folder->accounted, tally->counts.of[i]) : 0;
        log->batch.gone[i] += tally->counts.of[i] - seen;
    }
    folder->accounted = gone;
}

static int by_number(const void *a, const void *b)
{
    return COMPARE(((const struct segment *)a)->number, ((const struct segment *)b)->number);
}

static pk_error *look_in(struct log_stream *log, struct folder *folder)
{
    enum {
        MOST_TRIES = 1000
    };
    close_segments(folder, false);
    struct tally tally;
    bool is_stale = true;
    for (int tries = 0; is_stale && tries < MOST_TRIES; tries++) {
        tally = (struct tally){0};
        is_stale = false;
        TRY(open_segments(folder, &tally, &is_stale));
    }
    ARRAY_SORT(&folder->segments, by_number);
    for (size_t i = 0; i < folder->segments.count; i++) {
        struct segment *segment = &folder->segments.items[i];
        segment->is_gone |= segment->number < tally.number;
        TRY(log_batch_survey(&log->batch, &segment->file, log->request.wait && !segment->is_gone));
        if (segment->number < tally.number)
            folder->accounted += segment->file.count;
    }
    account(log, folder, &tally);
    return NULL;
}

static pk_error *note_place(const struct log_place *place, void *context)
{
    struct log_stream *log = context;
    for (size_t i = 0; i < log->folders.count; i++) {
        const struct folder *known = &log->folders.items[i];
        /* It may have been removed and made again. */
        if (strcmp(known->path, place->path) == 0)
            return dup3(place->fd, known->fd, O_CLOEXEC) < 0 ? error_errno(errno, "%s", known->path)
                                                             : NULL;
    }
    struct folder folder = {.path = arena_strdup(&log->batch.context->catalog.arena, place->path)};
    TRY_ALLOC(folder.path && ARRAY_RESERVE(&log->folders, log->folders.count + 1));
    folder.fd = fcntl(place->fd, F_DUPFD_CLOEXEC, 0);
    if (folder.fd < 0)
        return error_errno(errno, "%s", place->path);
    log->folders.items[log->folders.count++] = folder;
    return NULL;
}

static void list_losses(struct log_stream *log)
{
    static const struct {
        enum pk_log_fate fate;
        enum loss_cause cause;
    } causes[] = {
        {PK_LOG_OVERWRITTEN, LOSS_OVERWRITTEN},
        {PK_LOG_TOO_LARGE, LOSS_TOO_LARGE},
        {PK_LOG_NOT_SAVED, LOSS_NOT_SAVED},
    };
    struct trace_summary *summary = &log->base.summary;
    summary->lost = summary->loss_count = 0;
    for (size_t i = 0; i < COUNT_OF(causes); i++) {
        uint64_t count = log->batch.gone[causes[i].fate];
        summary->lost += count;
        if (count)
            log->losses[summary->loss_count++] =
                (struct trace_loss){count, summary->start, summary->end, .cause = causes[i].cause};
    }
}

static pk_error *look(struct log_stream *log)
{
    log_batch_clear(&log->batch);
    TRY(log_places_visit(log->request.folder, log->request.user, note_place, log));
    for (size_t i = 0; i < log->folders.count; i++)
        TRY(look_in(log, &log->folders.items[i]));
    log->has_looked = true;
    list_losses(log);
    return NULL;
}

static pk_error *next(struct stream *stream, const struct event **out)
{
    struct log_stream *log = CONTAINER_OF(stream, struct log_stream, base.events);
    for (bool stop = false;;) {
        TRY(merge_next(&log->batch.merge, out));
        if (*out || !log->request.wait)
            return NULL;
        TRY(log->request.wait(log->request.context, &stop));
        TRY(look(log));
        if (stop)
            log->request.wait = NULL;
    }
}

/* NULL if memory ran out. */
static struct log_stream *create_empty(struct read_context *context, const char *path)
{
    struct log_stream *log = calloc(1, sizeof *log);
    if (!log)
        return NULL;
    log->base =
        (struct trace_stream){{next}, {path, "pikes log 1", .losses = log->losses}, destroy};
    log->batch = (struct log_batch){context, &log->base.summary};
    return log;
}

pk_error *log_open(struct stream_sink *sink, const void *request)
{
    struct log_stream *log =
        create_empty(sink->context, ((const struct log_request *)request)->name);
    TRY_ALLOC(log);
    log->request = *(const struct log_request *)request;
    uname(&log->system);
    log->host = (struct trace_property){"host", log->system.nodename};
    log->base.summary.properties = &log->host;
    log->base.summary.property_count = 1;
    TRY(sink->add(sink, &log->base));
    TRY(look(log));
    if (log->request.only_new)
        log_batch_clear(&log->batch);
    return NULL;
}

static pk_error *recognize(const struct trace_file *file, bool *is_mine)
{
    char magic[sizeof PK_LOG_MAGIC] = {0};
    size_t got;
    TRY(file_read_at(file->fd, file->path, 0, magic, sizeof magic - 1, &got));
    *is_mine = strcmp(magic, PK_LOG_MAGIC) == 0;
    return NULL;
}

static pk_error *open_file(struct log_stream *log, const char *path, int *fd)
{
    AUTO_FREE char *scratch = strdup(path);
    TRY_ALLOC(scratch && ARRAY_PUSH(&log->folders, (struct folder){-1}));
    struct folder *folder = log->folders.items;
    folder->fd = open(dirname(scratch), O_PATH | O_CLOEXEC);
    char *copy = ARRAY_RESERVE(&folder->segments, 1) ? strdup(path) : NULL;
    TRY_ALLOC(copy);
    struct segment *segment = &folder->segments.items[folder->segments.count++];
    segment->file = (struct log_file){take_descriptor(fd), folder->fd, copy};
    TRY(log_batch_survey(&log->batch, &segment->file, false));
    list_losses(log);
    return NULL;
}

static pk_error *create(const struct trace_file *file, struct read_context *context,
                        struct trace_stream **out)
{
    AUTO_CLOSE int fd = file->fd;
    struct log_stream *log = create_empty(context, file->path);
    TRY_ALLOC(log);
    pk_error *error = open_file(log, file->path, &fd);
    if (error)
        destroy(&log->base);
    else
        *out = &log->base;
    return error;
}

const struct trace_format log_format = {recognize, create};
