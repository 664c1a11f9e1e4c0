/*
 * How `pikes leaks -p` has a running process scanned: through a socket of its recorder's in the
 * runtime directory. The recorder is found among the process's ancestors, since it adopts orphans.
 */
#pragma once

#include "trace/live/link.h"

struct request_socket {
    int fd; /* -1 if there is none */
    int directory;
};

/* Without a runtime directory there is no socket, and the recording goes on. */
void request_socket_init(struct request_socket *requests);
void request_socket_deinit(struct request_socket *requests);

/* A connection that awaits its answer, or -1. It does not wait for one. */
int request_accept(const struct request_socket *requests, uint32_t *pid);
/* The trace is `file`, and the process's result is at `time` in it. */
void request_answer(int connection, int file, int64_t time);

/* The asking side. *file may be open only for writing, and stays as it is if no recorder has
 * started the process. */
pk_error *request_scan(uint32_t pid, int *file, int64_t *time);
