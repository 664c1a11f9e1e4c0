/* The memory that the agent of --syscalls shares with the recorder. */
#pragma once

#include "wire/sandbox.h"

/* "ID:KEY", the segment and its key in hexadecimal */
#define PK_SYSCALLS_VARIABLE "PIKES_SYSCALLS"

enum {
    PK_TRACE_REQUESTS = 64,
    PK_PLAIN_MODULES = 4096,
};

enum {
    PK_REQUESTS_STUCK = 1, /* a program sets this, and the recorder clears it */
    PK_REQUESTS_ENDED,
};

enum pk_request_state {
    PK_REQUEST_FREE,
    PK_REQUEST_WRITING,
    PK_REQUEST_ASKED,
    PK_REQUEST_TAKEN,
    PK_REQUEST_GRANTED,
    PK_REQUEST_REFUSED,
};

/* A thread asks the recorder to follow it with ptrace, where the agent cannot see its calls. */
struct pk_trace_request {
    uint32_t state; /* a futex */
    uint32_t tid;
    uint64_t pid_namespace; /* its inode, or 0 if that is not known */
    bool is_for_exec;       /* only until the next program's agent starts */
};

struct pk_syscalls_shared {
    uint64_t key;
    struct pk_call_set chosen;
    uint32_t doorbell;  /* a futex that counts requests */
    uint32_t is_closed; /* 0, or why nobody should wait for an answer */
    struct pk_trace_request requests[PK_TRACE_REQUESTS];
    /* Hashes of the files that have no system-call instruction, so each is searched only once. */
    uint64_t plain_modules[PK_PLAIN_MODULES];
};

/* Calls with higher numbers are chosen with the last. */
static inline bool pk_call_is_chosen(const struct pk_call_set *chosen, long number)
{
    return pk_call_set_has(chosen,
                           (unsigned)number < PK_SYSTEM_CALLS ? number : PK_SYSTEM_CALLS - 1);
}
