/* The recorder's side of the segment in which exiting processes wait for their scans. */
#pragma once

#include "record/environment.h"
#include "record/session.h"
#include "sources/heap/wire/heap_desk.h"

/* Tells the command where it is. *out is NULL after an error. */
pk_error *desk_create(const struct session *session, struct environment *environment,
                      struct pk_heap_desk **out);
/* Whoever waits goes on, and nobody waits again. Takes NULL. */
void desk_destroy(struct pk_heap_desk **address);
void desk_serve(struct pk_heap_desk *desk, uint32_t ticket, bool is_sent_back);
