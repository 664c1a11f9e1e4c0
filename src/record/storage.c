/*
 * A full circular file is replaced, in one rename, by a copy without its oldest quarter. So it is
 * only ever appended to, and whoever has it open keeps reading what they opened.
 */
#include "record/storage.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "trace/pikes/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

enum {
    /* For the file's header, two tallies, and its end but for the entries of the index. */
    RESERVE = 1536
};

/* "app%d.pikes" gives app1.pikes, and "app.pikes" gives app-0001.pikes. */
struct numbering {
    int folder_length;
    int start_length; /* of the path, up to the number or its hyphen */
    bool has_mark;
    const char *ending;
};

static struct numbering numbering_of(const char *path)
{
    const char *name = basename(path);
    const char *mark = strstr(name, "%d"), *dot = strrchr(name, '.');
    dot = dot && dot != name ? dot : name + strlen(name);
    return (struct numbering){.folder_length = (int)(name - path),
                              .start_length = (int)((mark ? mark : dot) - path),
                              .has_mark = mark != NULL,
                              .ending = mark ? mark + 2 : dot};
}

static pk_error *name_file(const char *path, uint32_t number, char out[PATH_MAX])
{
    struct numbering parts = numbering_of(path);
    int length = snprintf(out, PATH_MAX, parts.has_mark ? "%.*s%u%s" : "%.*s-%04u%s",
                          parts.start_length, path, number, parts.ending);
    return length < PATH_MAX ? NULL : error_errno(ENAMETOOLONG, "%s", path);
}

/* Of the files that earlier runs left, also if they have since been compressed. 0 if none. */
static uint32_t highest_number(const char *path)
{
    struct numbering parts = numbering_of(path);
    char folder[PATH_MAX], start[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s", parts.folder_length, path);
    snprintf(start, sizeof start, "%.*s%s", parts.start_length - parts.folder_length,
             path + parts.folder_length, parts.has_mark ? "" : "-");
    uint32_t highest = 0;
    AUTO_FOLDER DIR *entries = opendir(*folder ? folder : ".");
    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        if (strncmp(entry->d_name, start, strlen(start)) != 0)
            continue;
        char *rest;
        unsigned long number = strtoul(entry->d_name + strlen(start), &rest, 10);
        if (number <= INT32_MAX && strncmp(rest, parts.ending, strlen(parts.ending)) == 0)
            highest = MAX(highest, (uint32_t)number);
    }
    return highest;
}

/* The caller holds the claim on the name. */
static pk_error *open_file(struct output *output, const char *path, bool allows_device)
{
    struct stat status;
    bool is_odd = stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
    if (is_odd && !(allows_device && S_ISCHR(status.st_mode)))
        return error_with_errnum(error_new("%s: a session needs a regular file", path), EINVAL);
    pk_error *error = output_init_claimed(output, path);
    return error && error->errnum == ENOENT ? error_with_errnum(error, ENOTDIR) : error;
}

/* Passes over numbers whose names are taken, so that no file is ever replaced. */
static pk_error *open_numbered(const char *pattern, uint32_t *number, char path[PATH_MAX],
                               struct output *output)
{
    for (;;) {
        TRY(name_file(pattern, ++*number, path));
        CLEANUP(file_claim_deinit) struct file_claim claim = {0};
        pk_error *error = file_claim_init(&claim, path);
        if (error && error->errnum != EBUSY)
            return error;
        bool is_free = !error && lstat(path, &(struct stat){0}) != 0;
        error_destroy(error);
        if (!is_free)
            continue;
        TRY(open_file(output, path, false));
        output->claim = claim;
        claim.is_held = false;
        return NULL;
    }
}

pk_error *storage_init(struct storage *store, const struct session_settings *settings,
                       const struct preamble *preamble)
{
    *store = (struct storage){settings, preamble, {.fd = -1}, .files = 1};
    if (settings->storage != STORAGE_NEW_FILE) {
        strcpy(store->path, settings->path);
        TRY(file_claim_init(&store->claim, store->path));
        return open_file(&store->output, store->path, !settings->size_limit);
    }
    /* No file has the number 0, so its name stands for the run. */
    TRY(name_file(settings->path, 0, store->path));
    TRY(file_claim_init(&store->claim, store->path));
    store->number = highest_number(settings->path);
    return open_numbered(settings->path, &store->number, store->path, &store->output);
}

