/* Times libc's functions that enter the kernel or block. It sends no signal, so it causes no EINTR.
 */
#pragma once

#include "runtime/stack.h"

enum {
    /* No call that leaves the processor and comes back is shorter. */
    PK_BRIEF_CALL_NS = 2000
};

struct pk_timed_call {
    int64_t start;      /* by pk_calls_now; 0 in a thread's open call if there is none */
    uintptr_t function; /* in libc */
    uintptr_t back;     /* where it returns to */
    struct pk_caller hook;
};

/* These need not keep errno, and their own calls are not timed. */
struct pk_call_observer {
    /* Optional: where to keep the thread's open call for other threads to see, or NULL. */
    struct pk_timed_call *(*open_call)(void);
    void (*ended)(const struct pk_timed_call *call, int64_t end);
};

/* While the agents start. A function that cannot be patched is left as it is; false if all are. */
bool pk_calls_start(const struct pk_call_observer *observer);
/* CLOCK_BOOTTIME, in nanoseconds. */
int64_t pk_calls_now(void);
/* A stack that is only the mark of an incomplete one. */
pk_stack pk_unknown_stack(void);
/* Whether a thread that was interrupted with this stack was in the call, and in no handler. */
bool pk_timed_call_holds(const struct pk_timed_call *call, pk_stack stack);
/* Any thread may ask. It is pk_unknown_stack() if the call has been left, as by longjmp. */
pk_stack pk_timed_call_stack(const struct pk_timed_call *call);
