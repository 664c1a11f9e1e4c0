/* Content decides what a file is. Its name only decides whether passing over it is worth a word. */
#include "trace/open.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/file_claim.h"
#include "symbols/module_symbols.h"
#include "trace/archive.h"
#include "trace/etl/stream.h"
#include "trace/evtx/stream.h"
#include "trace/foreign.h"
#include "trace/log/stream.h"
#include "trace/perf/stream.h"
#include "trace/pikes/chunk.h"
#include "trace/pikes/output.h"
#include "trace/pikes/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

static const struct trace_format *const formats[] = {&pikes_format, &etl_format, &log_format,
                                                     &perf_format, &evtx_format};

struct candidate {
    struct stream_sink *sink;
    struct trace_file file;
    bool is_optional; /* found in a folder or an archive, and not named as traces are */
    bool is_unpacked;
    const char *damage; /* of the archive that it came from, or NULL */
};

static bool is_trace_name(const char *name)
{
    static const char *const endings[] = {".etl",     ".etl.gz", ".etl.zip", ".evtx",
                                          ".evtx.gz", ".pikes",  ".pikes.gz"};
    size_t length = strlen(name);
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        size_t size = strlen(endings[i]);
        if (length >= size && strcasecmp(name + length - size, endings[i]) == 0)
            return true;
    }
    return false;
}

/* One bad file among many is a warning. Running out of memory or descriptors is not its fault. */
static pk_error *forgive(struct stream_sink *sink, pk_error *error)
{
    if (!error || error->kind == ERROR_KIND_NO_MEMORY || error->errnum == EMFILE ||
        error->errnum == ENFILE || error->errnum == ENOSPC)
        return error;
    warning_send(&sink->context->warnings, "%s; skipped", error->message);
    sink->context->has_skipped = true;
    error_destroy(error);
    return NULL;
}

static pk_error *open_file(struct candidate *candidate, int *fd);

static bool wants_member(const char *name, struct bytes head)
{
    if (output_is_set_aside(name))
        return false;
    return is_trace_name(name) || etl_starts(head) || evtx_starts(head) ||
           (head.size >= strlen(FILE_MAGIC) &&
            memcmp(head.data, FILE_MAGIC, strlen(FILE_MAGIC)) == 0);
}

static pk_error *take_member(void *context, const char *name, int *fd, uint64_t size,
                             const char *damage)
{
    const struct candidate *archive = context;
    struct stream_sink *sink = archive->sink;
    const char *path =
        name ? arena_printf(&sink->context->catalog.arena, "%s/%s", archive->file.path, name)
             : archive->file.path;
    TRY_ALLOC(path);
    struct candidate member = {
        sink, {*fd, path, size}, !name && archive->is_optional, true, damage};
    pk_error *error = !size && damage ? error_new("%s: %s", path, damage) : open_file(&member, fd);
    return name ? forgive(sink, error) : error;
}

static pk_error *open_archive(struct candidate *candidate, struct bytes head)
{
    size_t before = candidate->sink->added;
    struct symbol_search *search = candidate->sink->context->search;
    struct archive_visitor visitor = {wants_member, take_member, candidate,
                                      search ? &search->packed : NULL};
    TRY(archive_unpack(&candidate->file, head, &visitor));
    if (candidate->sink->added == before && !candidate->is_optional)
        return error_new("%s: the archive holds no trace", candidate->file.path);
    return NULL;
}

static pk_error *create_stream(struct candidate *candidate, const struct trace_format *format,
                               int *fd)
{
    struct stream_sink *sink = candidate->sink;
    struct trace_stream *stream;
    take_descriptor(fd);
    TRY(format->create(&candidate->file, sink->context, &stream));
    if (candidate->damage) {
        warning_send(&sink->context->warnings, "%s: offset %llu: %s", candidate->file.path,
                     (unsigned long long)candidate->file.size, candidate->damage);
        stream->summary.damaged = true;
    }
    sink->added++;
    return sink->add(sink, stream);
}