void storage_deinit(struct storage *store)
{
    output_deinit(&store->output);
    file_claim_deinit(&store->claim);
    error_destroy(store->problem);
}

static bool fits(const struct storage *store, uint64_t used, uint64_t more)
{
    const struct chunk_index *index = &store->output.index;
    uint64_t entries = index->spans.count * sizeof(struct span) +
                       (index->others.count + store->preamble->chunks.count) * sizeof(uint64_t);
    uint64_t limit = store->settings->size_limit;
    return !limit || used + more + entries + RESERVE <= limit;
}

static uint64_t preamble_left(const struct storage *store)
{
    uint64_t size = 0;
    for (size_t i = store->preamble_written; i < store->preamble->chunks.count; i++)
        size += chunk_stored_size(&store->preamble->chunks.items[i].header);
    return size;
}

static pk_error *write_preamble(const struct preamble *preamble, struct output *output,
                                size_t *written)
{
    for (; *written < preamble->chunks.count; ++*written)
        /* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): it takes an error for success */
        TRY(output->sink.put(&output->sink, &preamble->chunks.items[*written]));
    return NULL;
}

pk_error *storage_place(struct storage *store)
{
    TRY(write_preamble(store->preamble, &store->output, &store->preamble_written));
    TRY(output_place(&store->output));
    if (store->settings->storage == STORAGE_FILE)
        file_claim_deinit(&store->claim);
    return NULL;
}

static void note_problem(struct storage *store, pk_error *error)
{
    store->problem = error_first(store->problem, error);
}

/* Swaps them, so that the caller's guard closes the old one. */
static void take_output(struct storage *store, struct output *next)
{
    struct output old = store->output;
    store->output = *next;
    store->output.path = store->path;
    *next = old;
}

static pk_error *start_next_file(struct storage *store)
{
    char path[PATH_MAX];
    CLEANUP(output_deinit) struct output next = {.fd = -1};
    uint32_t number = store->number;
    size_t written = 0;
    TRY(open_numbered(store->settings->path, &number, path, &next));
    TRY(write_preamble(store->preamble, &next, &written));
    TRY(output_place(&next));
    note_problem(store, output_finish(&store->output, store->last_time));
    strcpy(store->path, path);
    take_output(store, &next);
    store->files++;
    store->number = number;
    store->preamble_written = written;
    return NULL;
}

pk_error *storage_place_snapshot(struct storage *store, struct output *snapshot)
{
    if (store->output.temporary || !snapshot->temporary)
        return output_place(snapshot);
    /* The file has no events yet. They go to another, which gets the name back at the end. */
    CLEANUP(output_deinit) struct output next = {.fd = -1};
    TRY(open_file(&next, store->path, false));
    TRY(output_supersede(snapshot));
    take_output(store, &next);
    store->preamble_written = 0;
    return NULL;
}

/* Counts the chunks that start before `cut`, and copies the others. */
static pk_error *copy_newest(const struct trace_file *old, uint64_t cut, struct output *next,
                             uint64_t *dropped)
{
    struct loss_tally tally = {0};
    AUTO_BUFFER struct buffer stored = {0};
    struct chunk chunk;
    for (uint64_t offset = sizeof(struct file_header); offset < old->size;
         offset += chunk_stored_size(&chunk.header)) {
        bool valid;
        TRY(pikes_file_header(old, offset, &chunk.header, &valid));
        if (!valid)
            return error_new("%s: something else has changed the file", old->path);
        if (preamble_takes(chunk.header.kind))
            continue;
        bool is_kept = offset >= cut;
        if (is_kept || chunk.header.kind == CHUNK_LOSSES) {
            TRY_ALLOC(chunk.stored.data = buffer_reserve(&stored, chunk.header.stored_size));
            TRY(file_read_at(old->fd, old->path, offset + sizeof chunk.header, stored.data,
                             chunk.header.stored_size, &chunk.stored.size));
        }
        if (is_kept) {
            TRY(tally_write(&tally, &next->sink));
            TRY(next->sink.put(&next->sink, &chunk));
        } else {
            TRY(tally_add(&tally, &chunk, LOSS_OVERWRITTEN));
            *dropped += chunk.header.kind == CHUNK_EVENTS ? chunk.header.count : 0;
        }
    }
    return tally_write(&tally, &next->sink);
}

