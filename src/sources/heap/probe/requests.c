/* A request is a pid. Its answer is a time, with the trace's descriptor. */
#include "sources/heap/probe/requests.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/proc.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>

enum {
    REQUEST_PATIENCE_MS = 500,
    /* The recorder may be in the middle of another scan. */
    ANSWER_PATIENCE_MS = 60 * 1000
};

static char *name_socket(pid_t recorder, char file[LINK_FILE_SIZE])
{
    snprintf(file, LINK_FILE_SIZE, "heap-%d", recorder);
    return file;
}

void request_socket_init(struct request_socket *requests)
{
    char file[LINK_FILE_SIZE];
    *requests = (struct request_socket){-1, -1};
    error_destroy(link_open_directory(&requests->directory));
    if (requests->directory < 0)
        return;
    /* A killed recorder with our pid may have left one. */
    unlinkat(requests->directory, name_socket(getpid(), file), 0);
    struct sockaddr_un address = link_address(requests->directory, file);
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (bind(fd, (struct sockaddr *)&address, sizeof address) == 0 && listen(fd, SOMAXCONN) == 0)
        requests->fd = take_descriptor(&fd);
}

void request_socket_deinit(struct request_socket *requests)
{
    char file[LINK_FILE_SIZE];
    if (requests->fd >= 0)
        unlinkat(requests->directory, name_socket(getpid(), file), 0);
    close_descriptor(&requests->fd);
    close_descriptor(&requests->directory);
    *requests = (struct request_socket){-1, -1};
}

int request_accept(const struct request_socket *requests, uint32_t *pid)
{
    if (requests->fd < 0)
        return -1;
    AUTO_CLOSE int fd = accept4(requests->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0 || link_peer(fd) < 0)
        return -1;
    CLEANUP(link_message_deinit) struct link_message message = {0};
    while (poll(&(struct pollfd){fd, POLLIN}, 1, REQUEST_PATIENCE_MS) < 0 && errno == EINTR)
        continue;
    if (link_receive(fd, &message) != 0 || message.body.size != sizeof *pid)
        return -1;
    *pid = load_u32(message.body.data);
    link_send(fd, (struct link_header){.kind = LINK_WORKING}, bytes_of(NULL, 0), -1);
    return take_descriptor(&fd);
}

void request_answer(int connection, int file, int64_t time)
{
    link_send(connection, (struct link_header){.kind = LINK_DONE}, bytes_of(&time, sizeof time),
              file);
}

/* 0 if there is no such process. */
static pid_t parent_of(pid_t pid)
{
    return (pid_t)proc_status_number((uint32_t)pid, "\nPPid:");
}

/* -1 if none of its ancestors is a recorder of this user's. */
static int connect_to_recorder(uint32_t pid)
{
    AUTO_CLOSE int directory = -1;
    error_destroy(link_open_directory(&directory));
    int fd = -1;
    char file[LINK_FILE_SIZE];
    for (pid_t at = parent_of((pid_t)pid); at > 0 && directory >= 0 && fd < 0; at = parent_of(at))
        fd = link_connect_file(directory, name_socket(at, file));
    return fd;
}

pk_error *request_scan(uint32_t pid, int *file, int64_t *time)
{
    AUTO_CLOSE int fd = connect_to_recorder(pid);
    if (fd < 0)
        return NULL;
    int failure =
        link_send(fd, (struct link_header){.kind = LINK_SNAPSHOT}, bytes_of(&pid, sizeof pid), -1);
    if (failure)
        return error_errno(failure, "cannot ask the recorder of process %u", pid);
    CLEANUP(link_message_deinit) struct link_message answer = {0};
    TRY(link_await(fd, "--heap", ANSWER_PATIENCE_MS, &answer));
    if (!answer.has_descriptor || answer.body.size != sizeof *time)
        return error_new("the recorder of process %u gave no trace", pid);
    *time = (int64_t)load_u64(answer.body.data);
    *file = answer.descriptor;
    answer.has_descriptor = false;
    return NULL;
}