/* `*fd` is the file's, and becomes -1 if a stream takes it. */
static pk_error *open_file(struct candidate *candidate, int *fd)
{
    const struct trace_file *file = &candidate->file;
    uint8_t first[FOREIGN_HEAD_SIZE];
    struct bytes head = {first};
    bool is_it;
    TRY(file_read_at(file->fd, file->path, 0, first, sizeof first, &head.size));
    if (candidate->is_optional && !head.size)
        return NULL;
    if (is_archive(head) && !candidate->is_unpacked)
        return open_archive(candidate, head);
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        TRY(formats[i]->recognize(file, &is_it));
        if (is_it)
            return create_stream(candidate, formats[i], fd);
    }
    if (candidate->is_optional)
        return NULL;

    /* What was written over a trace's start may look like text. */
    const char *kind = foreign_kind(head);
    if (!kind || strcmp(kind, "text") == 0) {
        TRY(damaged_etl_format.recognize(file, &is_it));
        if (is_it)
            return create_stream(candidate, &damaged_etl_format, fd);
    }
    if (kind)
        return error_new("%s: not a trace: it is %s", file->path, kind);
    return error_new("%s: not a trace: it does not start as a .pikes, .etl or .evtx file does",
                     file->path);
}

/* Readers need to seek, so a pipe is first copied to a file with no name. */
static pk_error *spool(const char *path, int *fd, uint64_t *size)
{
    AUTO_BUFFER struct buffer block = {0};
    AUTO_CLOSE int copy = -1;
    TRY_ALLOC(buffer_reserve(&block, 64 << 10));
    TRY(error_prefix(file_create_temporary(&copy), "%s", path));
    *size = 0;
    for (ssize_t got; (got = read(*fd, block.data, block.capacity)) != 0;) {
        if (got < 0 && errno != EINTR)
            return error_errno(errno, "%s", path);
        struct bytes part = {block.data, (size_t)MAX(got, 0)};
        TRY(error_prefix(file_write_all(copy, "copying into $TMPDIR", part), "%s", path));
        *size += part.size;
    }
    close(*fd);
    *fd = take_descriptor(&copy);
    return NULL;
}

static pk_error *open_entry(struct stream_sink *sink, const char *folder, const char *name)
{
    const char *separator = folder[strlen(folder) - 1] == '/' ? "" : "/";
    const char *path =
        arena_printf(&sink->context->catalog.arena, "%s%s%s", folder, separator, name);
    TRY_ALLOC(path);
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return NULL;
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 || fstat(fd, &status) != 0)
        return error_errno(errno, "%s", path);
    struct candidate candidate = {sink, {fd, path, (uint64_t)status.st_size}, !is_trace_name(name)};
    return open_file(&candidate, &fd);
}

static pk_error *open_folder(struct stream_sink *sink, const char *path)
{
    AUTO_FREE struct dirent **entries = NULL;
    int count = scandir(path, &entries, NULL, alphasort);
    if (count < 0)
        return error_errno(errno, "%s", path);
    size_t before = sink->added;
    pk_error *error = NULL;
    for (int i = 0; i < count; i++) {
        if (!error && !output_is_set_aside(entries[i]->d_name))
            error = forgive(sink, open_entry(sink, path, entries[i]->d_name));
        free(entries[i]);
    }
    if (!error && sink->added == before)
        return error_new(
            "%s: the folder holds no trace (.old files and folders inside it are left out)", path);
    return error;
}

static bool has_trace_content(const char *path)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0 || !status.st_size)
        return false;
    struct trace_file file = {fd, path, (uint64_t)status.st_size};
    bool is_it = false;
    for (size_t i = 0; i < COUNT_OF(formats) && !is_it; i++)
        error_destroy(formats[i]->recognize(&file, &is_it));
    return is_it;
}

bool folder_has_trace(const char *folder, const char *path)
{
    AUTO_FOLDER DIR *entries = opendir(folder);
    if (!entries)
        return false;
    bool found = false;
    char member[PATH_MAX];
    for (const struct dirent *entry; !found && (entry = readdir(entries));) {
        const char *name = entry->d_name;
        found = snprintf(member, sizeof member, "%s/%s", folder, name) < (int)sizeof member &&
                !output_is_set_aside(name) && file_is_same(path, member) &&
                (is_trace_name(name) || has_trace_content(path));
    }
    return found;
}

pk_error *open_path(struct stream_sink *sink, const char *path)
{
    bool is_input = strcmp(path, "-") == 0;
    const char *name =
        arena_strdup(&sink->context->catalog.arena, is_input ? "standard input" : path);
    TRY_ALLOC(name);
    AUTO_CLOSE int fd =
        is_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return error_errno(errno, "%s", name);
    uint64_t size = (uint64_t)status.st_size;
    if (S_ISDIR(status.st_mode) && !is_input)
        return open_folder(sink, name);
    if (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode))
        TRY(spool(name, &fd, &size));
    else if (!S_ISREG(status.st_mode))
        return error_new("%s: is a %s, not a trace", name,
                         S_ISDIR(status.st_mode) ? "folder" : "device");
    return open_file(&(struct candidate){sink, {fd, name, size}}, &fd);
}
