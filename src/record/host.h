/* A named session as its recorder's process holds it. */
#pragma once

#include "record/live_feed.h"
#include "record/recorder.h"
#include "record/sockets.h"
#include "record/storage.h"

enum {
    MOST_CALLERS = 128
};

struct host {
    struct chunk_sink sink;
    struct session_status status; /* complete only after host_update_status */
    struct recorder *recorder;
    struct listener listener;
    struct preamble preamble;
    bool has_store;
    struct storage store;
    struct live_feed live_feed;

    int callers[MOST_CALLERS]; /* connections whose request has not come */
    size_t caller_count;
    int tether;  /* the session ends when its other end is closed; or -1 */
    int stopper; /* the connection that asked for the end, or -1 */
};

/* The whole life of `pikes --recorder`: it forks, and returns in both processes with a status. */
int host_main(void);

void host_update_status(struct host *host);
void host_send_status(struct host *host, int fd);
/* Answers the requests that have come. An error ends the session. */
pk_error *host_serve(struct host *host);
/* Has news on the socket raise SIGIO. */
void host_watch(int fd);
