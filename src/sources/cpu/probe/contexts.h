/* Finds the samples that fell in interrupts. The kernel's symbols are read on another thread. */
#pragma once

#include "base/pair_map.h"
#include "sources/cpu/probe/event_queue.h"

#include <pthread.h>

/* A zeroed one is ready to use. It must stay at one address. */
struct contexts {
    enum {
        SYMBOLS_UNREAD,
        SYMBOLS_READING,
        SYMBOLS_READ
    } state;
    pthread_t reader;
    struct kallsyms *symbols;
    pk_error *error;
    struct pair_map known; /* by kernel address: 1 more than perf_context_of gives */
};

void contexts_deinit(struct contexts *contexts);

/*
 * Refines the samples whose context is PK_CONTEXT_KERNEL. Unless it `must_finish`, it leaves
 * *is_done false instead of waiting for the symbols.
 */
pk_error *contexts_refine(struct contexts *contexts, struct event_queue *queue, bool must_finish,
                          bool *is_done);
