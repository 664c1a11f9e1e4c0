/* Looks again for the blocks that no plain pointer leads to, before they are called lost. */
#pragma once

#include "sources/heap/probe/roots.h"
#include "sources/heap/probe/targets.h"

/*
 * Makes those possibly lost that are held by a pointer that is tagged, unaligned, just past their
 * end or mangled by setjmp, by the kernel, or by a frame that a coroutine has left suspended.
 * *hidden_requests is how many more the kernel may hold unseen.
 */
pk_error *disguised_pointers_follow(struct targets *targets, const struct roots *roots,
                                    struct remote_memory *memory,
                                    const struct heap_process *process,
                                    const struct held_threads *threads, uint64_t *hidden_requests);
