/*
 * Divides each thread's time, beside the timers, into waits, running in calls of libc, and the
 * rest. A thread has waited for as long as the clock has gone further than its own CPU time.
 */
#pragma once

#include "sources/cpu/agent/calls.h"

struct pk_account_options {
    const struct pikes_provider *waits; /* of PK_CPU_PROVIDER, or NULL if none are wanted */
    void (*ran_in_call)(const struct pk_timed_call *call, int64_t nanoseconds);
    /* After that, if it blocked there. `used` is the thread's CPU time. */
    void (*blocked_in_call)(const struct pk_timed_call *call, uint64_t used);
};

/* While the agents start. */
void pk_accounts_start(const struct pk_account_options *options);

void pk_accounts_enter_thread(bool is_forked);
void pk_accounts_leave_thread(void);
/* These two are for the timer's handler. The time in a call is told to ran_in_call. */
bool pk_accounts_is_in_call(pk_stack stack);
void pk_accounts_sample(pk_stack stack);
/* The process is ending, and with it every wait. It is safe in a handler. */
void pk_accounts_end_all(void);
