/* The events of the provider Pikes-Heap, as TraceLogging metadata and payloads. They are stored. */
#pragma once

#include <stdint.h>

#define PK_HEAP_PROVIDER "Pikes-Heap"

/* The ids in their descriptors. A payload that ends in a string is the struct, and then that. */
enum pk_heap_event {
    /* From the program. */
    PK_HEAP_ALLOCATE = 1,
    PK_HEAP_FREE = 2,
    PK_HEAP_RESIZING = 3,
    PK_HEAP_RESIZED = 4,
    PK_HEAP_REGISTER = 5,
    PK_HEAP_UNREGISTER = 6,
    PK_HEAP_START = 7,
    PK_HEAP_FORK = 8,
    PK_HEAP_EXEC = 9,
    PK_HEAP_ARENA = 10,
    PK_HEAP_EXIT = 11,
    /* From the recorder. */
    PK_HEAP_BLOCK = 12,
    PK_HEAP_CENSUS = 13,
    PK_HEAP_UNOBSERVED = 14,
    /* From the program. */
    PK_HEAP_HELD = 15,
    PK_HEAP_CLAIM = 16,
    /* From the recorder. */
    PK_HEAP_INHERITED = 17,
    /* From the program. */
    PK_HEAP_USABLE = 18,
    PK_HEAP_EVENTS
};

/*
 * A block's event comes after the allocator has given it out, and its Free before the allocator
 * has it back. So events are in a true order also when one thread reuses what another freed.
 * realloc needs both: Resizing, and then on the same thread Resized, whose address is 0 on failure.
 */
#define PK_HEAP_ALLOCATE_METADATA "\0Allocate\0address\0\025size\0\012"
#define PK_HEAP_RESIZED_METADATA "\0Resized\0address\0\025size\0\012"
/* The allocator has told the program that it may use so much of the block. */
#define PK_HEAP_USABLE_METADATA "\0Usable\0address\0\025size\0\012"
struct pk_heap_allocate {
    uint64_t address;
    uint64_t size;
};

#define PK_HEAP_FREE_METADATA "\0Free\0address\0\025"
#define PK_HEAP_RESIZING_METADATA "\0Resizing\0address\0\025"
#define PK_HEAP_UNREGISTER_METADATA "\0Unregister\0address\0\025"

#define PK_HEAP_REGISTER_METADATA "\0Register\0address\0\025size\0\012flags\0\010heap\0\002"
struct __attribute__((packed)) pk_heap_register {
    uint64_t address;
    uint64_t size;
    uint32_t flags; /* PIKES_HEAP_ */
};

/* A new program, or the child of a fork. The string names a module whose malloc hides the hooks. */
#define PK_HEAP_START_METADATA                                                               \
    "\0Start\0parent\0\010fork\0\010owner\0\025mark_address\0\025mark\0\025libc_start\0\025" \
    "libc_end\0\025uses_libc_malloc\0\004had_threads\0\004own_allocator\0\002"
struct __attribute__((packed)) pk_heap_start {
    uint32_t parent; /* 0 in a new program */
    uint32_t fork;   /* the number of the parent's Fork */
    uint64_t owner;  /* which tells its pid namespace */
    /* The process holds this word at this address, and no other process does. */
    uint64_t mark_address;
    uint64_t mark;
    uint64_t libc_start;
    uint64_t libc_end;
    uint8_t uses_libc_malloc;
    uint8_t had_threads; /* before the fork */
};

#define PK_HEAP_FORK_METADATA "\0Fork\0number\0\010"

enum pk_heap_exec_step {
    PK_EXEC_TRYING,
    PK_EXEC_FAILED,
    PK_EXEC_SPAWNED, /* only in stored traces */
};

#define PK_HEAP_EXEC_METADATA "\0Exec\0pid\0\010step\0\004path\0\002"
struct __attribute__((packed)) pk_heap_exec {
    uint32_t pid; /* not the writer's after vfork or posix_spawn */
    uint8_t step;
};

