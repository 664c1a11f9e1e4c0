/* Every table's rows of one trace, in memory, so that a new question need not read the file. */
#pragma once

#include "query/table/scan.h"
#include "base/pair_map.h"
#include "viewer/store/block.h"
#include "viewer/store/cpu_sums.h"
#include "viewer/server/viewer.h"

/*
 * A block's columns are the row's cells, but for the four that say whose row it is. In their place
 * are the index of an `owner`, the type of the row's event or NULL, and two that are always 0.
 */
enum {
    COLUMN_OWNER = ROW_PID,
    COLUMN_TYPE = ROW_TID,
    RECENT_OWNERS = 256
};

/* A thread under one pair of names. */
struct owner {
    int64_t pid;
    int64_t tid;
    const char *process;
    const char *thread;
};

struct stored_table {
    struct row_sink sink;
    struct store *store;
    const struct table *table;
    void *state;
    ARRAY(struct block *) blocks;
    uint64_t row_count;
    int64_t (*staged)[BLOCK_ROWS]; /* while loading: the rows that are not yet in a block */
};

struct store {
    struct reader *reader; /* at its end; rows point into it */
    int64_t start;
    int64_t end;
    struct stored_table tables[SCAN_MAX_TABLES];
    size_t table_count;
    ARRAY(struct owner) owners;
    ARRAY(const struct event_type *) types; /* by index; NULL for those that no event had */
    struct block_sums *cpu_sums;            /* by block of the table cpu */

    ARRAY(uint32_t) wanted; /* by type index: a bit for each table */
    struct map owner_numbers;
    struct recent_owner {
        struct owner owner;
        size_t number; /* its index + 1 */
    } recent_owners[RECENT_OWNERS];
    struct text_pool texts;
    struct thread_names recent_names[RECENT_NAMES];
    struct arena arena;
};

/* Reads it to the end. The reader is the store's, also on failure. */
pk_error *store_create(struct viewer *viewer, struct reader *reader, struct store **out);
/* It takes NULL. */
void store_destroy(struct store *store);

bool store_has_provider(const struct store *store, const char *name);
/* NULL if there is no table of that name. */
const struct stored_table *store_table(const struct store *store, const char *name);
/* The cell of one of a table's own columns. */
unsigned stored_cell(const struct stored_table *stored, const char *column);

/* Of a value in COLUMN_TYPE. */
static inline const struct event_type *stored_type(int64_t value)
{
    return (const struct event_type *)(const void *)(union cell){value}.text;
}
