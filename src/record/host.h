/* A named session as its recorder's process holds it. */
#pragma once

#include "record/join/joining.h"
#include "record/live_feed.h"
#include "record/recorder.h"
#include "record/sockets.h"
#include "record/storage.h"

enum {
    MOST_CALLERS = 128
};

/* What the tool adds to a session that was started with sources, or with --stop-when. */
struct host_sources {
    /* Before the recorder is made. It may add rules, which then last. */
    pk_error *(*prepare)(struct host_sources *sources, struct recorder_options *options);
    pk_error *(*start)(struct host_sources *sources, struct recorder *recorder);
    const struct joining *joining; /* after `start`; or NULL */
};

struct host {
    struct host_sources *sources; /* or NULL */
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

/*
 * The whole life of `pikes --recorder`: it forks, and returns in both processes with a status.
 * `sources` may be NULL.
 */
int host_main(struct host_sources *sources);

void host_update_status(struct host *host);
void host_send_status(struct host *host, int fd);
/* Answers the requests that have come. An error ends the session. */
pk_error *host_serve(struct host *host);
/* Has news on the socket raise SIGIO. */
void host_watch(int fd);
