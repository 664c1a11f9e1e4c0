/* The file has no name where the file system allows that, and a hidden one elsewhere. */
#include "base/staged_file.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/file_claim.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

/* Readers of datasets pass over names that start with a dot. */
static pk_error *choose_hidden_name(struct staged_file *file)
{
    if (asprintf(&file->hidden, "%.*s.pikes-%d-%d.tmp", folder_length(file->path), file->path,
                 getpid(), file->fd) < 0) {
        file->hidden = NULL;
        return error_no_memory();
    }
    return NULL;
}

static pk_error *open_staged(struct staged_file *file)
{
    AUTO_FREE char *folder = strndup(file->path, (size_t)folder_length(file->path));
    TRY_ALLOC(folder);
    file->fd = open(*folder ? folder : ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
    if (file->fd >= 0 || (errno != EOPNOTSUPP && errno != EISDIR))
        return file->fd >= 0 ? NULL : error_errno(errno, "%s", file->path);
    /* A descriptor of the folder holds the number that makes the name unique. */
    file->fd = open(*folder ? folder : ".", O_PATH | O_CLOEXEC);
    TRY(choose_hidden_name(file));
    AUTO_CLOSE int fd = open(file->hidden, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0 || dup3(fd, file->fd, O_CLOEXEC) < 0)
        return error_errno(errno, "%s", file->path);
    return NULL;
}

pk_error *staged_file_init(struct staged_file *file, const char *path)
{
    bool is_standard = strcmp(path, "-") == 0;
    struct stat status;
    *file = (struct staged_file){-1, is_standard ? "standard output" : path};
    /* A link, such as /dev/stdout, is written through and not replaced. */
    file->is_direct = is_standard || (lstat(path, &status) == 0 && !S_ISREG(status.st_mode));
    if (!file->is_direct) {
        TRY(file_check_not_written(path));
        return open_staged(file);
    }
    if (is_standard) {
        file->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
        return file->fd >= 0 ? NULL : error_errno(errno, "%s", file->path);
    }
    TRY(file_open_to_write(path, &file->fd));
    /* EINVAL: it is a pipe or a device. */
    return ftruncate(file->fd, 0) == 0 || errno == EINVAL ? NULL : error_errno(errno, "%s", path);
}

void staged_file_deinit(struct staged_file *file)
{
    if (file->hidden)
        unlink(file->hidden);
    free(TAKE_POINTER(file->hidden));
    close_descriptor(&file->fd);
}

pk_error *staged_file_drain(struct staged_file *file, struct buffer *content)
{
    TRY(buffer_check(content));
    TRY(file_write_all(file->fd, file->path, buffer_bytes(content)));
    file->size += content->size;
    buffer_clear(content);
    return NULL;
}

pk_error *staged_file_name(struct staged_file *file, const char **out)
{
    if (file->is_direct)
        return error_new("%s: this format needs a regular file", file->path);
    if (!file->hidden) {
        char own[32];
        snprintf(own, sizeof own, "/proc/self/fd/%d", file->fd);
        TRY(choose_hidden_name(file));
        if (linkat(AT_FDCWD, own, AT_FDCWD, file->hidden, AT_SYMLINK_FOLLOW) != 0)
            return error_errno(errno, "%s", file->path);
    }
    *out = file->hidden;
    return NULL;
}

pk_error *staged_file_commit(struct staged_file *file)
{
    if (file->is_direct)
        return NULL;
    CLEANUP(file_claim_deinit) struct file_claim claim = {0};
    TRY(file_claim_init(&claim, file->path));
    const char *hidden;
    TRY(staged_file_name(file, &hidden));
    if (rename(hidden, file->path) != 0)
        return error_errno(errno, "%s", file->path);
    free(TAKE_POINTER(file->hidden));
    return NULL;
}
