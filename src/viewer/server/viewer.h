/* What the routes share: the traces, and what each part of the viewer keeps between requests. */
#pragma once

#include "base/watch.h"
#include "query/store/timeline.h"
#include "query/table/result.h"
#include "trace/reader.h"
#include "viewer/server/page_files.h"

#include <pthread.h>
#include <stdatomic.h>

struct presets;

/* Names a part's own state, which starts zeroed. Its address is the key. */
struct viewer_part {
    size_t size;
    void (*deinit)(void *state); /* or NULL */
};

enum {
    VIEWER_MAX_PARTS = 16,
    PROGRESS_WHOLE = 1000
};

/* The routes of one queue run one at a time. */
enum route_queue {
    QUEUE_MAIN,
    QUEUE_GRAPH, /* a graph takes two passes, which must not hold up the table */
    QUEUE_TIMELINE,
    QUEUE_NONE /* it runs at once */
};

struct viewer {
    /* The caller sets these after viewer_init. They must outlive the viewer. */
    const char *page;                 /* the file that the address opens */
    const char *title;                /* of the traces */
    struct reader_options sources[2]; /* by side; without paths if there is no such trace */
    const char *where;                /* what every table and list of events keeps, or NULL */
    const struct presets *presets;
    const char *const *source_folders; /* real paths */
    size_t source_folder_count;
    const char *const *manifests; /* paths, for live events */
    size_t manifest_count;
    bool prefers_manifests; /* to the schemas that running programs were built with */

    struct store stores[2]; /* by side, once loaded */
    struct store_timeline timeline;
    struct watch watch;  /* for its readers: it notes their progress, and fails them at a stop */
    atomic_int progress; /* of the pass over a trace that is under way, up to PROGRESS_WHOLE */
    atomic_bool is_stopping;

    pthread_mutex_t queues[QUEUE_NONE]; /* on Linux, zeroed is unlocked */
    pthread_mutex_t lock;               /* for what follows */
    pthread_cond_t loaded;
    bool is_loaded;
    pk_error *load_error;
    struct {
        const struct viewer_part *part;
        void *state;
    } parts[VIEWER_MAX_PARTS];
};

void viewer_init(struct viewer *viewer);
void viewer_deinit(struct viewer *viewer);

/* Makes it on first use. Safe in any thread. NULL if memory ran out. */
void *viewer_part(struct viewer *viewer, const struct viewer_part *part);

static inline bool viewer_has_trace(const struct viewer *viewer, enum side side)
{
    return viewer->sources[side].path_count > 0;
}

/*
 * Reads the traces into the stores, while requests are being answered. It takes the readers, by
 * side, which may be NULL. The error stays the viewer's.
 */
const pk_error *viewer_load(struct viewer *viewer, struct reader *readers[2]);
pk_error *viewer_wait_for_trace(struct viewer *viewer);

/* A new reader for another pass over a trace. It repeats no warnings, and refuses another
 * recording. */
pk_error *viewer_open_reader(struct viewer *viewer, enum side side, struct reader **out);
/* Has long work end with an error. Safe in a signal handler. */
void viewer_stop(struct viewer *viewer);
/* The start of the loaded trace. Routes give and take times as nanoseconds from it. */
int64_t viewer_origin(const struct viewer *viewer);
