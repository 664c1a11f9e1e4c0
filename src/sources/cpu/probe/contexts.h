/* Reads what the kernel's frames say of an event: whether it was in an interrupt, and in which
 * call. */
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
    struct pair_map known; /* by kernel address: its struct kernel_function */
    struct arena arena;
};

void contexts_deinit(struct contexts *contexts);

/* The system call that the stack is in, or NULL. It waits for the symbols. */
pk_error *contexts_find_call(struct contexts *contexts, const perf_stack *stack, const char **out);

/*
 * Refines the events that have frames of the kernel. Unless it `must_finish`, it leaves
 * *is_done false instead of waiting for the symbols.
 */
pk_error *contexts_refine(struct contexts *contexts, struct event_queue *queue, bool must_finish,
                          bool *is_done);
