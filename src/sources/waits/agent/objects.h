/* Finds the objects of wire/calls.h. The kernel is asked about a descriptor at its first use. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>

#pragma GCC visibility push(hidden)

enum pk_object_kind {
    PK_OBJECT_FUTEX,
    PK_OBJECT_THREAD,
    PK_OBJECT_PROCESS,
    PK_OBJECT_SIGNAL,
    PK_OBJECT_EVENTFD,
    PK_OBJECT_INODE,
    PK_OBJECT_CONNECTION,
    PK_OBJECT_ADDRESS,
};

uint64_t pk_object(enum pk_object_kind kind, uint64_t first, uint64_t second);

/* A signal that is sent to one thread, or with a `tid` of 0 to its whole process. */
uint64_t pk_signal_object(uint32_t pid, uint32_t tid, uint32_t signal);

enum pk_endpoint_kind {
    PK_ENDPOINT_OTHER,
    PK_ENDPOINT_PIPE,
    PK_ENDPOINT_EVENTFD,
    PK_ENDPOINT_SIGNALFD,
};

struct pk_endpoint {
    uint64_t in; /* the objects that it reads and writes */
    uint64_t out;
    uint16_t closings;
    uint16_t pollers; /* of an epoll descriptor: the threads that are in it */
    uint8_t kind;
    bool is_known;
    bool needs_address; /* each datagram names its receiver */
};

/* NULL if there is no room. It may not be known yet. */
struct pk_endpoint *pk_endpoint_entry(int fd);
/* Never NULL. */
const struct pk_endpoint *pk_endpoint_of(int fd);
void pk_endpoint_set(int fd, enum pk_endpoint_kind kind, uint64_t in, uint64_t out);
/* The descriptors are being closed. */
void pk_endpoints_forget(unsigned first, unsigned last);
void pk_endpoints_pair(int first, int second);

void pk_endpoint_watch(int fd, int epoll_fd, uint64_t data, bool is_edge);
/* The descriptor that epoll reports with this data, or -1. */
int pk_endpoint_watched(int epoll_fd, uint64_t data, bool *is_edge);

/* What receives on this machine at the address, which must be readable; or 0. */
uint64_t pk_object_at(const struct sockaddr *address, size_t size, bool is_datagram);

#pragma GCC visibility pop
