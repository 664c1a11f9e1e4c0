/* Every table's rows of one trace, by column in a temporary file, for queries to come. */
#pragma once

#include "query/store/block.h"
#include "query/table/scan.h"

/*
 * A block's columns are the row's cells, but for the four that say whose row it is. In their place
 * are the index of a named_thread, the type of the row's event or NULL, and two that are always 0.
 */
enum {
    COLUMN_THREAD = ROW_PID,
    COLUMN_TYPE = ROW_TID,
    RECENT_THREADS = 256
};

/* A thread under one pair of names. */
struct named_thread {
    int64_t pid;
    int64_t tid;
    const char *process;
    const char *thread;
};

struct stored_table {
    struct store *store;
    const struct table *table;
    const void *state;
    ARRAY(struct block *) blocks;
    uint64_t row_count;
    int64_t (*staged)[BLOCK_ROWS]; /* while loading: the rows that are not yet in a block */
};

struct store {
    struct reader *reader; /* at its end; rows point into it */
    struct scan scan;      /* ended; it has the tables' states, the texts and the types of event */
    int64_t start;
    int64_t end;
    int64_t length;
    struct stored_table tables[SCAN_MAX_TABLES];
    size_t table_count;
    ARRAY(struct named_thread) threads;

    struct map thread_numbers;
    struct recent_thread {
        struct named_thread named;
        size_t number; /* its index + 1 */
    } recent_threads[RECENT_THREADS];
    struct spill spill;
    struct arena arena;
};

/* Reads to the end. Start it zeroed, and call store_unload regardless, which ends the reader. */
pk_error *store_load(struct store *store, struct reader *reader);
void store_unload(struct store *store);

bool store_has_provider(const struct store *store, const char *name);
const struct stored_table *store_table(const struct store *store, const struct table *table);

/*
 * Sends its rows to a pipeline that has begun, as a scan would, and finishes it. `kept_threads` is
 * by index. A row's event has nothing but its type and stack, so the pipeline must need no
 * `content`.
 */
pk_error *store_supply(const struct store *store, struct pipeline *pipeline,
                       const bool *kept_threads);

/* Of a value in COLUMN_TYPE. */
static inline const struct event_type *stored_type(int64_t value)
{
    return (const struct event_type *)(const void *)(union cell){value}.text;
}
