/*
 * How scans are asked for. A process that exits waits in a shared segment. `pikes leaks -p` uses a
 * socket of the recorder's, which it finds among the process's ancestors, since that adopts
 * orphans.
 */
#pragma once

#include "record/environment.h"
#include "record/session.h"
#include "record/sockets.h"
#include "sources/heap/wire/scan_queue.h"

/* Tells the command where it is. *out is NULL after an error. */
pk_error *scan_queue_create(const struct session *session, struct environment *environment,
                            struct pk_scan_queue **out);
/* Whoever waits goes on, and nobody waits again. Takes NULL. */
void scan_queue_destroy(struct pk_scan_queue **address);
void scan_queue_serve(struct pk_scan_queue *queue, uint32_t ticket, bool is_sent_back);

/* Without a runtime directory there is no socket, and the recording goes on. */
void request_socket_init(struct listener *listener);

/* A connection that awaits its answer, or -1. It does not wait for one. */
int request_accept(const struct listener *listener, uint32_t *pid);
/* The trace is `file`, and the process's result is at `time` in it. */
void request_answer(int connection, int file, int64_t time);

/* The asking side. *file may be open only for writing, and stays as it is if no recorder has
 * started the process. */
pk_error *request_scan(uint32_t pid, int *file, int64_t *time);
