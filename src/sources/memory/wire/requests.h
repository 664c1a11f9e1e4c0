/* The shared memory in which a program asks the recorder to measure it, and waits for that. */
#pragma once

#include <stdint.h>

#define PK_MEMORY_VARIABLE "PIKES_MEMORY"

enum {
    PK_MEASURE_SLOTS = 64,
    /* A request is the pid in the program's own namespace, and these. */
    PK_MEASURE_PID_MASK = (1 << 24) - 1,
    PK_MEASURE_LAST = 1 << 24, /* the process is ending; otherwise, only a new peak is wanted */
};

struct pk_measure_requests {
    uint64_t key;
    uint32_t doorbell; /* a futex that counts requests */
    /* Nobody should wait. A program that waited in vain sets it, and a live recorder clears it. */
    uint32_t is_closed;
    uint32_t slots[PK_MEASURE_SLOTS]; /* futexes: a request, and 0 once it is served */
};
