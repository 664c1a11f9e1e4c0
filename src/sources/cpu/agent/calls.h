/* Times the program's system calls. It sends no signal, so it causes no EINTR. */
#pragma once

#include "agent/syscalls/syscalls.h"

enum {
    /* No call that leaves the processor and comes back is shorter. */
    PK_BRIEF_CALL_NS = 2000
};

struct pk_timed_call {
    int64_t start; /* by pk_boot_time; 0 in a thread's open call if there is none */
    long number;
    long argument; /* its first */
    struct pk_caller caller;
};

/* These need not keep errno, and their own calls are not timed. All but `ended` are optional. */
struct pk_call_observer {
    /* Where to keep the thread's open call for other threads to see, or NULL. */
    struct pk_timed_call *(*open_call)(void);
    /* Before every call, also one that is not timed. */
    void (*entering)(void);
    void (*beginning)(long number);
    void (*ended)(const struct pk_timed_call *call, int64_t end);
    bool wants_all_modules;
    const short *numbers; /* ends in -1; NULL for all */
};

/* While the agents start. False if another agent has started it. */
bool pk_calls_start(const struct pk_call_observer *observer);
/* Whether no code that has been loaded can enter the kernel without `entering`. */
bool pk_calls_are_all_seen(void);
/* A stack that is only the mark of an incomplete one. */
pk_stack pk_unknown_stack(void);
/* Whether a thread that was interrupted with this stack was in the call, and in no handler. */
bool pk_timed_call_holds(const struct pk_timed_call *call, pk_stack stack);
/* Likewise for the hooks around any call of the calling thread's. */
bool pk_calls_hook_holds(pk_stack stack);
/* Any thread may ask, while the call lasts. */
pk_stack pk_timed_call_stack(const struct pk_timed_call *call);
