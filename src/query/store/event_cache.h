/*
 * A reader's events, kept so that any of them can be fetched by number. A thread of the cache's
 * own copies them into compressed batches in a temporary file, which can be used as they appear.
 */
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "base/spill.h"
#include "trace/reader.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    BATCH_EVENTS = 4096,
    RECENT_WRITERS = 256
};

/* Consecutive events. It never changes. */
struct event_batch {
    uint64_t first; /* the number of its first event */
    int64_t first_time;
    int64_t last_time;
    uint64_t offset; /* in the spill */
    uint32_t stored_size;
    uint32_t size;
    uint32_t count;
    const uint8_t *activities; /* a Bloom filter of `count` bytes, or NULL if there are none */
};

/* A batch that was read back. A zeroed one is ready to use. */
struct open_batch {
    const struct event_batch *batch;
    struct buffer stored;
    struct buffer content;
    uint32_t offsets[BATCH_EVENTS];
};

struct event_cache_state {
    size_t batches;
    uint64_t events;
    uint64_t lost;
    int64_t last_time;
    bool has_ended;
    const char *problem; /* why it ended early, or NULL */
};

struct event_cache {
    /* The caller sets these before event_cache_start, and zeroes the rest. */
    struct reader *reader; /* the cache's own from then on */
    const char *channel;   /* keeps only its events; or NULL */
    uint64_t size_limit;   /* of the temporary file; or 0 */

    atomic_bool is_cancelled;
    bool is_running;
    pthread_t thread;

    pthread_mutex_t lock; /* for the next four */
    pthread_cond_t ended;
    struct event_cache_state state;
    ARRAY(const struct event_batch *) batches;
    struct spill spill;

    /* The thread's own. */
    struct event_batch next;
    struct buffer staged, packed;
    ARRAY(uint64_t) activity_hashes;
    struct map writers;
    const struct cached_thread *recent_writers[RECENT_WRITERS];
    uint64_t recent_names[RECENT_WRITERS];
    pk_error *error;
    struct arena arena;
};

pk_error *event_cache_start(struct event_cache *cache);
/* Ends the copying, and keeps what there is. */
void event_cache_stop(struct event_cache *cache);
void event_cache_deinit(struct event_cache *cache);

/* A live reader's idle hook, for a cache: makes a batch of what has come, however little. */
pk_error *event_cache_publish(void *context);

/* Waits at most so many nanoseconds for the end. */
struct event_cache_state event_cache_state(struct event_cache *cache, int64_t patience);
const struct event_batch *event_cache_batch(struct event_cache *cache, size_t index);
/* False means that no event of it has this activity, as its own or as the related one. */
bool batch_may_have_activity(const struct event_batch *batch, const struct pikes_guid *activity);

pk_error *event_cache_open_batch(struct event_cache *cache, const struct event_batch *batch,
                                 struct open_batch *out);
void open_batch_deinit(struct open_batch *open);
/* The event points into the open batch. */
void open_batch_event(const struct open_batch *open, size_t index, struct event *out);
