/* Anyone can reach an abstract socket, so only the recorder's own user is answered. */
#include "sources/refs/probe/socket.h"

#include "base/cleanup.h"
#include "base/thread.h"
#include "trace/live/link.h"

#include <errno.h>

enum {
    MOST_NOTE_BYTES = 16 << 10,
    PATIENCE_SECONDS = 10
};

pk_error *refs_socket_open(struct refs_socket *server, struct environment *environment)
{
    /* An address with no name has the kernel choose one. */
    struct sockaddr_un address = {AF_UNIX};
    socklen_t size = sizeof address - 1;
    server->fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (server->fd < 0 || bind(server->fd, (struct sockaddr *)&address, sizeof(sa_family_t)) != 0 ||
        listen(server->fd, SOMAXCONN) != 0 ||
        getsockname(server->fd, (struct sockaddr *)&address, &size) != 0)
        return error_errno(errno, "cannot open a socket for the program's reports");
    return environment_set(environment, PK_REFS_SOCKET_VARIABLE, address.sun_path + 1);
}

static pk_error *answer(struct refs_socket *server, int connection)
{
    struct timeval patience = {PATIENCE_SECONDS};
    if (link_peer(connection) < 0 ||
        setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) != 0)
        return NULL;
    uint8_t request[PK_REFS_REQUEST_SIZE];
    ssize_t size = recv(connection, request, sizeof request, 0);
    if (size <= 0)
        return NULL;
    struct bytes body = bytes_of(request + 1, (size_t)size - 1);
    bool verdict = false;
    if (request[0] == PK_REFS_NOTE && server->notes.size < MOST_NOTE_BYTES) {
        buffer_append(&server->notes, body.data, body.size);
        buffer_append_byte(&server->notes, 0);
    } else if (request[0] != PK_REFS_NOTE && server->site) {
        TRY(watch_site_judge(server->site, request[0], body, &verdict));
    }
    send(connection, &verdict, 1, MSG_NOSIGNAL);
    return buffer_check(&server->notes);
}

static void *serve(void *context)
{
    struct refs_socket *server = context;
    for (;;) {
        AUTO_CLOSE int connection = accept4(server->fd, NULL, NULL, SOCK_CLOEXEC);
        if (connection >= 0)
            server->error = error_first(server->error, answer(server, connection));
        else if (errno == EINVAL) /* it was shut down */
            return NULL;
    }
}

pk_error *refs_socket_serve(struct refs_socket *server)
{
    TRY(start_quiet_thread(&server->thread, serve, server));
    server->is_serving = true;
    return NULL;
}

void refs_socket_close(struct refs_socket *server)
{
    if (server->fd < 0)
        return;
    shutdown(server->fd, SHUT_RDWR);
    if (server->is_serving)
        pthread_join(server->thread, NULL);
    close(server->fd);
    server->fd = -1;
}

void refs_socket_deinit(struct refs_socket *server)
{
    refs_socket_close(server);
    buffer_deinit(&server->notes);
    error_destroy(server->error);
}
