/* Appends whole chunks: a write that fails is taken back, so the file stays readable. */
#include "trace/pikes/output.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/linux.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>

#define OLD_ENDING ".old"
#define TEMPORARY_START ".pikes-"
#define TEMPORARY_ENDING ".tmp"

enum {
    ROOM_FOR_THE_END = sizeof(struct chunk_header) + sizeof(uint64_t),
    /* With a losses chunk that has an entry for each cause. */
    ROOM_FOR_THE_COUNT = 512,
    /* Asking twice for part of a block can lose it: tmpfs frees all of a request that fails. */
    BLOCK_SIZE = 4096
};

/* Makes sure that the file can grow to `size`, whatever else fills the disk meanwhile. */
static pk_error *reserve(struct output *output, uint64_t size)
{
    struct stat status;
    struct rlimit limit;
    if (fstat(output->fd, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur)
        return error_errno(EFBIG, "%s", output->path);
    if (size <= output->reserved)
        return NULL;
    off_t more = (off_t)(size - output->reserved);
    int result;
    do
        result = fallocate(output->fd, FALLOC_FL_KEEP_SIZE, (off_t)output->reserved, more);
    while (result != 0 && errno == EINTR);
    if (result == 0)
        output->reserved = (size + BLOCK_SIZE - 1) / BLOCK_SIZE * BLOCK_SIZE;
    bool is_full = result != 0 && (errno == ENOSPC || errno == EDQUOT);
    return is_full ? error_errno(errno, "%s", output->path) : NULL;
}

/* A chunk is refused while there is still room to say how many events were lost, and to end. */
static pk_error *put(struct chunk_sink *sink, const struct chunk *chunk)
{
    struct output *output = CONTAINER_OF(sink, struct output, sink);
    uint64_t end = output->size + sizeof chunk->header + chunk->stored.size;
    uint64_t kept = chunk->header.kind == CHUNK_END ? 0
                    : output->is_ending             ? ROOM_FOR_THE_END
                                                    : ROOM_FOR_THE_COUNT;
    TRY(reserve(output, end + kept));
    pk_error *error =
        file_write_all(output->fd, output->path, bytes_of(&chunk->header, sizeof chunk->header));
    if (!error)
        error = file_write_all(output->fd, output->path, chunk->stored);
    if (!error)
        error = index_add(&output->index, &chunk->header, output->size);
    if (!error) {
        output->size = end;
    } else if (ftruncate(output->fd, (off_t)output->size) == 0) {
        lseek(output->fd, (off_t)output->size, SEEK_SET);
        output->reserved = output->size;
        error_destroy(reserve(output, output->size + kept));
    }
    return error;
}

/* Where standard error is closed, warnings would go into a file that took its number. */
static int open_for_writing(const char *path, int flags)
{
    int fd = open(path, O_WRONLY | O_CLOEXEC | flags, 0666);
    if (fd < 0 || fd > STDERR_FILENO)
        return fd;
    int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(fd);
    return moved;
}

/* No other output of a living thread has this name. NULL if memory ran out. */
static char *name_beside(const char *target)
{
    static __thread unsigned count;
    char *name;
    int size = asprintf(&name, "%.*s" TEMPORARY_START "%d.%u" TEMPORARY_ENDING,
                        folder_length(target), target, current_tid(), count++);
    return size < 0 ? NULL : name;
}

pk_error *output_init_claimed(struct output *output, const char *path)
{
    *output = (struct output){.sink = {put}, .fd = -1, .path = path};
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        output->fd = open_for_writing(path, 0);
    } else {
        /* A link, such as /dev/stdout, stays: the file that it leads to is the one replaced. */
        TRY_ALLOC(output->target = file_follow_links(path));
        TRY_ALLOC(output->temporary = name_beside(output->target));
        unlink(output->temporary);
        output->fd = open_for_writing(output->temporary, O_CREAT | O_EXCL);
        if (output->fd >= 0)
            file_mark_as_written(output->fd);
    }
    if (output->fd < 0)
        return error_errno(errno, "%s", path);
    TRY(reserve(output, sizeof(struct file_header) + ROOM_FOR_THE_COUNT));

    struct file_header header = {.major = FORMAT_MAJOR, .minor = FORMAT_MINOR};
    memcpy(header.magic, FILE_MAGIC, sizeof header.magic);
    output->size = sizeof header;
    return file_write_all(output->fd, path, bytes_of(&header, sizeof header));
}

void output_adopt(struct output *output, int fd, const char *path)
{
    *output = (struct output){{put}, fd, path, .size = sizeof(struct file_header)};
}

pk_error *output_init(struct output *output, const char *path)
{
    TRY(output_init_claimed(output, path));
    return file_claim_init(&output->claim, path);
}

pk_error *output_supersede(struct output *output)
{
    if (rename(output->temporary, output->target) != 0)
        return error_errno(errno, "%s", output->path);
    free(TAKE_POINTER(output->temporary));
    file_claim_deinit(&output->claim);
    return NULL;
}

static pk_error *keep_as_old(const struct output *output)
{
    AUTO_BUFFER struct buffer name = {0};
    buffer_printf(&name, "%s" OLD_ENDING, output->target);
    const char *old = buffer_string(&name);
    TRY(buffer_check(&name));
    CLEANUP(file_claim_deinit) struct file_claim claim = {0};
    TRY(file_claim_init(&claim, old));
    if (rename(output->target, old) != 0)
        return error_errno(errno, "%s: cannot keep it as %s", output->path, old);
    return NULL;
}

pk_error *output_place(struct output *output)
{
    if (!output->temporary)
        return NULL;
    TRY(file_check_not_written(output->target));
    struct stat status;
    if (stat(output->target, &status) == 0 && status.st_size > 0)
        TRY(keep_as_old(output));
    return output_supersede(output);
}

static bool ends_in(const char *name, const char *ending)
{
    return strlen(name) >= strlen(ending) &&
           strcmp(name + strlen(name) - strlen(ending), ending) == 0;
}

bool output_is_set_aside(const char *name)
{
    return ends_in(name, OLD_ENDING) ||
           (strstr(name, TEMPORARY_START) && ends_in(name, TEMPORARY_ENDING));
}

static pk_error *put_own(struct output *output, struct chunk_header header, struct bytes content)
{
    CLEANUP(chunk_codec_deinit) struct chunk_codec codec = {0};
    struct chunk chunk = {header};
    TRY(chunk_pack(&codec, content, &chunk));
    return put(&output->sink, &chunk);
}

pk_error *output_finish(struct output *output, int64_t end_time)
{
    output->is_ending = true;
    AUTO_BUFFER struct buffer index = {0};
    index_write(&output->index, &index);
    uint64_t index_offset = output->size;
    /* A reader can do without the index, so having no room for it is no failure. */
    struct chunk_header header = {.kind = CHUNK_INDEX, .codec = CODEC_ZSTD};
    if (!index.failed)
        error_destroy(put_own(output, header, buffer_bytes(&index)));
    if (output->size == index_offset)
        index_offset = 0;

    header =
        (struct chunk_header){.kind = CHUNK_END, .first_time = end_time, .last_time = end_time};
    TRY(put_own(output, header, bytes_of(&index_offset, sizeof index_offset)));
    return close(take_descriptor(&output->fd)) == 0 ? NULL : error_errno(errno, "%s", output->path);
}

void output_deinit(struct output *output)
{
    close_descriptor(&output->fd);
    if (output->temporary)
        unlink(output->temporary);
    free(output->temporary);
    free(output->target);
    file_claim_deinit(&output->claim);
    index_deinit(&output->index);
}
