/* Takes requests for scans. On the socket a request is a pid, and its answer a time and a file. */
#include "sources/heap/probe/requests.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/proc.h"
#include "record/segment.h"
#include "wire/owner.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/socket.h>

enum {
    REQUEST_PATIENCE_MS = 500,
    /* The recorder may be in the middle of another scan. */
    ANSWER_PATIENCE_MS = 60 * 1000
};

pk_error *scan_queue_create(const struct session *session, struct environment *environment,
                            struct pk_scan_queue **out)
{
    int id;
    struct pk_scan_queue *queue = *out = segment_create(sizeof *queue, 0, &id);
    if (!queue)
        return error_errno(errno, "cannot get shared memory for --heap");
    *queue = (struct pk_scan_queue){session->serial, pk_owner_self(),
                                    (uint32_t)(session->entry - session->registry->session)};
    char value[48];
    snprintf(value, sizeof value, "%d:%" PRIx64, id, session->serial);
    return environment_set(environment, PK_HEAP_VARIABLE, value);
}

void scan_queue_destroy(struct pk_scan_queue **address)
{
    if (!*address)
        return;
    /* Waiters look at it between short sleeps. */
    STORE(&(*address)->recorder, 0);
    shmdt(*address);
    *address = NULL;
}

void scan_queue_serve(struct pk_scan_queue *queue, uint32_t ticket, bool is_sent_back)
{
    if (is_sent_back)
        STORE(&queue->sent_back[ticket % PK_SCAN_TICKETS], ticket);
    uint32_t *word = &queue->served[ticket % PK_SCAN_TICKETS];
    STORE(word, ticket);
    syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

static char *name_socket(pid_t recorder, char file[LINK_FILE_SIZE])
{
    snprintf(file, LINK_FILE_SIZE, "heap-%d", recorder);
    return file;
}

void request_socket_init(struct listener *listener)
{
    char file[LINK_FILE_SIZE];
    error_destroy(listener_init(listener, name_socket(getpid(), file), "--heap"));
}

int request_accept(const struct listener *listener, uint32_t *pid)
{
    if (listener->fd < 0)
        return -1;
    AUTO_CLOSE int fd = accept4(listener->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0 || link_peer(fd) < 0)
        return -1;
    CLEANUP(link_message_deinit) struct link_message message = {0};
    if (link_receive_within(fd, REQUEST_PATIENCE_MS, &message) != 0 ||
        message.body.size != sizeof *pid)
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