/* Memory that is an allocator's or the hooks' own, and so holds no roots. */
#define PK_HEAP_ARENA_METADATA "\0Arena\0address\0\025size\0\012is_held\0\004"
struct __attribute__((packed)) pk_heap_arena {
    uint64_t address;
    uint64_t size;
    uint8_t is_held; /* 0 once it is given back */
};

/* Memory that is the program's own, though it looks like the allocator's or like that of pikes. */
#define PK_HEAP_CLAIM_METADATA "\0Claim\0address\0\025size\0\012is_held\0\004"
/* Its payload is a pk_heap_arena. */

enum {
    PK_HEAP_REGISTER_WORDS = 384 /* of a thread, with those of AVX-512 */
};

/* The thread stands still until the scan of its ending process is done. */
#define PK_HEAP_THREAD_FIELDS "stack\0\025registers\0\025count\0\012thread_pointer\0\025"
#define PK_HEAP_HELD_METADATA "\0Held\0" PK_HEAP_THREAD_FIELDS
struct __attribute__((packed)) pk_heap_held {
    uint64_t stack;     /* it holds roots from here up */
    uint64_t registers; /* where those are saved that are not on the stack */
    uint64_t count;
    uint64_t thread_pointer;
};

/* The thread is about to end the process, by exit or by a signal, and waits for a scan. */
#define PK_HEAP_EXIT_METADATA \
    "\0Exit\0" PK_HEAP_THREAD_FIELDS "desk\0\025ticket\0\010has_held\0\004"
struct __attribute__((packed)) pk_heap_exit {
    struct pk_heap_held thread;
    uint64_t desk; /* its key: of several recorders, the one that is asked */
    uint32_t ticket;
    uint8_t has_held; /* it has asked its other threads to write Held */
};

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
};

/* A live block, with the stack that allocated it. It belongs to the Census that follows. */
#define PK_HEAP_BLOCK_METADATA \
    "\0Block\0address\0\025size\0\012age_ns\0\012leader\0\025verdict\0\004flags\0\004heap\0\002"
struct __attribute__((packed)) pk_heap_block {
    uint64_t address;
    uint64_t size;
    uint64_t age_ns;
    uint64_t leader; /* of an indirect leak: the definite one that leads to it */
    uint8_t verdict;
    uint8_t flags;
};

/*
 * In place of the Blocks of a child's many inherited blocks that have this verdict. The process
 * that allocated them lists those that it keeps. It belongs to the Census that follows.
 */
#define PK_HEAP_INHERITED_METADATA "\0Inherited\0blocks\0\012bytes\0\012verdict\0\004"
struct __attribute__((packed)) pk_heap_inherited {
    uint64_t blocks;
    uint64_t bytes;
    uint8_t verdict;
};

enum pk_census_moment {
    PK_CENSUS_EXIT,
    PK_CENSUS_END,     /* of the recording, or of a process that did not call exit */
    PK_CENSUS_REQUEST, /* the process goes on */
    PK_CENSUS_EXEC,    /* it has no blocks: what a program holds then is no leak */
};

/* The string says why the blocks are unsorted, and is empty if they are sorted. */
#define PK_HEAP_CENSUS_METADATA                                                     \
    "\0Census\0allocations\0\012frees\0\012bytes\0\012peak_bytes\0\012moment\0\004" \
    "unsorted_because\0\002"
struct pk_heap_counts {
    uint64_t allocations;
    uint64_t frees;
    uint64_t bytes;
    uint64_t peak_bytes;
};
struct __attribute__((packed)) pk_heap_census {
    struct pk_heap_counts counts;
    uint8_t moment;
};

/* A process whose allocations are not in the trace. */
#define PK_HEAP_UNOBSERVED_METADATA "\0Unobserved\0message\0\002"

/*
 * A trace has this property once each process has its last Census. It lists spans of time,
 * "FIRST-LAST FIRST-LAST", that hold all the recorder's events, so that a report can skip the rest.
 */
#define PK_HEAP_CENSUS_PROPERTY "heap_censuses"
