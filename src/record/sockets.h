/* The sockets of all named sessions: taking a name, giving it up, and visiting each. */
#pragma once

#include "trace/live/link.h"

struct listener {
    int fd;
    int directory;
    char file[LINK_FILE_SIZE];
    ino_t inode;
};

/*
 * Listens on `file` in the runtime directory. Of several that race for it, one wins; the others get
 * EEXIST, in an error that names `session`. Deinit it regardless.
 */
pk_error *listener_init(struct listener *listener, const char *file, const char *session);
/* Frees the name. It may be called again. */
void listener_deinit(struct listener *listener);
/* False once the socket or its directory has been deleted. */
bool listener_is_reachable(const struct listener *listener);

/* Connects to each running session in turn, and removes the sockets of those that were killed. */
pk_error *sockets_visit(pk_error *(*visit)(void *context, int fd), void *context);
