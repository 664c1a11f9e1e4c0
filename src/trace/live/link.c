/* Names, finds and speaks over sessions' sockets. */
#include "trace/live/link.h"

#include "base/cleanup.h"
#include "base/timestamp.h"
#include "base/utf8.h"
#include "wire/registry.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <locale.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <wctype.h>
#include <xxhash.h>

enum {
    WORKING_PATIENCE_MS = 5 * 60 * 1000
};

union descriptor_room {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

static void close_passed(struct link_message *message)
{
    if (message->has_descriptor)
        close(message->descriptor);
    message->has_descriptor = false;
}

void link_message_deinit(struct link_message *message)
{
    close_passed(message);
    buffer_deinit(&message->body);
}

pk_error *link_file_name(const char *session, char file[LINK_FILE_SIZE])
{
    size_t size = strlen(session), count = 0;
    if (!size || size > SESSION_NAME_MAX)
        return error_with_errnum(
            error_usage("a session's name has 1 to %d bytes", SESSION_NAME_MAX), EINVAL);
    uint32_t folded[SESSION_NAME_MAX];
    locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    for (const uint8_t *at = (const uint8_t *)session, *end = at + size; at < end; count++) {
        const uint8_t *start = at;
        uint32_t letter = utf8_next(&at, end);
        if (letter == UTF8_INVALID) {
            letter += *start;
            at = start + 1;
        } else if (letter < 0x80) {
            letter += letter >= 'A' && letter <= 'Z' ? 'a' - 'A' : 0;
        } else if (unicode) {
            letter = towlower_l(letter, unicode);
        }
        folded[count] = letter;
    }
    if (unicode)
        freelocale(unicode);
    XXH128_hash_t hash = XXH3_128bits(folded, count * sizeof *folded);
    snprintf(file, LINK_FILE_SIZE, LINK_FILE_PREFIX "%016" PRIx64 "%016" PRIx64, hash.high64,
             hash.low64);
    return NULL;
}

pk_error *link_open_directory(int *out)
{
    char path[PATH_MAX];
    int failure = pk_runtime_directory(path, sizeof path);
    *out = failure ? -1 : open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (*out < 0)
        return error_errno(failure ? failure : errno, "cannot use the runtime directory %s", path);
    return NULL;
}

struct sockaddr_un link_address(int directory, const char *file)
{
    struct sockaddr_un address = {AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%.*s", directory,
             LINK_FILE_SIZE, file);
    return address;
}

int link_connect_file(int directory, const char *file)
{
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    struct sockaddr_un address = link_address(directory, file);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) != 0)
        return -errno;
    return link_peer(fd) < 0 ? -EACCES : take_descriptor(&fd);
}

pk_error *link_connect(const char *session, int *out)
{
    char file[LINK_FILE_SIZE];
    TRY(link_file_name(session, file));
    AUTO_CLOSE int directory = -1;
    pk_error *error = link_open_directory(&directory);
    if (error && error->errnum != ENOENT)
        return error;
    error_destroy(error);
    int fd = directory < 0 ? -ENOENT : link_connect_file(directory, file);
    if (fd == -ENOENT || fd == -ECONNREFUSED)
        return error_with_errnum(error_new("session \"%s\" is not running%s", session,
                                           fd == -ENOENT ? "" : ": its recorder was killed"),
                                 ENOENT);
    if (fd == -EAGAIN)
        return error_with_errnum(error_new("session \"%s\": its recorder does not answer", session),
                                 ETIMEDOUT);
    if (fd < 0)
        return error_errno(-fd, "session \"%s\"", session);
    *out = fd;
    return NULL;
}

pid_t link_peer(int fd)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    bool is_ours =
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
    return is_ours ? peer.pid : -1;
}

int link_send(int fd, struct link_header header, struct bytes body, int descriptor)
{
    header.version = LINK_VERSION;
    struct iovec parts[] = {{&header, sizeof header}, {(void *)body.data, body.size}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = COUNT_OF(parts)};
    union descriptor_room room = {0};
    if (descriptor >= 0) {
        room.header.cmsg_len = CMSG_LEN(sizeof descriptor);
        room.header.cmsg_level = SOL_SOCKET;
        room.header.cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(&room.header), &descriptor, sizeof descriptor);
        message.msg_control = &room;
        message.msg_controllen = sizeof room;
    }
    return sendmsg(fd, &message, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 ? errno : 0;
}

int link_receive(int fd, struct link_message *out)
{
    close_passed(out);
    buffer_clear(&out->body);
    if (!buffer_reserve(&out->body, LINK_MESSAGE_MAX))
        return ENOMEM;
    struct iovec parts[] = {{&out->header, sizeof out->header}, {out->body.data, LINK_MESSAGE_MAX}};
    union descriptor_room room = {0};
    struct msghdr message = {.msg_iov = parts,
                             .msg_iovlen = COUNT_OF(parts),
                             .msg_control = &room,
                             .msg_controllen = CMSG_LEN(sizeof(int))};
    ssize_t got = recvmsg(fd, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (got <= 0)
        return got ? errno : ECONNRESET;
    out->has_descriptor = message.msg_controllen && room.header.cmsg_type == SCM_RIGHTS;
    if (out->has_descriptor)
        memcpy(&out->descriptor, CMSG_DATA(&room.header), sizeof out->descriptor);
    if ((size_t)got < sizeof out->header || (message.msg_flags & MSG_TRUNC))
        return EPROTO;
    out->body.size = (size_t)got - sizeof out->header;
    return 0;
}

void link_send_error(int fd, pk_error *error)
{
    AUTO_BUFFER struct buffer body = {0};
    int32_t errnum = error->errnum;
    buffer_append(&body, &errnum, sizeof errnum);
    buffer_append_string(&body, error->message);
    link_send(fd, (struct link_header){.kind = LINK_ERROR}, buffer_bytes(&body), -1);
    error_destroy(error);
}

int link_receive_within(int fd, int patience_ms, struct link_message *out)
{
    int64_t deadline = clock_now(CLOCK_MONOTONIC) + patience_ms * NS_PER_MS;
    for (int failure;;) {
        if ((failure = link_receive(fd, out)) != EAGAIN)
            return failure;
        int64_t left = deadline - clock_now(CLOCK_MONOTONIC);
        if (left <= 0)
            return ETIMEDOUT;
        poll(&(struct pollfd){fd, POLLIN}, 1, (int)(left / NS_PER_MS) + 1);
    }
}

pk_error *link_await(int fd, const char *what, int patience_ms, struct link_message *out)
{
    int failure = link_receive_within(fd, patience_ms, out);
    if (!failure && out->header.kind == LINK_WORKING)
        failure = link_receive_within(fd, WORKING_PATIENCE_MS, out);
    if (failure == ETIMEDOUT)
        return error_with_errnum(
            error_new("session \"%s\": its recorder, process %d, does not answer; "
                      "it is stopped or stuck",
                      what, link_peer(fd)),
            ETIMEDOUT);
    if (failure == ECONNRESET)
        return error_with_errnum(
            error_new("session \"%s\" is not running: its recorder has ended", what), ENOENT);
    if (failure)
        return error_errno(failure, "session \"%s\"", what);
    if (out->header.kind == LINK_ERROR && out->body.size >= sizeof(int32_t))
        return error_with_errnum(error_new("%s", buffer_string(&out->body) + sizeof(int32_t)),
                                 (int32_t)load_u32(out->body.data));
    if (out->header.kind != LINK_DONE || out->header.version != LINK_VERSION)
        return error_with_errnum(
            error_new("session \"%s\" belongs to another version of pikes", what), EPROTO);
    return NULL;
}
