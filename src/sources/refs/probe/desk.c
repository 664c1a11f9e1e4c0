/* Anyone can reach an abstract socket, so only the recorder's own user is answered. */
#include "sources/refs/probe/desk.h"

#include "base/cleanup.h"
#include "base/thread.h"

#include <errno.h>

enum {
    MOST_NOTE_BYTES = 16 << 10,
    PATIENCE_SECONDS = 10
};

pk_error *refs_desk_open(struct refs_desk *desk, struct environment *environment)
{
    /* An address with no name has the kernel choose one. */
    struct sockaddr_un address = {AF_UNIX};
    socklen_t size = sizeof address - 1;
    desk->fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (desk->fd < 0 || bind(desk->fd, (struct sockaddr *)&address, sizeof(sa_family_t)) != 0 ||
        listen(desk->fd, SOMAXCONN) != 0 ||
        getsockname(desk->fd, (struct sockaddr *)&address, &size) != 0)
        return error_errno(errno, "cannot open a socket for the program's reports");
    return environment_set(environment, PK_REFS_DESK_VARIABLE, address.sun_path + 1);
}

static pk_error *answer(struct refs_desk *desk, int connection)
{
    struct ucred peer;
    socklen_t peer_size = sizeof peer;
    struct timeval patience = {PATIENCE_SECONDS};
    if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) != 0 ||
        peer.uid != geteuid() ||
        setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) != 0)
        return NULL;
    uint8_t request[PK_REFS_REQUEST_SIZE];
    ssize_t size = recv(connection, request, sizeof request, 0);
    if (size <= 0)
        return NULL;
    struct bytes body = bytes_of(request + 1, (size_t)size - 1);
    bool verdict = false;
    if (request[0] == PK_REFS_NOTE && desk->notes.size < MOST_NOTE_BYTES) {
        buffer_append(&desk->notes, body.data, body.size);
        buffer_append_byte(&desk->notes, 0);
    } else if (request[0] != PK_REFS_NOTE && desk->site) {
        TRY(watch_site_judge(desk->site, request[0], body, &verdict));
    }
    send(connection, &verdict, 1, MSG_NOSIGNAL);
    return buffer_check(&desk->notes);
}

static void *serve(void *context)
{
    struct refs_desk *desk = context;
    for (;;) {
        AUTO_CLOSE int connection = accept4(desk->fd, NULL, NULL, SOCK_CLOEXEC);
        if (connection >= 0)
            desk->error = error_first(desk->error, answer(desk, connection));
        else if (errno == EINVAL) /* it was shut down */
            return NULL;
    }
}

pk_error *refs_desk_serve(struct refs_desk *desk)
{
    TRY(start_quiet_thread(&desk->thread, serve, desk));
    desk->is_serving = true;
    return NULL;
}

void refs_desk_close(struct refs_desk *desk)
{
    if (desk->fd < 0)
        return;
    shutdown(desk->fd, SHUT_RDWR);
    if (desk->is_serving)
        pthread_join(desk->thread, NULL);
    close(desk->fd);
    desk->fd = -1;
}

void refs_desk_deinit(struct refs_desk *desk)
{
    refs_desk_close(desk);
    buffer_deinit(&desk->notes);
    error_destroy(desk->error);
}
