/* How long a program waits for its recorder: for as long as that shows signs of life. */
#pragma once

#include "wire/atomic.h"
#include "wire/pool.h"

/* Eight of the recorder's beats. */
#define PK_PATIENCE_NS INT64_C(2000000000)

/* Of one wait. Start it zeroed. */
struct pk_patience {
    uint32_t signs;
    int64_t waited; /* since they last changed */
};

/* As pk_futex_wait. Returns the time slept, leaving out any for which the process was stopped. */
static inline int64_t pk_patient_wait(uint32_t *word, uint32_t seen, int64_t longest)
{
    uint64_t start = pk_clock_read(PK_CLOCK_MONOTONIC);
    pk_futex_wait(word, seen, longest);
    int64_t slept = (int64_t)(pk_clock_read(PK_CLOCK_MONOTONIC) - start);
    return slept < longest ? slept : longest;
}

/*
 * Call it before each sleep, with the length of the one before. True if the recorder is stopped or
 * blocked. The first to find that out tells all the other processes, which then do not wait at all
 * until the recorder moves again.
 */
static inline bool pk_recorder_is_stuck(struct pk_pool_memory *memory, struct pk_patience *patience,
                                        int64_t slept)
{
    /* Both only grow. The low bit keeps the sum from the 0 that a pool starts with. */
    uint32_t signs = (LOAD(&memory->pulse) + LOAD(&memory->released)) * 2 + 1;
    patience->waited = signs == patience->signs ? patience->waited + slept : 0;
    patience->signs = signs;
    if (patience->waited >= PK_PATIENCE_NS)
        STORE(&memory->stuck_at, signs);
    return LOAD(&memory->stuck_at) == signs;
}
