/*
 * A file that is being written has an flock. A name is claimed by a lock on one byte of its folder,
 * chosen by a hash, so that a claim leaves nothing behind. Where a file system has no locks, or the
 * folder cannot be read, writing goes ahead without them.
 */
#include "base/file_claim.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/timestamp.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <xxhash.h>

enum {
    MOST_LINKS = 40,
    CLAIM_ATTEMPTS = 20,
    LONGEST_PAUSE_NS = 10 * NS_PER_MS
};

char *file_follow_links(const char *path)
{
    char *at = strdup(path), text[PATH_MAX];
    ssize_t size;
    for (int i = 0; at && i < MOST_LINKS && (size = readlink(at, text, sizeof text)) > 0; i++) {
        AUTO_FREE char *link = at;
        int kept = *text == '/' ? 0 : folder_length(link);
        if (asprintf(&at, "%.*s%.*s", kept, link, (int)size, text) < 0)
            return NULL;
    }
    return at;
}

bool file_is_same(const char *path, const char *other)
{
    struct stat a, b;
    return stat(path, &a) == 0 && S_ISREG(a.st_mode) && stat(other, &b) == 0 &&
           a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static pk_error *is_being_written(const char *path)
{
    return error_with_errnum(
        error_new("%s: another command or session is writing it; name another file", path), EBUSY);
}

void file_mark_as_written(int fd)
{
    flock(fd, LOCK_EX | LOCK_NB);
}

pk_error *file_check_not_written(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    bool is_marked = fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    return is_marked ? is_being_written(path) : NULL;
}

/* A folder takes only shared locks. So each claimant sets one, and backs off if it sees another. */
static bool lock_name(int folder, const char *name)
{
    off_t byte = (off_t)(XXH3_64bits(name, strlen(name)) >> 2);
    for (int attempt = 0; attempt < CLAIM_ATTEMPTS; attempt++) {
        struct flock ours = {.l_type = F_RDLCK, .l_start = byte, .l_len = 1}, other = ours;
        other.l_type = F_WRLCK;
        if (fcntl(folder, F_OFD_SETLK, &ours) != 0 || fcntl(folder, F_OFD_GETLK, &other) != 0 ||
            other.l_type == F_UNLCK)
            return true;
        ours.l_type = F_UNLCK;
        fcntl(folder, F_OFD_SETLK, &ours);
        int64_t now = clock_now(CLOCK_MONOTONIC);
        nanosleep(&(struct timespec){0, (long)(XXH3_64bits(&now, sizeof now) % LONGEST_PAUSE_NS)},
                  NULL);
    }
    return false;
}

pk_error *file_claim_init(struct file_claim *claim, const char *path)
{
    *claim = (struct file_claim){0};
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return NULL;
    AUTO_FREE char *target = file_follow_links(path);
    TRY_ALLOC(target);
    AUTO_FREE char *folder = strndup(target, (size_t)folder_length(target));
    TRY_ALLOC(folder);
    AUTO_CLOSE int fd = open(*folder ? folder : ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0 && !lock_name(fd, target + folder_length(target)))
        return is_being_written(path);
    TRY(file_check_not_written(path));
    claim->is_held = fd >= 0;
    claim->folder = take_descriptor(&fd);
    return NULL;
}

void file_claim_deinit(struct file_claim *claim)
{
    if (claim->is_held) {
        /* A child that has not yet called exec shares the descriptor, and would keep the lock. */
        fcntl(claim->folder, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
        close(claim->folder);
    }
    claim->is_held = false;
}

pk_error *file_open_to_write(const char *path, int *fd)
{
    CLEANUP(file_claim_deinit) struct file_claim claim = {0};
    TRY(file_claim_init(&claim, path));
    *fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    struct stat status;
    if (*fd < 0 || fstat(*fd, &status) != 0)
        return error_errno(errno, "%s", path);
    if (S_ISREG(status.st_mode))
        file_mark_as_written(*fd);
    return NULL;
}
