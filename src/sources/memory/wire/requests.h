/* The shared memory in which a program asks the recorder to measure it, and waits for that. */
#pragma once

#include "wire/requests.h"

#define PK_MEMORY_VARIABLE "PIKES_MEMORY"

struct pk_measure_request {
    uint32_t pid;     /* in the program's own namespace */
    uint32_t is_last; /* the process is ending; otherwise, only a new peak is wanted */
};

struct pk_measure_requests {
    uint64_t key;
    struct pk_requests queue;
    struct pk_measure_request asked[PK_REQUESTS];
};
