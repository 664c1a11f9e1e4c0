/* The recorder's side of the segment in which exiting processes wait for their scans. */
#pragma once

#include "record/environment.h"
#include "record/session.h"
#include "sources/heap/wire/scan_queue.h"

/* Tells the command where it is. *out is NULL after an error. */
pk_error *scan_queue_create(const struct session *session, struct environment *environment,
                            struct pk_scan_queue **out);
/* Whoever waits goes on, and nobody waits again. Takes NULL. */
void scan_queue_destroy(struct pk_scan_queue **address);
void scan_queue_serve(struct pk_scan_queue *queue, uint32_t ticket, bool is_sent_back);
