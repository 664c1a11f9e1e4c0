/* The events of the provider Pikes-Heap. They are stored. */
#pragma once

#include "wire/layout.h"

#define PK_HEAP_PROVIDER "Pikes-Heap"

/*
 * A block's event comes after the allocator has given it out, and its Free before the allocator
 * has it back. So events are in a true order also when one thread reuses what another freed.
 * realloc needs both: Resizing, and then on the same thread Resized, whose address is 0 on failure.
 * Usable has the size that the allocator has told the program it may use.
 */
#define PK_HEAP_ADDRESS_FIELDS(F) F(HEX, address)
#define PK_HEAP_ALLOCATE_FIELDS(F) F(HEX, address) F(U64, size)
PK_EVENT_STRUCT(pk_heap_allocate, PK_HEAP_ALLOCATE_FIELDS);

/*
 * In place of an Allocate, under --heap=SIZE. The block stands for so many windows of that size, or
 * with 0 only for itself. Other blocks have no events, and a realloc is a Free and a new block.
 */
#define PK_HEAP_SAMPLE_FIELDS(F) F(HEX, address) F(U64, size) F(U32, window) F(U8, windows)
PK_EVENT_STRUCT(pk_heap_sample, PK_HEAP_SAMPLE_FIELDS);

/* The flags are those of <pikes/heap.h>. */
#define PK_HEAP_REGISTER_FIELDS(F) F(HEX, address) F(U64, size) F(U32, flags) F(TEXT, heap)
PK_EVENT_STRUCT(pk_heap_register, PK_HEAP_REGISTER_FIELDS);

/* clang-format off */
/* A new program, or the child of a fork. */
#define PK_HEAP_START_FIELDS(F) \
    F(U32, parent)         /* 0 in a new program */ \
    F(U32, fork)           /* the number of the parent's Fork */ \
    F(HEX, owner)          /* which tells its pid namespace */ \
    F(HEX, mark_address)   /* where the process holds `mark`, which no other does */ \
    F(HEX, mark) \
    F(HEX, libc_start) \
    F(HEX, libc_end) \
    F(U8, uses_libc_malloc) \
    F(U8, had_threads)     /* before the fork */ \
    F(TEXT, own_allocator) /* empty from format 1.2 */
PK_EVENT_STRUCT(pk_heap_start, PK_HEAP_START_FIELDS);
/* clang-format on */

#define PK_HEAP_FORK_FIELDS(F) F(U32, number)

enum pk_heap_exec_step {
    PK_EXEC_TRYING,
    PK_EXEC_FAILED,
    PK_EXEC_SPAWNED, /* only in stored traces */
};

/* The pid is not the writer's after vfork or posix_spawn. */
#define PK_HEAP_EXEC_FIELDS(F) F(U32, pid) F(U8, step) F(TEXT, path)
PK_EVENT_STRUCT(pk_heap_exec, PK_HEAP_EXEC_FIELDS);

/*
 * An Arena is memory that is an allocator's or the hooks' own, and so holds no roots. A Claim is
 * the program's own, though it looks like one of those. `is_held` is 0 once it is given back.
 */
#define PK_HEAP_ARENA_FIELDS(F) F(HEX, address) F(U64, size) F(U8, is_held)
PK_EVENT_STRUCT(pk_heap_arena, PK_HEAP_ARENA_FIELDS);

enum {
    PK_HEAP_REGISTER_WORDS = 384 /* of a thread, with those of AVX-512 */
};

/*
 * The thread stands still until the scan of its ending process is done. Its stack holds roots from
 * `stack` up, and `count` words at `registers` are those that are not saved there.
 */
#define PK_HEAP_HELD_FIELDS(F) F(HEX, stack) F(HEX, registers) F(U64, count) F(HEX, thread_pointer)
PK_EVENT_STRUCT(pk_heap_held, PK_HEAP_HELD_FIELDS);

/* clang-format off */
/* The thread is about to end the process, by exit or by a signal, and waits for a scan. */
#define PK_HEAP_EXIT_FIELDS(F) \
    F(GROUP, thread, pk_heap_held, PK_HEAP_HELD_FIELDS) \
    F(HEX, desk)    /* of several recorders, the key of the one that is asked */ \
    F(U32, ticket) \
    F(U8, has_held) /* it has asked its other threads to write Held */
PK_EVENT_STRUCT(pk_heap_exit, PK_HEAP_EXIT_FIELDS);
/* clang-format on */

/* Worst first. */
enum pk_verdict {
    PK_DEFINITE,
    PK_INDIRECT,
    PK_POSSIBLE,
    PK_REACHABLE,
    PK_UNSORTED,
    PK_VERDICTS
};

enum pk_block_flag {
    PK_BLOCK_PROTECTED = 1, /* PIKES_HEAP_PROTECTED */
    PK_BLOCK_INHERITED = 2, /* from before a fork */
    PK_BLOCK_POOLED = 4,    /* registered, and not one of malloc's */
    PK_BLOCK_WINDOW = 8,    /* times the `windows` of its Sample, in two bits */
};

/*
 * A live block, with the stack that allocated it. It belongs to the scan result that follows. The
 * leader of an indirect leak is the definite one that leads to it.
 */
/* clang-format off */
#define PK_HEAP_BLOCK_FIELDS(F) \
    F(HEX, address) F(U64, size) F(U64, age_ns) F(HEX, leader) F(U8, verdict) F(U8, flags) \
    F(TEXT, heap)
PK_EVENT_STRUCT(pk_heap_block, PK_HEAP_BLOCK_FIELDS);
/* clang-format on */

/*
 * In place of the Blocks of a child's many inherited blocks that have this verdict. The process
 * that allocated them lists those that it keeps. It belongs to the scan result that follows.
 */
