/* Makes the rows of the table waits. A wait's row is held until its wake-up may have been read. */
#pragma once

#include "base/heap.h"
#include "base/pair_map.h"
#include "query/table/table.h"
#include "sources/cpu/tables/kind_cache.h"
#include "sources/waits/tables/chains.h"
#include "sources/waits/tables/places.h"

enum {
    WAIT_REASON = ROW_OWN,
    WAIT_IDLE,
    WAIT_CALL,
    WAIT_CALLER,
    WAIT_LOCK,
    WAIT_IS_SLEEP,
    WAIT_WAKER,
    WAIT_WAKER_PID,
    WAIT_WAKER_TID,
    WAIT_WAKER_STACK,
    WAIT_WAKER_FUNCTION,
    WAIT_READY,
    WAIT_CHAIN,
    WAIT_CELLS
};

/* A zeroed one is ready to use. */
struct wait_rows {
    struct cpu_kind_cache kinds;
    wait_places places;
    struct chains chains;
    struct pair_map threads; /* by tid */
    min_heap held;           /* by when they end */
    uint64_t held_ever;
    struct held_row *spare;
    struct arena arena;
};

void wait_rows_deinit(struct wait_rows *rows);
pk_error *wait_rows_add(struct wait_rows *rows, const struct event *event, struct row_sink *sink);
pk_error *wait_rows_finish(struct wait_rows *rows, struct row_sink *sink);
