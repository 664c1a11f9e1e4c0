/* The registers of a thread that ptrace has stopped at a system call. */
#pragma once

#include "unwind/machine.h"

struct stop {
    struct pk_registers registers;
    long number;
    uint64_t arguments[6];
    int64_t result;
};

/* False if the thread is gone, or with errno 0 for a 32-bit program. */
bool stop_read(uint32_t tid, struct stop *out);
