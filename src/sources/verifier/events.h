/*
 * The events of the provider Pikes-Verifier. Each starts with `process`, which tells apart the
 * programs of one run. Every member of their structs is 8 bytes wide.
 */
#pragma once

#include "sources/verifier/wire/verifier.h"
#include "wire/layout.h"

#define PK_VERIFIER_PROVIDER "Pikes-Verifier"

/* clang-format off */
/* Each is a struct pk_pool_use. */
#define PK_PAGED_FIELDS(F) \
    F(U64, paged_blocks) F(U64, paged_bytes) F(U64, peak_paged_blocks) F(U64, peak_paged_bytes)
#define PK_NONPAGED_FIELDS(F) \
    F(U64, nonpaged_blocks) F(U64, nonpaged_bytes) \
    F(U64, peak_nonpaged_blocks) F(U64, peak_nonpaged_bytes)
#define PK_POOL_USE_FIELDS(F) \
    F(GROUP, paged, pk_pool_use, PK_PAGED_FIELDS) \
    F(GROUP, nonpaged, pk_pool_use, PK_NONPAGED_FIELDS)

/* As in struct pk_verifier_statistics. */
#define PK_STATISTICS_FIELDS(F) \
    F(U64, raises) F(U64, spin_locks) F(U64, synchronized) F(U64, trims) F(U64, attempted) \
    F(U64, succeeded) F(U64, special) F(U64, untagged) F(U64, failed) F(U64, failed_deliberately) \
    F(U64, over_budget) F(U64, io_failed_deliberately) F(U64, delayed_calls) \
    F(U64, unlisted_findings) PK_POOL_USE_FIELDS(F)

#define PK_SUMMARY_FIELDS(F) \
    F(U64, process) F(HEX, checks) \
    F(STRING, guard)        /* "sample", "all" or "none" */ \
    F(STRING, guard_method) /* "madvise" or "mprotect" */ \
    F(U64, log_size) F(U64, completion_ms) F(U64, cancel_ms) F(U64, force_cancellation) \
    PK_STATISTICS_FIELDS(F) \
    F(STRING, reproduce)    /* a shell command */ \
    F(U64, exact_start) F(U64, exact_end) \
    F(STRING, trap_limit)   /* from pk_trap_limit_name */
PK_EVENT_STRUCT(pk_summary_event, PK_SUMMARY_FIELDS);

#define PK_MODULE_FIELDS(F) \
    F(U64, process) F(U64, module) /* its number in the process */ \
    F(STRING, name) F(STRING, path) \
    F(STRING, state) /* "loaded", "unloaded" or "never loaded" */ \
    F(HEX, base) PK_POOL_USE_FIELDS(F)
PK_EVENT_STRUCT(pk_module_event, PK_MODULE_FIELDS);

/* Outstanding. Its stack is the one that allocated it, and its pool "paged" or "nonpaged". */
#define PK_BLOCK_FIELDS(F) \
    F(U64, process) F(U64, module) F(HEX, address) F(U64, size) F(STRING, tag) F(STRING, pool)
PK_EVENT_STRUCT(pk_block_event, PK_BLOCK_FIELDS);

/* Its time, thread and stack are those of the first occurrence. */
#define PK_FINDING_FIELDS(F) \
    F(U64, process) F(U64, finding) /* its number in the process */ \
    F(STRING, kind) F(STRING, message) F(U64, count) \
    F(STRING, module) /* the name of the one at fault */ \
    F(HEX, address) F(U64, size) F(STRING, tag) \
    F(U64, fatal)     /* 1 if the process ended with it */ \
    F(HEX, fault)     /* the same for one fault in any process; or 0 */
PK_EVENT_STRUCT(pk_finding_event, PK_FINDING_FIELDS);

/* Another stack of a finding. */
#define PK_FINDING_STACK_FIELDS(F) F(U64, process) F(U64, finding) F(U64, position) F(STRING, role)
PK_EVENT_STRUCT(pk_finding_stack_event, PK_FINDING_STACK_FIELDS);

/*
 * The logs share one struct, whose last four members each log names in its own way. A descriptor is
 * -1 where there is none.
 */
#define PK_ENTRY_FIELDS(F) F(U64, process) F(U64, sequence) F(STRING, action)
#define PK_LOG_FIELDS(F) \
    PK_ENTRY_FIELDS(F) F(STRING, name) F(HEX, address) F(U64, size) F(I64, detail)
PK_EVENT_STRUCT(pk_log_event, PK_LOG_FIELDS);

/* The action is "fail". */
#define PK_FAULT_FIELDS(F) \
    PK_ENTRY_FIELDS(F) F(STRING, call) F(I64, descriptor) F(U64, size) F(I64, error)
/* "raise" or "lower". The address is a lock's. */
#define PK_LEVEL_FIELDS(F) \
    PK_ENTRY_FIELDS(F) F(STRING, cause) F(HEX, address) F(U64, old) F(I64, new)
/* "*-timeout" or "forced-cancel". The address is a request's. */
#define PK_HANG_FIELDS(F) \
    PK_ENTRY_FIELDS(F) F(STRING, call) F(HEX, address) F(U64, elapsed_ms) F(I64, descriptor)
/* "EAGAIN", "EINTR" or "short". */
#define PK_PENDING_FIELDS(F) \
    PK_ENTRY_FIELDS(F) F(STRING, call) F(U64, allowed) F(U64, size) F(I64, descriptor)
/* "allocate" or "free". */
#define PK_POOL_FIELDS(F) PK_ENTRY_FIELDS(F) F(STRING, tag) F(HEX, address) F(U64, size)
/* "allocate", "cancel" or "complete", whose size is the request's result. */
#define PK_REQUEST_FIELDS(F) \
    PK_ENTRY_FIELDS(F) F(STRING, call) F(HEX, address) F(I64, size) F(I64, descriptor)

/* The logs are in the order of enum pk_log. */
#define PK_EACH_VERIFIER_EVENT(X) \
    X(PK_VERIFIER_SUMMARY, 1, "Summary", PK_SUMMARY_FIELDS) \
    X(PK_VERIFIER_MODULE, 2, "Module", PK_MODULE_FIELDS) \
    X(PK_VERIFIER_BLOCK, 3, "Block", PK_BLOCK_FIELDS) \
    X(PK_VERIFIER_FINDING, 4, "Finding", PK_FINDING_FIELDS) \
    X(PK_VERIFIER_FINDING_STACK, 5, "FindingStack", PK_FINDING_STACK_FIELDS) \
    X(PK_VERIFIER_FAULT, 6, "Fault", PK_FAULT_FIELDS) \
    X(PK_VERIFIER_LEVEL, 7, "Level", PK_LEVEL_FIELDS) \
    X(PK_VERIFIER_HANG, 8, "Hang", PK_HANG_FIELDS) \
    X(PK_VERIFIER_PENDING, 9, "Pending", PK_PENDING_FIELDS) \
    X(PK_VERIFIER_POOL, 10, "Pool", PK_POOL_FIELDS) \
    X(PK_VERIFIER_REQUEST, 11, "Request", PK_REQUEST_FIELDS)
/* clang-format on */

enum pk_verifier_event {
    PK_EACH_VERIFIER_EVENT(PK_AS_EVENT_ID) PK_VERIFIER_EVENTS
};
