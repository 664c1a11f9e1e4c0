/* The roots of a thread that a signal has interrupted. */
#pragma once

#include "sources/heap/events.h"

#include <stdbool.h>
#include <ucontext.h>

struct pk_heap_context {
    struct pk_heap_held thread; /* it points to the words */
    bool call_has_failed;       /* the signal has made a system call return EINTR */
    uint64_t words[PK_HEAP_REGISTER_WORDS];
};

#pragma GCC visibility push(hidden)

/* `signal` is the one that ends the process, or 0. */
void pk_heap_read_context(struct pk_heap_context *out, const ucontext_t *context, int signal);

#pragma GCC visibility pop
