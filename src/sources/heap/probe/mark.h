/* Follows pointers from the roots, and gives each block of a process its verdict. */
#pragma once

#include "sources/heap/probe/roots.h"
#include "sources/heap/probe/targets.h"

/*
 * The process must stand still, and its tracker be up to date. The note of an indirect leak becomes
 * the address of the definite one that leads to it. `targets` is zeroed, or as the last call left
 * it. *doubt is set if stale words may have made a lost block seem reachable.
 */
pk_error *mark_blocks(struct remote_memory *memory, struct heap_process *process,
                      const struct held_threads *threads, struct targets *targets, bool is_joined,
                      const char **doubt);
