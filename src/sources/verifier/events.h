/*
 * The events of the provider Pikes-Verifier. They are stored, and may only gain fields at the end.
 * Each has one list of fields, which yields its struct here and its schema in tables/layouts.c.
 * Numbers are 64 bits wide. Every event starts with `process`, which tells apart the programs of
 * one run.
 */
#pragma once

#include "sources/verifier/wire/verifier.h"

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

/*
 * F(TYPE, member) is a member and a field. F(MEMBER, type, member) is a struct of counters, whose
 * own members are fields where F(PART, "name", path) or F(POOL, "name", path) names them.
 */
/* clang-format off */
#define PK_VERIFIER_MEMBER_UNSIGNED(name) uint64_t name;
#define PK_VERIFIER_MEMBER_HEX(name) uint64_t name;
#define PK_VERIFIER_MEMBER_STRING(name) const char *name;
#define PK_VERIFIER_MEMBER_MEMBER(type, name) type name;
#define PK_VERIFIER_MEMBER_PART(...)
#define PK_VERIFIER_MEMBER_POOL(...)
#define PK_VERIFIER_MEMBER(type, ...) PK_VERIFIER_MEMBER_##type(__VA_ARGS__)
#define PK_VERIFIER_STRUCT(tag, FIELDS) struct tag { uint64_t process; FIELDS(PK_VERIFIER_MEMBER) }

#define PK_COUNTER(F, name) F(PART, #name, statistics.name)
#define PK_SUMMARY_FIELDS(F) \
    F(HEX, checks) \
    F(STRING, guard)        /* "sample", "all" or "none" */ \
    F(STRING, guard_method) /* "madvise" or "mprotect" */ \
    F(UNSIGNED, log_size) \
    F(UNSIGNED, completion_ms) F(UNSIGNED, cancel_ms) F(UNSIGNED, force_cancellation) \
    F(MEMBER, struct pk_verifier_statistics, statistics) \
    PK_COUNTER(F, raises) PK_COUNTER(F, spin_locks) PK_COUNTER(F, synchronized) \
    PK_COUNTER(F, trims) PK_COUNTER(F, attempted) PK_COUNTER(F, succeeded) PK_COUNTER(F, special) \
    PK_COUNTER(F, untagged) PK_COUNTER(F, failed) PK_COUNTER(F, failed_deliberately) \
    PK_COUNTER(F, over_budget) PK_COUNTER(F, io_failed_deliberately) PK_COUNTER(F, delayed_calls) \
    PK_COUNTER(F, unlisted_findings) \
    F(POOL, "paged", statistics.paged) F(POOL, "nonpaged", statistics.nonpaged) \
    F(STRING, reproduce)    /* a shell command */ \
    PK_COUNTER(F, exact_start) PK_COUNTER(F, exact_end) \
    F(STRING, trap_limit)   /* from pk_trap_limit_name */
PK_VERIFIER_STRUCT(pk_summary_event, PK_SUMMARY_FIELDS);

#define PK_MODULE_FIELDS(F) \
    F(UNSIGNED, module) /* its number in the process */ \
    F(STRING, name) F(STRING, path) \
    F(STRING, state)    /* "loaded", "unloaded" or "never loaded" */ \
    F(HEX, base) \
    F(MEMBER, struct pk_pool_use, paged) F(POOL, "paged", paged) \
    F(MEMBER, struct pk_pool_use, nonpaged) F(POOL, "nonpaged", nonpaged)
PK_VERIFIER_STRUCT(pk_module_event, PK_MODULE_FIELDS);

/* Outstanding. Its stack is the one that allocated it, and its pool "paged" or "nonpaged". */
#define PK_BLOCK_FIELDS(F) \
    F(UNSIGNED, module) F(HEX, address) F(UNSIGNED, size) F(STRING, tag) F(STRING, pool)
PK_VERIFIER_STRUCT(pk_block_event, PK_BLOCK_FIELDS);

/* Its time, thread and stack are those of the first occurrence. */
#define PK_FINDING_FIELDS(F) \
    F(UNSIGNED, finding) /* its number in the process */ \
    F(STRING, kind) F(STRING, message) F(UNSIGNED, count) \
    F(STRING, module)    /* the name of the one at fault */ \
    F(HEX, address) F(UNSIGNED, size) F(STRING, tag) \
    F(UNSIGNED, fatal)   /* 1 if the process ended with it */ \
    F(HEX, fault)        /* the same for one fault in any process; or 0 */
PK_VERIFIER_STRUCT(pk_finding_event, PK_FINDING_FIELDS);

/* Another stack of a finding. */
#define PK_FINDING_STACK_FIELDS(F) F(UNSIGNED, finding) F(UNSIGNED, position) F(STRING, role)
PK_VERIFIER_STRUCT(pk_finding_stack_event, PK_FINDING_STACK_FIELDS);
/* clang-format on */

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
