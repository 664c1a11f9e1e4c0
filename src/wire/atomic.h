/* Short names for atomics on plain integers and pointers, and futexes that work across processes.
 */
#pragma once

#include "wire/syscall.h"

#include <limits.h>
#include <linux/futex.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>
#include <unistd.h>

#define LOAD_RELAXED(place) __atomic_load_n(place, __ATOMIC_RELAXED)
#define LOAD_ACQUIRE(place) __atomic_load_n(place, __ATOMIC_ACQUIRE)
#define STORE_RELAXED(place, value) __atomic_store_n(place, value, __ATOMIC_RELAXED)
#define STORE_RELEASE(place, value) __atomic_store_n(place, value, __ATOMIC_RELEASE)

/* These are sequentially consistent. */
#define LOAD(place) __atomic_load_n(place, __ATOMIC_SEQ_CST)
#define STORE(place, value) __atomic_store_n(place, value, __ATOMIC_SEQ_CST)
#define EXCHANGE(place, value) __atomic_exchange_n(place, value, __ATOMIC_SEQ_CST)
#define ADD(place, value) __atomic_add_fetch(place, value, __ATOMIC_SEQ_CST)
#define SET_BITS(place, bits) __atomic_fetch_or(place, bits, __ATOMIC_SEQ_CST)
#define CLEAR_BITS(place, bits) __atomic_fetch_and(place, ~(bits), __ATOMIC_SEQ_CST)
#define SWAP_IF(place, expected, value) __sync_bool_compare_and_swap(place, expected, value)

#define BIT(index) (UINT64_C(1) << (index))

/* Removes the lowest set bit and returns its index. */
static inline unsigned pk_take_bit(uint64_t *bits)
{
    unsigned index = (unsigned)__builtin_ctzll(*bits);
    *bits &= *bits - 1;
    return index;
}

/* Sleeps while *word is `seen`, for at most that long. It may also return early. */
static inline void pk_futex_wait(uint32_t *word, uint32_t seen, int64_t nanoseconds)
{
    struct timespec timeout = {nanoseconds / 1000000000, nanoseconds % 1000000000};
    PK_SYSCALL(SYS_futex, word, FUTEX_WAIT, seen, &timeout, NULL, 0);
}

static inline void pk_futex_wake_one(uint32_t *word)
{
    PK_SYSCALL(SYS_futex, word, FUTEX_WAKE, 1, NULL, NULL, 0);
}

/* Changes the word and wakes all who wait on it. Returns the new value. */
static inline uint32_t pk_futex_ring(uint32_t *word)
{
    uint32_t value = ADD(word, 1);
    PK_SYSCALL(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
    return value;
}
