/* A row, compiled into one word that follows only the stack pointer and the frame pointer. */
#pragma once

#include "unwind/row.h"

#include <stdalign.h>

enum pk_step_kind {
    PK_STEP_UNKNOWN = 1, /* no table covers the address */
    PK_STEP_OUTERMOST,
    PK_STEP_FROM_SP,
    PK_STEP_FROM_FP,
    PK_STEP_REALIGNED, /* the CFA is stored at fp + cfa_offset, and the caller's fp at fp */
    PK_STEP_THUNK,     /* of unwind/thunks.h, whose index is cfa_offset */
    PK_STEP_BY_ROW,    /* none of these fits */
};

struct pk_step {
    uint32_t kind : 4;
    int32_t cfa_offset : 28;
    int16_t return_offset; /* from the CFA; 0: it is in the link register */
    int16_t fp_offset;     /* from the CFA; 0: unchanged */
};

enum {
    PK_STEP_SET_BITS = 13,
    /* A new cache uses fewer, since each page that it touches costs a short process two faults. */
    PK_STEP_FIRST_SET_BITS = 7,
    PK_STEP_WAYS = 4,
};

/* Zeros are an empty cache. Threads and signal handlers may share one. */
struct pk_step_cache {
    struct {
        alignas(16) uint64_t proof; /* the key ^ the step, so that a torn entry matches nothing */
        uint64_t step;
    } sets[1 << PK_STEP_SET_BITS][PK_STEP_WAYS];
    uint32_t first_misses;
};

/* `file` tells these tables from all others in the cache, which may be NULL. */
struct pk_step pk_step_find(struct pk_step_cache *cache, uint32_t file,
                            const struct pk_tables *tables, uint64_t address);
