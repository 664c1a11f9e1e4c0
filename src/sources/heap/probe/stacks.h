/* Tells which parts of a process's stacks are in use. What is left in the others holds no block. */
#pragma once

#include "sources/heap/probe/memory.h"
#include "sources/heap/probe/threads.h"

struct stack_use {
    range_set whole;   /* the stacks of live threads */
    range_set below;   /* the parts of those under their stack pointers */
    range_set unused;  /* of ended threads, and of signal stacks */
    range_set on_side; /* what threads have on stacks of pikes' own */
    bool has_unknown;  /* a thread's bounds were not found, so its stale words may hold blocks */
};

/* The stacks of ended threads are looked for in `candidates`. */
pk_error *stack_use_find(struct stack_use *use, struct remote_memory *memory,
                         const struct held_threads *threads, const range_set *candidates);
void stack_use_deinit(struct stack_use *use);
