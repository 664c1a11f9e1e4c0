/* Reads what the kernel has just written, so the addresses are sound. */
#include "sources/waits/agent/polls.h"

#include "sources/waits/agent/objects.h"
#include "wire/syscall.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>

/* A seccomp filter may allow ioctl for only some requests. */
static uint32_t bytes_left(int fd, uint64_t object)
{
    int count = 0;
    return object & PK_OBJECT_HAS_BYTES && !pk_is_sandboxed() &&
                   PK_SYSCALL(SYS_ioctl, fd, FIONREAD, &count) == 0
               ? (uint32_t)count
               : PK_UNCOUNTED;
}

void pk_ready_after_read(const struct pk_system_call *call, struct pk_ready_list *out)
{
    struct pollfd polled = {.fd = (int)call->arguments[0], .events = POLLIN};
    uint64_t object = pk_endpoint_of(polled.fd)->in;
    bool is_empty = object & PK_OBJECT_IS_MANY &&
                    PK_SYSCALL(SYS_ppoll, &polled, 1, &(struct timespec){0}, NULL) == 0;
    out->items[out->count++] =
        (struct pk_ready_object){.object = object,
                                 .left = is_empty ? 0 : bytes_left(polled.fd, object),
                                 .role = PK_ROLE_READ};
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
    list->items[list->count++] =
        (struct pk_ready_object){.object = object,
                                 .left = reads ? bytes_left(fd, object) : PK_UNCOUNTED,
                                 .role = reads ? PK_ROLE_READ : PK_ROLE_WRITE};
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
        int fd = pk_endpoint_watched((int)call->arguments[0], events[i].data.u64);
        if (!add(out, fd, events[i].events))
            return;
    }
}
