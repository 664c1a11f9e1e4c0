/* Loops over the system calls that may do only part of their work. */
#include "base/file.h"

#include "base/cleanup.h"
#include "base/file_claim.h"
#include "base/linux.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>

pk_error *file_read(const char *path, size_t limit, struct buffer *out)
{
    enum {
        STEP = 64 << 10
    };
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_errno(errno, "%s", path);
    for (size_t total = 0; total <= limit;) {
        uint8_t *room = buffer_reserve(out, STEP);
        TRY_ALLOC(room);
        ssize_t got = read(fd, room, STEP);
        if (got == 0)
            return NULL;
        if (got < 0 && errno != EINTR)
            return error_errno(errno, "%s", path);
        out->size += (size_t)MAX(got, 0);
        total += (size_t)MAX(got, 0);
    }
    char size[QUANTITY_TEXT_SIZE];
    return error_new("%s: the file is over the limit of %s", path, format_size(limit, size));
}

pk_error *file_replace(const char *path, struct bytes content)
{
    AUTO_BUFFER struct buffer name = {0};
    buffer_printf(&name, "%s.%d.tmp", path, current_tid());
    const char *temporary = buffer_string(&name);
    TRY(buffer_check(&name));
    TRY(file_check_not_written(path));

    unlink(temporary);
    int fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return error_errno(errno, "%s", path);
    pk_error *error = file_write_all(fd, path, content);
    if (close(fd) != 0 && !error)
        error = error_errno(errno, "%s", path);
    if (!error && rename(temporary, path) != 0)
        error = error_errno(errno, "%s", path);
    if (error)
        unlink(temporary);
    return error;
}

pk_error *file_make_folders(const char *path, unsigned mode)
{
    AUTO_FREE char *partial = strdup(path);
    TRY_ALLOC(partial);
    for (char *at = partial; *at;) {
        at = strchrnul(at + 1, '/');
        char separator = *at;
        *at = 0;
        if (mkdir(partial, mode) != 0 && errno != EEXIST)
            return error_errno(errno, "%s", partial);
        *at = separator;
    }
    return NULL;
}

pk_error *file_create_temporary(int *fd)
{
    const char *folder = secure_getenv("TMPDIR");
    folder = folder && *folder ? folder : "/tmp";
    AUTO_BUFFER struct buffer name = {0};
    buffer_printf(&name, "%s/pikes-XXXXXX", folder);
    char *template = (char *)buffer_string(&name);
    TRY(buffer_check(&name));
    *fd = mkostemp(template, O_CLOEXEC);
    if (*fd < 0)
        return error_errno(errno, "cannot make a temporary file in %s", folder);
    unlink(template);
    return NULL;
}

void file_allow_many_descriptors(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

pk_error *file_write_all(int fd, const char *name, struct bytes content)
{
    for (size_t done = 0; done < content.size;) {
        ssize_t wrote = write(fd, content.data + done, content.size - done);
        if (wrote < 0 && errno != EINTR)
            return error_errno(errno, "%s", name);
        done += (size_t)MAX(wrote, 0);
    }
    return NULL;
}

pk_error *file_read_at(int fd, const char *name, uint64_t offset, void *to, size_t size,
                       size_t *got)
{
    for (*got = 0; *got < size;) {
        ssize_t part = pread(fd, (char *)to + *got, size - *got, (off_t)(offset + *got));
        if (part == 0)
            break;
        if (part < 0 && errno != EINTR)
            return error_errno(errno, "%s", name);
        *got += (size_t)MAX(part, 0);
    }
    return NULL;
}
