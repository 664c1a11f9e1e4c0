/*
 * A reader's events, kept so that any of them can be fetched by number. A thread of the journal's
 * own copies them into compressed sheets in a temporary file, which can be used as they appear.
 */
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "base/spill.h"
#include "trace/reader.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    SHEET_EVENTS = 4096,
    JOURNAL_RECENT_WRITERS = 256
};

/* Consecutive events. It never changes. */
struct sheet {
    uint64_t first; /* the number of its first event */
    int64_t first_time;
    int64_t last_time;
    uint64_t offset; /* in the spill */
    uint32_t stored_size;
    uint32_t size;
    uint32_t count;
    const uint8_t *activities; /* a Bloom filter of `count` bytes, or NULL if there are none */
};

/* A sheet that was read back. A zeroed one is ready to use. */
struct open_sheet {
    const struct sheet *sheet;
    struct buffer stored;
    struct buffer content;
    uint32_t offsets[SHEET_EVENTS];
};

struct journal_state {
    size_t sheets;
    uint64_t events;
    uint64_t lost;
    int64_t last_time;
    bool has_ended;
    const char *problem; /* why it ended early, or NULL */
};

struct journal {
    /* The caller sets these before journal_start, and zeroes the rest. */
    struct reader *reader; /* the journal's own from then on */
    const char *channel;   /* keeps only its events; or NULL */
    uint64_t size_limit;   /* of the temporary file; or 0 */

    atomic_bool is_cancelled;
    bool is_running;
    pthread_t thread;

    pthread_mutex_t lock; /* for the next four */
    pthread_cond_t ended;
    struct journal_state state;
    ARRAY(const struct sheet *) sheets;
    struct spill spill;

    /* The thread's own. */
    struct sheet next;
    struct buffer staged, packed;
    ARRAY(uint64_t) activity_hashes;
    struct map writers;
    const struct journal_writer *recent_writers[JOURNAL_RECENT_WRITERS];
    uint64_t recent_names[JOURNAL_RECENT_WRITERS];
    pk_error *error;
    struct arena arena;
};

pk_error *journal_start(struct journal *journal);
/* Ends the copying, and keeps what there is. */
void journal_stop(struct journal *journal);
void journal_deinit(struct journal *journal);

/* A live reader's idle hook, for a journal: makes a sheet of what has come, however little. */
pk_error *journal_publish(void *context);

/* Waits at most so many nanoseconds for the end. */
struct journal_state journal_state(struct journal *journal, int64_t patience);
const struct sheet *journal_sheet(struct journal *journal, size_t index);
/* False means that no event of it has this activity, as its own or as the related one. */
bool sheet_may_have_activity(const struct sheet *sheet, const struct pikes_guid *activity);

pk_error *journal_open_sheet(struct journal *journal, const struct sheet *sheet,
                             struct open_sheet *out);
void open_sheet_deinit(struct open_sheet *open);
/* The event points into the open sheet. */
void open_sheet_event(const struct open_sheet *open, size_t index, struct event *out);
