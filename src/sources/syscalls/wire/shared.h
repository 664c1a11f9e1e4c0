/* The memory that the agent of --syscalls shares with the recorder. */
#pragma once

#include "wire/requests.h"
#include "wire/sandbox.h"

/* "ID:KEY", the segment and its key in hexadecimal */
#define PK_SYSCALLS_VARIABLE "PIKES_SYSCALLS"

enum {
    PK_PLAIN_MODULES = 4096
};

/* A thread asks the recorder to follow it with ptrace, where the agent cannot see its calls. */
struct pk_trace_request {
    uint32_t tid;
    uint64_t pid_namespace; /* its inode, or 0 if that is not known */
    uint8_t is_for_exec;    /* only until the next program's agent starts */
};

struct pk_syscalls_shared {
    uint64_t key;
    struct pk_call_set chosen;
    struct pk_requests requests;
    struct pk_trace_request asked[PK_REQUESTS];
    /* Hashes of the files that have no system-call instruction, so each is searched only once. */
    uint64_t plain_modules[PK_PLAIN_MODULES];
};

/* Calls with higher numbers are chosen with the last. */
static inline bool pk_call_is_chosen(const struct pk_call_set *chosen, long number)
{
    return pk_call_set_has(chosen,
                           (unsigned)number < PK_SYSTEM_CALLS ? number : PK_SYSTEM_CALLS - 1);
}
