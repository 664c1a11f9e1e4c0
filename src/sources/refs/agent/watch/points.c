/* The kernel passes each change of a watchpoint on to the copies that threads have inherited. */
#include "sources/refs/agent/watch/points.h"

#include "sources/refs/wire/watchpoint.h"
#include "wire/atomic.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>

enum {
    MOST_POINTS = 4,
    HIGH_DESCRIPTOR = 710 /* out of the way of those that a program expects to get */
};

static struct point {
    int fd;
    uint64_t id;
    uintptr_t address; /* 0 while it is free; whoever swaps that out owns the point */
} points[MOST_POINTS];

static unsigned count;
static pid_t owner;

/* A program may have closed the descriptor, and even have a file of its own there now. */
static bool is_open(const struct point *point)
{
    uint64_t id;
    return ioctl(point->fd, PERF_EVENT_IOC_ID, &id) == 0 && id == point->id;
}

unsigned pk_points_open(void)
{
    pk_points_close();
    owner = getpid();
    for (int fd; count < MOST_POINTS && (fd = pk_watchpoint_open()) >= 0; count++) {
        int high = fcntl(fd, F_DUPFD_CLOEXEC, HIGH_DESCRIPTOR);
        if (high >= 0)
            close(fd);
        points[count] = (struct point){high >= 0 ? high : fd};
        ioctl(points[count].fd, PERF_EVENT_IOC_ID, &points[count].id);
    }
    return count;
}

static bool change(const struct point *point, uintptr_t address, uint64_t tag)
{
    int saved_errno = errno;
    union pk_watchpoint_settings settings = pk_watchpoint_settings(address, tag);
    bool is_changed = getpid() == owner && is_open(point) &&
                      ioctl(point->fd, PERF_EVENT_IOC_MODIFY_ATTRIBUTES, &settings) == 0;
    errno = saved_errno;
    return is_changed;
}

void pk_points_close(void)
{
    while (count) {
        if (is_open(&points[--count]))
            close(points[count].fd);
    }
}

bool pk_points_arm(uintptr_t address, uint64_t tag)
{
    for (struct point *point = points; point < points + count; point++) {
        if (!SWAP_IF(&point->address, 0, address))
            continue;
        if (change(point, address, tag))
            return true;
        STORE(&point->address, 0);
    }
    return false;
}

void pk_points_disarm(uintptr_t address)
{
    for (struct point *point = points; point < points + count; point++) {
        if (LOAD(&point->address) == address) {
            change(point, address, 0);
            STORE(&point->address, 0);
        }
    }
}
