/*
 * The events of the provider Pikes-Verifier. They are stored, and may only gain fields at the end.
 * Each is a struct here, and schema/verifier_layouts.c names the field for each member. Numbers
 * are 64 bits wide. Every event starts with `process`, which tells apart the programs of one run.
 */
#pragma once

#include "wire/verifier.h"

#define PK_VERIFIER_PROVIDER "Pikes-Verifier"

/* The ids in their descriptors. The logs are in the order of enum pk_log. */
enum pk_verifier_event {
    PK_VERIFIER_SUMMARY = 1,
    PK_VERIFIER_MODULE = 2,
    PK_VERIFIER_BLOCK = 3,
    PK_VERIFIER_FINDING = 4,
    PK_VERIFIER_FINDING_STACK = 5,
    PK_VERIFIER_FAULT = 6,
    PK_VERIFIER_LEVEL = 7,
    PK_VERIFIER_HANG = 8,
    PK_VERIFIER_PENDING = 9,
    PK_VERIFIER_POOL = 10,
    PK_VERIFIER_REQUEST = 11,
    PK_VERIFIER_EVENTS
};

struct pk_summary_event {
    uint64_t process;
    uint64_t checks;
    const char *guard;        /* "sample", "all" or "none" */
    const char *guard_method; /* "madvise" or "mprotect" */
    uint64_t log_size;
    uint64_t completion_ms, cancel_ms, force_cancellation;
    struct pk_verifier_statistics statistics;
    const char *reproduce;  /* a shell command */
    const char *trap_limit; /* from pk_trap_limit_name */
};

struct pk_module_event {
    uint64_t process;
    uint64_t module; /* its number in the process */
    const char *name, *path;
    const char *state; /* "loaded", "unloaded" or "never loaded" */
    uint64_t base;
    struct pk_pool_use paged, nonpaged;
};

/* Outstanding. Its stack is the one that allocated it. */
struct pk_block_event {
    uint64_t process;
    uint64_t module;
    uint64_t address, size;
    const char *tag;
    const char *pool; /* "paged" or "nonpaged" */
};

/* Its time, thread and stack are those of the first occurrence. */
struct pk_finding_event {
    uint64_t process;
    uint64_t finding; /* its number in the process */
    const char *kind, *message;
    uint64_t count;
    const char *module; /* the name of the one at fault */
    uint64_t address, size;
    const char *tag;
    uint64_t fatal; /* 1 if the process ended with it */
    uint64_t fault; /* the same for one fault in any process; or 0 */
};

/* Another stack of a finding. */
struct pk_finding_stack_event {
    uint64_t process;
    uint64_t finding;
    uint64_t position;
    const char *role;
};

/*
 * An entry of any log:
 *
 *     log       action                    name       address       size           detail
 *     Fault     fail                      the call   descriptor    bytes asked    errno
 *     Level     raise, lower              the cause  the lock      old level      new level
 *     Hang      *-timeout, forced-cancel  the call   the request   ms elapsed     descriptor
 *     Pending   EAGAIN, EINTR, short      the call   bytes allowed bytes asked    descriptor
 *     Pool      allocate, free            the tag    the block     its size
 *     Request   allocate, complete,       the call   the request   bytes, or the  descriptor
 *               cancel                                             result
 *
 * A descriptor is -1 where there is none.
 */
struct pk_log_event {
    uint64_t process;
    uint64_t sequence;
    const char *action, *name;
    uint64_t address, size;
    int64_t detail;
};
