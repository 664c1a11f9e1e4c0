/* The clock that writers stamp events with. Its unit, the tick, is at most a nanosecond. */
#pragma once

#if defined(__x86_64__)
#include "wire/counter_x86_64.h"
#elif defined(__aarch64__)
#include "wire/counter_aarch64.h"
#else
#error "pikes runs on x86-64 and AArch64"
#endif

#include <time.h>

enum pk_clock {
    PK_CLOCK_MONOTONIC,
    PK_CLOCK_COUNTER
};

static inline uint64_t pk_clock_read(enum pk_clock clock)
{
    if (clock == PK_CLOCK_COUNTER)
        return pk_counter_read();
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* CLOCK_MONOTONIC as of the kernel's last tick. It works where the cycle counter is forbidden. */
static inline uint64_t pk_clock_read_coarse(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}
