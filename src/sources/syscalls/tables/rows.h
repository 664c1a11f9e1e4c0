/* What the rows of the tables syscalls and io have in common. */
#pragma once

#include "query/table/table.h"
#include "sources/syscalls/tables/call.h"

/* The common cells of something that ended at the event's time. `child` is 0 or the real caller. */
pk_error *row_from_ended(struct row_sink *sink, const struct event *event, uint64_t duration_ns,
                         uint32_t child, union cell *row);

/* The cell is NULL for an empty path. */
pk_error *row_set_path(struct row_sink *sink, struct bytes path, union cell *cell);
/* For a socket, its path without the port; otherwise NULL. */
pk_error *row_set_peer(struct row_sink *sink, struct bytes path, union cell *cell);

#define PATH_HELP "the file, or a socket's peer"
#define PEER_HELP "for a socket, the peer without its port"
