/*
 * What an observer of a sample keeps, so that the hooks can pass the other calls straight on. The
 * bytes that a place of call allocates are cut into windows, each of which has one chosen point.
 */
#pragma once

#include "base/macros.h"
#include "wire/atomic.h"

#pragma GCC visibility push(hidden)

enum {
    PK_PLACE_BITS = 8,
    PK_COUNT_BITS = 15,
};

/* Zeros are a row of windows that has not begun. */
struct pk_windows {
    uint32_t to_point;    /* bytes before the next one */
    uint32_t after_point; /* the rest of its window, with the point itself */
};

struct pk_sampled {
    uint32_t window;                     /* in bytes; a block of that size is always wanted */
    uint16_t counts[1 << PK_COUNT_BITS]; /* of the blocks whose frees are wanted, by a hash */
};

extern struct pk_sampled pk_sampled;
/* The thread's, by a hash of the place; or NULL. */
extern __thread struct pk_windows *pk_sampled_places;

#pragma GCC visibility pop

/* Near blocks have near counts, which keeps those of a busy part of the heap in the cache. */
static ALWAYS_INLINE uint16_t *pk_sampled_count_of(const void *block)
{
    uintptr_t unit = (uintptr_t)block >> 4;
    return &pk_sampled.counts[(unit ^ unit >> PK_COUNT_BITS) % COUNT_OF(pk_sampled.counts)];
}

/* The depth of the stack tells apart most of the callers of a function that wraps malloc. */
static ALWAYS_INLINE struct pk_windows *pk_sampled_windows_of(uintptr_t pc, uintptr_t sp)
{
    return &pk_sampled_places[(pc ^ sp << 20) * 0x9e3779b97f4a7c15 >> (64 - PK_PLACE_BITS)];
}

/* True if the block holds no point, and then its bytes have been counted. */
static ALWAYS_INLINE bool pk_sampled_skips(size_t size, uintptr_t pc, uintptr_t sp)
{
    if (UNLIKELY(!pk_sampled_places || size >= pk_sampled.window))
        return false;
    struct pk_windows *windows = pk_sampled_windows_of(pc, sp);
    uint32_t to_point = LOAD_RELAXED(&windows->to_point);
    if (UNLIKELY(size > to_point))
        return false;
    STORE_RELAXED(&windows->to_point, to_point - (uint32_t)size);
    return true;
}
