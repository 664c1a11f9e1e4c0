/* Finds the memory from which a process can reach its blocks. */
#pragma once

#include "sources/heap/probe/stacks.h"
#include "sources/heap/tables/tracker.h"

struct roots {
    /*
     * All memory, less the allocator's, pikes' own and the unused parts of stacks. Blocks that have
     * mappings of their own are still in it.
     */
    range_set ranges;
    struct stack_use stacks;
    bool has_unknown_blocks; /* set beforehand; then the allocator's memory is not left out */
};

pk_error *roots_find(struct roots *roots, struct remote_memory *memory,
                     const struct heap_process *process, const struct held_threads *threads);
void roots_deinit(struct roots *roots);

/* They are read in this order, and each only while there are blocks left to account for. */
enum root_class {
    ROOTS_USUAL = 1, /* private and writable */
    ROOTS_RARE = 2,  /* shared, or not writable for now */
    ROOTS_STALE = 4, /* rings of requests to the kernel, which keep the finished ones too */
};

/* `classes` is any of them together. */
void roots_visit(const struct roots *roots, struct remote_memory *memory, unsigned classes,
                 memory_visitor *visit, void *context);
