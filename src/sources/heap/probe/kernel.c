/* Reads what a process has handed to the kernel, through /proc, and takes nothing from it. */
#include "sources/heap/probe/kernel.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/linux.h"
#include "base/proc.h"

#include <fcntl.h>
#include <linux/aio_abi.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

enum {
    LARGEST_DESCRIPTOR = 1 << 20,
    AIO_POLL = 5, /* IOCB_CMD_POLL */
};

static void visit_numbers(const char *text, const char *label, memory_visitor *visit, void *context)
{
    while ((text = strstr(text, label))) {
        text += strlen(label);
        uint64_t word = strtoull(text, NULL, 16);
        visit(context, 0, (const uint8_t *)&word, sizeof word);
    }
}

static uint32_t number_after(const char *text, const char *label, int base)
{
    return (uint32_t)strtoul(proc_after(text, label), NULL, base);
}

/* tee copies what is in a pipe, and leaves it there. */
static void visit_pipe(int folder, const char *name, memory_visitor *visit, void *context)
{
    AUTO_CLOSE int theirs = openat(folder, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    int ends[2];
    if (theirs < 0 || pipe2(ends, O_NONBLOCK | O_CLOEXEC) != 0)
        return;
    fcntl(ends[1], F_SETPIPE_SZ, fcntl(theirs, F_GETPIPE_SZ));
    if (tee(theirs, ends[1], INT32_MAX, SPLICE_F_NONBLOCK) > 0) {
        uint8_t bytes[4096];
        uint64_t position = 0;
        for (ssize_t got; (got = read(ends[0], bytes, sizeof bytes)) > 0; position += (size_t)got)
            visit(context, position, bytes, (size_t)got);
    }
    close(ends[0]);
    close(ends[1]);
}

/* Of datagrams only the first can be seen. It takes Linux 5.6. */
static void visit_socket(pid_t pid, int number, memory_visitor *visit, void *context)
{
    AUTO_CLOSE int process = (int)syscall(SYS_pidfd_open, pid, 0);
    AUTO_CLOSE int theirs = (int)syscall(SYS_pidfd_getfd, process, number, 0);
    int domain, offset, waiting;
    /* With an offset for peeking, or with nothing but an error to read, a look would change it. */
    if (getsockopt(theirs, SOL_SOCKET, SO_DOMAIN, &domain, &(socklen_t){sizeof domain}) != 0 ||
        domain != AF_UNIX ||
        getsockopt(theirs, SOL_SOCKET, SO_PEEK_OFF, &offset, &(socklen_t){sizeof offset}) != 0 ||
        offset >= 0 || ioctl(theirs, FIONREAD, &waiting) != 0 || waiting <= 0)
        return;
    uint8_t *bytes = malloc((size_t)waiting);
    ssize_t got = bytes ? recv(theirs, bytes, (size_t)waiting, MSG_PEEK | MSG_DONTWAIT) : 0;
    if (got > 0)
        visit(context, 0, bytes, (size_t)got);
    free(bytes);
}

/* A request stays in the ring, where it is read, until the ring comes round to its entry. */
static uint64_t count_hidden_requests(const char *facts)
{
    uint32_t submitted = number_after(facts, "SqHead:", 10), polling = 0;
    if (submitted <= 1)
        return 0;
    for (const char *at = facts; (at = strstr(at, "task_works=")); at++)
        polling++;
    int32_t unfinished = (int32_t)(submitted - number_after(facts, "CqTail:", 10));
    return submitted > number_after(facts, "SqMask:", 16) + 1
               ? (uint64_t)MAX(unfinished, (int32_t)polling)
               : 0;
}

uint64_t kernel_visit_held(pid_t pid, pid_t tid, memory_visitor *visit, void *context)
{
    AUTO_BUFFER struct buffer text = {0};
    /* "signal: 14/000055d0c0ffee00" */
    for (const char *at = proc_read(&text, "/proc/%d/timers", tid); (at = strstr(at, "signal:"));
         at++) {
        uint64_t word = strtoull(at + strcspn(at, "/\n") + (strchr(at, '/') != NULL), NULL, 16);
        visit(context, 0, (const uint8_t *)&word, sizeof word);
    }
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/fd", tid);
    AUTO_FOLDER DIR *folder = opendir(path);
    uint64_t hidden = 0;
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        char kind[32] = "";
        if (readlinkat(dirfd(folder), entry->d_name, kind, sizeof kind - 1) < 0 || *kind == '/')
            continue;
        if (strncmp(kind, "socket:", strlen("socket:")) == 0) {
            visit_socket(pid, (int)strtol(entry->d_name, NULL, 10), visit, context);
            continue;
        }
        const char *facts = proc_read(&text, "/proc/%d/fdinfo/%s", tid, entry->d_name);
        if (strcmp(kind, "anon_inode:[eventpoll]") == 0)
            visit_numbers(facts, "data:", visit, context);
        else if (strcmp(kind, "anon_inode:[io_uring]") == 0)
            hidden += count_hidden_requests(facts);
        else if (strncmp(kind, "pipe:", strlen("pipe:")) == 0 &&
                 (number_after(facts, "flags:", 8) & O_ACCMODE) != O_WRONLY)
            visit_pipe(dirfd(folder), entry->d_name, visit, context);
    }
    return hidden;
}

bool kernel_is_aio_request(struct remote_memory *memory, uint64_t address)
{
    uint64_t words[AIO_REQUEST_SIZE / sizeof(uint64_t)];
    struct iocb request;
    _Static_assert(sizeof request == sizeof words, "its size is part of the kernel's interface");
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = memory_word(memory, address + i * sizeof *words);
    memcpy(&request, words, sizeof request);
    if (request.aio_key || request.aio_reserved2 || request.aio_lio_opcode > IOCB_CMD_PWRITEV ||
        request.aio_fildes >= LARGEST_DESCRIPTOR ||
        request.aio_flags > (IOCB_FLAG_RESFD | IOCB_FLAG_IOPRIO))
        return false;
    if (request.aio_lio_opcode == AIO_POLL)
        return request.aio_buf && request.aio_buf <= UINT16_MAX && !request.aio_nbytes;
    if (request.aio_lio_opcode == IOCB_CMD_FSYNC || request.aio_lio_opcode == IOCB_CMD_FDSYNC)
        return !request.aio_buf && !request.aio_nbytes && !request.aio_offset;
    return request.aio_nbytes && request.aio_nbytes <= INT32_MAX &&
           mappings_find(&memory->mappings, request.aio_buf);
}
