/* A socket is made, or found stale and removed, only under a lock on the directory. */
#include "record/sockets.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/text.h"
#include "base/timestamp.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>

static bool lock(int directory)
{
    for (int waited_ms = 0; flock(directory, LOCK_EX | LOCK_NB) != 0; waited_ms++) {
        if (errno != EWOULDBLOCK || waited_ms == LINK_PATIENCE_MS)
            return false;
        nanosleep(&(struct timespec){0, NS_PER_MS}, NULL);
    }
    return true;
}

static void remove_if_stale(int directory, const char *file)
{
    AUTO_CLOSE int fd = link_connect_file(directory, file);
    if (fd == -ECONNREFUSED)
        unlinkat(directory, file, 0);
}

/* Returns 0 or an errno. */
static int take_name(struct listener *listener)
{
    remove_if_stale(listener->directory, listener->file);
    struct sockaddr_un address = link_address(listener->directory, listener->file);
    struct stat status;
    listener->fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (listener->fd < 0 || fchmod(listener->fd, 0600) != 0 ||
        bind(listener->fd, (struct sockaddr *)&address, sizeof address) != 0 ||
        listen(listener->fd, SOMAXCONN) != 0 ||
        fstatat(listener->directory, listener->file, &status, 0) != 0)
        return errno;
    listener->inode = status.st_ino;
    return 0;
}

pk_error *listener_init(struct listener *listener, const char *file, const char *session)
{
    *listener = (struct listener){.fd = -1, .directory = -1};
    snprintf(listener->file, sizeof listener->file, "%s", file);
    TRY(link_open_directory(&listener->directory));
    if (!lock(listener->directory))
        return error_errno(errno, "cannot lock the runtime directory");
    int failure = take_name(listener);
    flock(listener->directory, LOCK_UN);
    if (failure == EADDRINUSE)
        return error_with_errnum(error_new("session \"%s\" is already running", session), EEXIST);
    return failure ? error_errno(failure, "cannot make a socket in the runtime directory") : NULL;
}

bool listener_is_reachable(const struct listener *listener)
{
    struct stat status;
    return listener->inode && fstatat(listener->directory, listener->file, &status, 0) == 0 &&
           status.st_ino == listener->inode;
}

void listener_deinit(struct listener *listener)
{
    /* While it still listens, nobody else can have replaced it. */
    if (listener_is_reachable(listener))
        unlinkat(listener->directory, listener->file, 0);
    close_descriptor(&listener->fd);
    close_descriptor(&listener->directory);
    *listener = (struct listener){.fd = -1, .directory = -1};
}

pk_error *sockets_visit(pk_error *(*visit)(void *context, int fd), void *context)
{
    AUTO_CLOSE int directory = -1;
    TRY(link_open_directory(&directory));
    AUTO_FOLDER DIR *entries = fdopendir(directory);
    TRY_ALLOC(entries);
    int at = take_descriptor(&directory);
    for (const struct dirent *entry; (entry = readdir(entries));) {
        if (!starts_with(entry->d_name, LINK_FILE_PREFIX))
            continue;
        AUTO_CLOSE int fd = link_connect_file(at, entry->d_name);
        if (fd >= 0) {
            TRY(visit(context, fd));
        } else if (fd == -ECONNREFUSED && lock(at)) {
            remove_if_stale(at, entry->d_name);
            flock(at, LOCK_UN);
        }
    }
    return NULL;
}