static pk_error *drop_oldest(struct storage *store, uint64_t needed)
{
    char own[32];
    snprintf(own, sizeof own, "/proc/self/fd/%d", store->output.fd);
    AUTO_CLOSE int fd = open(own, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return error_errno(errno, "%s", store->path);
    uint64_t size = store->output.size, target = store->settings->size_limit / 4 * 3;
    uint64_t kept = target - MIN(target, store->preamble->size + needed), dropped = 0;

    CLEANUP(output_deinit) struct output next = {.fd = -1};
    size_t written = 0;
    TRY(open_file(&next, store->path, false));
    fchmod(next.fd, status.st_mode & 0777);
    TRY(write_preamble(store->preamble, &next, &written));
    TRY(copy_newest(&(struct trace_file){fd, store->path, size}, size - MIN(size, kept), &next,
                    &dropped));
    TRY(output_supersede(&next));
    take_output(store, &next);
    store->preamble_written = written;
    store->dropped += dropped;
    return NULL;
}

static pk_error *make_room(struct storage *store, uint64_t needed)
{
    enum session_storage storage = store->settings->storage;
    if (!store->is_full && fits(store, store->output.size + preamble_left(store), needed))
        return NULL;
    if (storage == STORAGE_FILE || storage == STORAGE_MEMORY) {
        store->is_full = true;
        return NULL;
    }
    if (fits(store, store->preamble->size, needed))
        TRY(storage == STORAGE_CIRCULAR ? drop_oldest(store, needed) : start_next_file(store));
    if (fits(store, store->output.size + preamble_left(store), needed))
        return NULL;
    return error_new("%s: the size limit is too small for the events and their schemas",
                     store->path);
}

static pk_error *append(struct storage *store, const struct chunk *chunk)
{
    struct chunk_sink *sink = &store->output.sink;
    TRY(make_room(store, chunk_stored_size(&chunk->header)));
    if (store->is_full)
        return NULL;
    TRY(write_preamble(store->preamble, &store->output, &store->preamble_written));
    TRY(sink->put(sink, chunk));
    store->last_time = MAX(store->last_time, chunk->header.last_time);
    note_problem(store, tally_write(&store->unreported, sink));
    return NULL;
}

pk_error *storage_put(struct storage *store, const struct chunk *chunk)
{
    /* A schema that is repeated against damage is not worth limited room. */
    if (chunk->header.kind == CHUNK_SCHEMA && store->settings->size_limit)
        return NULL;
    pk_error *error = append(store, chunk);
    if (!error && !store->is_full)
        return NULL;
    note_problem(store, error);
    store->unsaved += chunk->header.kind == CHUNK_EVENTS ? chunk->header.count : 0;
    return tally_add(&store->unreported, chunk, LOSS_NOT_SAVED);
}

/* The file may have been renamed or removed by another program. */
static pk_error *follow_file(struct storage *store)
{
    struct stat ours, named;
    if (fstat(store->output.fd, &ours) != 0 || !S_ISREG(ours.st_mode))
        return NULL;
    if (!ours.st_nlink)
        return error_new("%s: it was removed while the session wrote it", store->path);
    if (stat(store->path, &named) == 0 && named.st_ino == ours.st_ino)
        return NULL;
    char own[32], path[PATH_MAX] = {0};
    snprintf(own, sizeof own, "/proc/self/fd/%d", store->output.fd);
    if (readlink(own, path, sizeof path - 1) > 0)
        strcpy(store->path, path);
    return NULL;
}

void storage_finish(struct storage *store, int64_t end_time)
{
    note_problem(store, output_place(&store->output));
    note_problem(store, follow_file(store));
    store->output.is_ending = true;
    note_problem(store, tally_write(&store->unreported, &store->output.sink));
    note_problem(store, output_finish(&store->output, end_time));
    file_claim_deinit(&store->claim);
}
