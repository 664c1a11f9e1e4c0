/* The recorder's side of wire/socket.h. A thread answers, so a program never waits for a pass.
 */
#pragma once

#include "record/environment.h"
#include "sources/refs/probe/site.h"

#include <pthread.h>

/* Start it zeroed, but with -1 for `fd`. */
struct refs_socket {
    int fd;
    struct watch_site *site; /* or NULL */
    pthread_t thread;
    bool is_serving;
    /* The thread's, until refs_socket_close. */
    struct buffer notes; /* each ends in a NUL */
    pk_error *error;
};

pk_error *refs_socket_open(struct refs_socket *server, struct environment *environment);
/* Call it after the fork. */
pk_error *refs_socket_serve(struct refs_socket *server);
/* It may be called again. */
void refs_socket_close(struct refs_socket *server);
void refs_socket_deinit(struct refs_socket *server);
