/* The recorder's side of wire/refs_desk.h. A thread answers, so a program never waits for a pass.
 */
#pragma once

#include "record/environment.h"
#include "sources/refs/probe/site.h"

#include <pthread.h>

/* Start it zeroed, but with -1 for `fd`. */
struct refs_desk {
    int fd;
    struct watch_site *site; /* or NULL */
    pthread_t thread;
    bool is_serving;
    /* The thread's, until refs_desk_close. */
    struct buffer notes; /* each ends in a NUL */
    pk_error *error;
};

pk_error *refs_desk_open(struct refs_desk *desk, struct environment *environment);
/* Call it after the fork. */
pk_error *refs_desk_serve(struct refs_desk *desk);
/* It may be called again. */
void refs_desk_close(struct refs_desk *desk);
void refs_desk_deinit(struct refs_desk *desk);
