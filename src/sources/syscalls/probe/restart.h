/*
 * Keeps tracing from interrupting a program's system calls. A signal that a program ignores still
 * wakes it while it is traced. Calls such as epoll_wait then fail with EINTR, which they would not
 * do alone. This has the kernel start them again.
 */
#pragma once

#include "sources/syscalls/probe/stop.h"

/* A zeroed one is ready to use. */
struct restart {
    bool is_due;       /* unless a handler runs first */
    bool is_shortened; /* the register of the timeout, which is to get `timeout` back */
    uint64_t timeout;
    uint64_t sp; /* of the last call */
    int64_t start;
};

void restart_stopped_for_signal(struct restart *restart, uint32_t tid, int signal);
void restart_stopped_in_call(struct restart *restart, uint32_t tid, bool is_start,
                             const struct stop *stop, int64_t now);