#define PK_HEAP_INHERITED_FIELDS(F) F(U64, blocks) F(U64, bytes) F(U8, verdict)
PK_EVENT_STRUCT(pk_heap_inherited, PK_HEAP_INHERITED_FIELDS);

enum pk_scan_moment {
    PK_SCAN_AT_EXIT,
    PK_SCAN_AT_END,     /* of the recording, or of a process that did not call exit */
    PK_SCAN_AT_REQUEST, /* the process goes on */
    PK_SCAN_AT_EXEC,    /* it has no blocks: what a program holds then is no leak */
};

#define PK_HEAP_COUNT_FIELDS(F) F(U64, allocations) F(U64, frees) F(U64, bytes) F(U64, peak_bytes)
struct pk_heap_counts {
    PK_HEAP_COUNT_FIELDS(PK_MEMBER)
};

/* Traces name it "Census". The text is empty if the blocks are sorted. */
#define PK_HEAP_SCAN_RESULT_FIELDS(F) \
    F(GROUP, counts, pk_heap_counts, PK_HEAP_COUNT_FIELDS) F(U8, moment) F(TEXT, unsorted_because)
PK_EVENT_STRUCT(pk_heap_scan_result, PK_HEAP_SCAN_RESULT_FIELDS);

/* The process has had far more resident memory than its blocks had. A scan result follows it. */
#define PK_HEAP_RESIDENT_FIELDS(F) F(U64, peak_rss) F(U64, peak_bytes)
PK_EVENT_STRUCT(pk_heap_resident, PK_HEAP_RESIDENT_FIELDS);

/* The scan result that follows is of a sample. Its counts are estimates, and so is an Inherited. */
#define PK_HEAP_SAMPLED_FIELDS(F) F(U32, window)

/* What the event's stack had live when all processes together had the most bytes. */
#define PK_HEAP_PEAK_FIELDS(F) F(U64, blocks) F(U64, bytes)
PK_EVENT_STRUCT(pk_heap_peak, PK_HEAP_PEAK_FIELDS);

/* Before format 1.2: a process whose allocations are not in the trace. */
#define PK_HEAP_UNOBSERVED_FIELDS(F) F(TEXT, message)

#define PK_EACH_HEAP_EVENT_OF_PROGRAM(X)                           \
    X(PK_HEAP_ALLOCATE, 1, "Allocate", PK_HEAP_ALLOCATE_FIELDS)    \
    X(PK_HEAP_FREE, 2, "Free", PK_HEAP_ADDRESS_FIELDS)             \
    X(PK_HEAP_RESIZING, 3, "Resizing", PK_HEAP_ADDRESS_FIELDS)     \
    X(PK_HEAP_RESIZED, 4, "Resized", PK_HEAP_ALLOCATE_FIELDS)      \
    X(PK_HEAP_REGISTER, 5, "Register", PK_HEAP_REGISTER_FIELDS)    \
    X(PK_HEAP_UNREGISTER, 6, "Unregister", PK_HEAP_ADDRESS_FIELDS) \
    X(PK_HEAP_START, 7, "Start", PK_HEAP_START_FIELDS)             \
    X(PK_HEAP_FORK, 8, "Fork", PK_HEAP_FORK_FIELDS)                \
    X(PK_HEAP_EXEC, 9, "Exec", PK_HEAP_EXEC_FIELDS)                \
    X(PK_HEAP_ARENA, 10, "Arena", PK_HEAP_ARENA_FIELDS)            \
    X(PK_HEAP_EXIT, 11, "Exit", PK_HEAP_EXIT_FIELDS)               \
    X(PK_HEAP_HELD, 15, "Held", PK_HEAP_HELD_FIELDS)               \
    X(PK_HEAP_CLAIM, 16, "Claim", PK_HEAP_ARENA_FIELDS)            \
    X(PK_HEAP_USABLE, 18, "Usable", PK_HEAP_ALLOCATE_FIELDS)       \
    X(PK_HEAP_SAMPLE, 20, "Sample", PK_HEAP_SAMPLE_FIELDS)
#define PK_EACH_HEAP_EVENT_OF_RECORDER(X)                              \
    X(PK_HEAP_BLOCK, 12, "Block", PK_HEAP_BLOCK_FIELDS)                \
    X(PK_HEAP_SCAN_RESULT, 13, "Census", PK_HEAP_SCAN_RESULT_FIELDS)   \
    X(PK_HEAP_UNOBSERVED, 14, "Unobserved", PK_HEAP_UNOBSERVED_FIELDS) \
    X(PK_HEAP_INHERITED, 17, "Inherited", PK_HEAP_INHERITED_FIELDS)    \
    X(PK_HEAP_RESIDENT, 19, "Resident", PK_HEAP_RESIDENT_FIELDS)       \
    X(PK_HEAP_SAMPLED, 21, "Sampled", PK_HEAP_SAMPLED_FIELDS)          \
    X(PK_HEAP_PEAK, 22, "Peak", PK_HEAP_PEAK_FIELDS)

/* clang-format off */
enum pk_heap_event {
    PK_EACH_HEAP_EVENT_OF_PROGRAM(PK_AS_EVENT_ID)
    PK_EACH_HEAP_EVENT_OF_RECORDER(PK_AS_EVENT_ID)
    PK_HEAP_EVENTS
};
/* clang-format on */

/*
 * A trace has this property once each process has its last scan result. It lists spans of time,
 * "FIRST-LAST FIRST-LAST", that hold all the recorder's events, so that a report can skip the rest.
 */
#define PK_HEAP_SCANS_PROPERTY "heap_censuses"

/* The time of the Peak events, if a trace has them. */
#define PK_HEAP_PEAK_PROPERTY "heap_peak"
