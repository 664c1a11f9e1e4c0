/* Reads what the kernel has just written, so the addresses are sound. */
#include "sources/waits/agent/polls.h"

#include "base/macros.h"
#include "runtime/side_call.h"
#include "sources/waits/agent/objects.h"
#include "wire/syscall.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>

struct eventfd_count {
    int fd;
    uint32_t count;
};

/* No call gives the count without taking it. */
static void read_count(void *argument)
{
    static const char key[] = "eventfd-count:";
    struct eventfd_count *asked = argument;
    char text[256];
    snprintf(text, sizeof text, "/proc/thread-self/fdinfo/%d", asked->fd);
    long file = PK_SYSCALL(SYS_openat, AT_FDCWD, text, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return;
    long size = PK_SYSCALL(SYS_read, file, text, sizeof text - 1);
    PK_SYSCALL(SYS_close, file);
    text[MAX(size, 0)] = 0;
    const char *line = strstr(text, key);
    uint64_t count = line ? strtoull(line + strlen(key), NULL, 16) : PK_UNCOUNTED;
    asked->count = (uint32_t)MIN(count, PK_UNCOUNTED);
}

static uint32_t left_to_read(int fd, const struct pk_endpoint *endpoint)
{
    if (endpoint->kind == PK_ENDPOINT_EVENTFD) {
        struct eventfd_count asked = {.fd = fd, .count = PK_UNCOUNTED};
        pk_side_call(read_count, &asked);
        return asked.count;
    }
    int count = 0;
    /* A seccomp filter may allow ioctl for only some requests. */
    return endpoint->in & PK_OBJECT_HAS_BYTES && !pk_is_sandboxed() &&
                   PK_SYSCALL(SYS_ioctl, fd, FIONREAD, &count) == 0
               ? (uint32_t)count
               : PK_UNCOUNTED;
}

static struct pk_ready_object with_contents(int fd, const struct pk_endpoint *endpoint)
{
    return (struct pk_ready_object){
        .object = endpoint->in, .left = left_to_read(fd, endpoint), .role = PK_ROLE_READ};
}

/* Only a pipe tells its writer how much is still to be read. */
static struct pk_ready_object with_room(int fd, const struct pk_endpoint *endpoint)
{
    return (struct pk_ready_object){
        .object = endpoint->out,
        .left = endpoint->kind == PK_ENDPOINT_PIPE ? left_to_read(fd, endpoint) : PK_UNCOUNTED,
        .role = PK_ROLE_WRITE};
}

/* Any other code is that of a timer, a child or a call that is not followed. */
static void add_signal(struct pk_ready_list *out, uint32_t signal, int code, uint32_t sender)
{
    if ((code != SI_USER && code != SI_TKILL) || !sender)
        return;
    uint32_t tid = code == SI_TKILL ? (uint32_t)PK_SYSCALL(SYS_gettid) : 0;
    out->items[out->count++] = (struct pk_ready_object){
        .object = pk_signal_object((uint32_t)PK_SYSCALL(SYS_getpid), tid, signal),
        .sender = sender,
        .role = PK_ROLE_READ};
}

void pk_ready_after_signal(const struct pk_system_call *call, struct pk_ready_list *out)
{
    const siginfo_t *info = (const siginfo_t *)call->arguments[1];
    uint32_t signal = (uint32_t)call->result;
    if (info)
        add_signal(out, signal, info->si_code, (uint32_t)info->si_pid);
    else
        out->items[out->count++] = (struct pk_ready_object){
            .object = pk_signal_object((uint32_t)PK_SYSCALL(SYS_getpid), 0, signal),
            .left = PK_UNCOUNTED,
            .role = PK_ROLE_READ};
}

void pk_ready_after_read(const struct pk_system_call *call, struct pk_ready_list *out)
{
    struct pollfd polled = {.fd = (int)call->arguments[0], .events = POLLIN};
    const struct pk_endpoint *endpoint = pk_endpoint_of(polled.fd);
    bool is_signalfd = endpoint->kind == PK_ENDPOINT_SIGNALFD;
    if (is_signalfd && call->number == SYS_read &&
        call->result == sizeof(struct signalfd_siginfo)) {
        struct signalfd_siginfo info;
        memcpy(&info, (const void *)call->arguments[1], sizeof info);
        add_signal(out, info.ssi_signo, info.ssi_code, info.ssi_pid);
        return;
    }
    bool is_empty = endpoint->in & PK_OBJECT_IS_MANY && !is_signalfd &&
                    PK_SYSCALL(SYS_ppoll, &polled, 1, &(struct timespec){0}, NULL) == 0;
    struct pk_ready_object *ready = &out->items[out->count++];
    *ready = with_contents(polled.fd, endpoint);
    ready->left = is_empty ? 0 : ready->left;
}

void pk_ready_after_write(const struct pk_system_call *call, struct pk_ready_list *out)
{
    int fd = (int)call->arguments[0];
    const struct pk_endpoint *endpoint = pk_endpoint_of(fd);
    if (endpoint->out)
        out->items[out->count++] = with_room(fd, endpoint);
}

/* `events` has the bits of poll. False, with the list emptied, if the waker cannot be known. */
static bool add(struct pk_ready_list *list, int fd, unsigned events)
{
    const struct pk_endpoint *endpoint = pk_endpoint_of(fd);
    /* A socket nearly always has room, so that is not what it is woken for if it also has data. */
    bool reads = events & POLLIN;
    uint64_t object = reads ? endpoint->in : events == POLLOUT ? endpoint->out : 0;
    if (!object || list->count == PK_MOST_READY) {
        list->count = 0;
        return false;
    }
    list->items[list->count++] = reads ? with_contents(fd, endpoint) : with_room(fd, endpoint);
    return true;
}

void pk_ready_after_poll(const struct pk_system_call *call, struct pk_ready_list *out)
{
    const struct pollfd *polled = (const struct pollfd *)call->arguments[0];
    for (size_t i = 0; i < (unsigned)call->arguments[1]; i++) {
        if (polled[i].revents && !add(out, polled[i].fd, (unsigned short)polled[i].revents))
            return;
    }
}

void pk_ready_after_select(const struct pk_system_call *call, struct pk_ready_list *out)
{
    static const unsigned events[] = {POLLIN, POLLOUT, POLLPRI};
    /* The kernel reads no further than the descriptors go, whatever the first argument says. */
    long left = call->result;
    for (int fd = 0; left && fd < (int)call->arguments[0]; fd++) {
        for (size_t set = 0; set < 3; set++) {
            const uint8_t *bits = (const uint8_t *)call->arguments[1 + set];
            if (!bits || !(bits[fd / 8] >> fd % 8 & 1))
                continue;
            if (!add(out, fd, events[set]))
                return;
            left--;
        }
    }
}

void pk_ready_after_epoll(const struct pk_system_call *call, struct pk_ready_list *out)
{
    const struct epoll_event *events = (const struct epoll_event *)call->arguments[1];
    for (long i = 0; i < call->result; i++) {
        bool is_edge;
        int fd = pk_endpoint_watched((int)call->arguments[0], events[i].data.u64, &is_edge);
        if (!add(out, fd, events[i].events))
            return;
        out->items[out->count - 1].is_edge = is_edge;
    }
}
