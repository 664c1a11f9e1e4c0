/* The system's I/O calls, under each of the names that a compiler may give them. */
#undef _FORTIFY_SOURCE
#include "sources/verifier/agent/io/io.h"

#include <fcntl.h>
#include <stdarg.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and lists */
/* What follows the arguments starts a struct io_call. */
#define IO_HOOK(type, name, parameters, arguments, ...)                                 \
    DEFINE_HOOK(type, name, parameters)                                                 \
    {                                                                                   \
        struct io_call call = {__VA_ARGS__};                                            \
        return call_begin(&call) ? (type)call_end(&call, PK_NEXT(name) arguments) : -1; \
    }

/* The list is read only under injection: the kernel answers a bad one with EFAULT. */
static size_t total_size(const struct iovec *parts, int count)
{
    size_t total = 0;
    for (int i = 0; verifier_checks(PK_CHECK_PENDING) && parts && i < MIN(count, IOV_MAX); i++)
        total += parts[i].iov_len;
    return total;
}

/* A shortened call takes its bytes from the first part that has any. */
static struct iovec first_bytes(const struct iovec *parts, size_t size)
{
    while (!parts->iov_len)
        parts++;
    return (struct iovec){parts->iov_base, MIN(parts->iov_len, size)};
}

#define VECTOR_HOOK(name, traits, error)                                            \
    DEFINE_HOOK(ssize_t, name, (int fd, const struct iovec *parts, int count))      \
    {                                                                               \
        size_t total = total_size(parts, count);                                    \
        struct io_call call = {CALL_NAMED(#name), traits, error, fd, parts, total}; \
        if (!call_begin(&call))                                                     \
            return -1;                                                              \
        if (call.size == total)                                                     \
            return call_end(&call, PK_NEXT(name)(fd, parts, count));                \
        struct iovec part = first_bytes(parts, call.size);                          \
        return call_end(&call, PK_NEXT(name)(fd, &part, 1));                        \
    }

#define OPENS(label) CALL_NAMED(label), CALL_OPENS | CALL_UNTIMED, EMFILE, -1, path

#define OPEN_HOOK(name, label, parameters, arguments)                                  \
    DEFINE_HOOK(int, name, parameters)                                                 \
    {                                                                                  \
        va_list rest;                                                                  \
        va_start(rest, flags);                                                         \
        bool has_mode = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE;           \
        mode_t mode = has_mode ? va_arg(rest, mode_t) : 0;                             \
        va_end(rest);                                                                  \
        struct io_call call = {OPENS(label)};                                          \
        return call_begin(&call) ? (int)call_end(&call, PK_NEXT(name) arguments) : -1; \
    }

#define READS(label) CALL_NAMED(label), CALL_READS | CALL_BYTES, EIO, fd, data, size
#define WRITES(label) CALL_NAMED(label), CALL_WRITES | CALL_BYTES, ENOSPC, fd, data, size
#define READS_WHOLE(label) CALL_NAMED(label), CALL_READS | CALL_WHOLE, EIO, fd, data
#define WRITES_WHOLE(label) CALL_NAMED(label), CALL_WRITES | CALL_WHOLE, ENOSPC, fd, data
#define READS_AT CALL_NAMED("pread"), CALL_READS | CALL_WHOLE | CALL_BYTES, EIO, fd, data, size
#define WRITES_AT \
    CALL_NAMED("pwrite"), CALL_WRITES | CALL_WHOLE | CALL_BYTES, ENOSPC, fd, data, size
#define ACCEPTS CALL_NAMED("accept"), CALL_ACCEPTS | CALL_OPENS | CALL_UNTIMED, EMFILE, fd

typedef const struct iovec *vector;

/* clang-format off */
IO_HOOK(ssize_t, read, (int fd, void *data, size_t size), (fd, data, call.size), READS("read"))
IO_HOOK(ssize_t, __read_chk, (int fd, void *data, size_t size, size_t room),
        (fd, data, size > room ? size : call.size, room), READS("read"))
IO_HOOK(ssize_t, write, (int fd, const void *data, size_t size), (fd, data, call.size),
        WRITES("write"))
VECTOR_HOOK(readv, CALL_READS, EIO)
VECTOR_HOOK(writev, CALL_WRITES, ENOSPC)

#define POSITIONED_HOOKS(bits)                                                                     \
    IO_HOOK(ssize_t, pread##bits, (int fd, void *data, size_t size, off_t at),                     \
            (fd, data, size, at), READS_AT)                                                        \
    IO_HOOK(ssize_t, __pread##bits##_chk, (int fd, void *data, size_t size, off_t at, size_t room),\
            (fd, data, size, at, room), READS_AT)                                                  \
    IO_HOOK(ssize_t, pwrite##bits, (int fd, const void *data, size_t size, off_t at),              \
            (fd, data, size, at), WRITES_AT)                                                       \
    IO_HOOK(ssize_t, preadv##bits, (int fd, vector data, int count, off_t at),                     \
            (fd, data, count, at), READS_WHOLE("preadv"))                                          \
    IO_HOOK(ssize_t, pwritev##bits, (int fd, vector data, int count, off_t at),                    \
            (fd, data, count, at), WRITES_WHOLE("pwritev"))                                        \
    IO_HOOK(ssize_t, sendfile##bits, (int fd, int from, off_t *data, size_t size),                 \
            (fd, from, data, size), WRITES_WHOLE("sendfile"), size)                                \
    IO_HOOK(int, ftruncate##bits, (int fd, off_t size), (fd, size),                                \
            CALL_NAMED("ftruncate"), 0, EIO, fd)                                                   \
    OPEN_HOOK(open##bits, "open", (const char *path, int flags, ...), (path, flags, mode))         \
    OPEN_HOOK(openat##bits, "openat", (int at, const char *path, int flags, ...),                  \
              (at, path, flags, mode))                                                             \
    IO_HOOK(int, __open##bits##_2, (const char *path, int flags), (path, flags), OPENS("open"))    \
    IO_HOOK(int, __openat##bits##_2, (int at, const char *path, int flags), (at, path, flags),     \
            OPENS("openat"))                                                                       \
    IO_HOOK(int, creat##bits, (const char *path, mode_t mode), (path, mode), OPENS("creat"))

POSITIONED_HOOKS()
POSITIONED_HOOKS(64)

IO_HOOK(int, fsync, (int fd), (fd), CALL_NAMED("fsync"), 0, EIO, fd)
IO_HOOK(int, fdatasync, (int fd), (fd), CALL_NAMED("fdatasync"), 0, EIO, fd)
IO_HOOK(int, pipe, (int ends[2]), (ends), CALL_NAMED("pipe"), CALL_INSTANT, EMFILE, -1)
IO_HOOK(int, pipe2, (int ends[2], int flags), (ends, flags), CALL_NAMED("pipe"),
        CALL_INSTANT, EMFILE, -1)

IO_HOOK(int, socket, (int domain, int type, int protocol), (domain, type, protocol),
        CALL_NAMED("socket"), CALL_INSTANT | CALL_OPENS, EMFILE, -1)
IO_HOOK(int, connect, (int fd, __CONST_SOCKADDR_ARG peer, socklen_t length), (fd, peer, length),
        CALL_NAMED("connect"), 0, ECONNREFUSED, fd)
IO_HOOK(int, accept, (int fd, __SOCKADDR_ARG peer, socklen_t *length), (fd, peer, length), ACCEPTS)
IO_HOOK(int, accept4, (int fd, __SOCKADDR_ARG peer, socklen_t *length, int flags),
        (fd, peer, length, flags), ACCEPTS)
IO_HOOK(ssize_t, recv, (int fd, void *data, size_t size, int flags), (fd, data, call.size, flags),
        READS("recv"), flags)
IO_HOOK(ssize_t, __recv_chk, (int fd, void *data, size_t size, size_t room, int flags),
        (fd, data, size > room ? size : call.size, room, flags), READS("recv"), flags)
IO_HOOK(ssize_t, recvfrom,
        (int fd, void *data, size_t size, int flags, __SOCKADDR_ARG peer, socklen_t *length),
        (fd, data, call.size, flags, peer, length), READS("recvfrom"), flags)
IO_HOOK(ssize_t, __recvfrom_chk,
        (int fd, void *data, size_t size, size_t room, int flags, __SOCKADDR_ARG peer,
         socklen_t *length),
        (fd, data, size > room ? size : call.size, room, flags, peer, length), READS("recvfrom"),
        flags)
IO_HOOK(ssize_t, recvmsg, (int fd, struct msghdr *data, int flags), (fd, data, flags),
        READS_WHOLE("recvmsg"), 0, flags)
IO_HOOK(ssize_t, send, (int fd, const void *data, size_t size, int flags),
        (fd, data, call.size, flags), WRITES("send"), flags)
IO_HOOK(ssize_t, sendto,
        (int fd, const void *data, size_t size, int flags, __CONST_SOCKADDR_ARG peer,
         socklen_t length),
        (fd, data, call.size, flags, peer, length), WRITES("sendto"), flags)
IO_HOOK(ssize_t, sendmsg, (int fd, const struct msghdr *data, int flags), (fd, data, flags),
        WRITES_WHOLE("sendmsg"), 0, flags)
/* clang-format on */
/* NOLINTEND(bugprone-macro-parentheses) */
