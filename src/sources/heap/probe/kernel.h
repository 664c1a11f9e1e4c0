/* The words that a process has handed to the kernel, to get them back later. */
#pragma once

#include "sources/heap/probe/memory.h"

/*
 * Visits the data of its epoll entries and its timers, and what waits for it in pipes and Unix
 * sockets. `tid` is any live thread. Returns how many of its io_uring requests cannot be seen.
 */
uint64_t kernel_visit_held(pid_t pid, pid_t tid, memory_visitor *visit, void *context);

/* Whether the words could be a request to io_submit, whose address only the kernel then needs. */
bool kernel_is_aio_request(struct remote_memory *memory, uint64_t address);
enum {
    AIO_REQUEST_SIZE = 64
};
