/* Handlers for forks, which also run for the kinds that skip pthread_atfork's. */
#pragma once

#include <sched.h>

/* With either flag, the child of a clone has no private copy of the calling thread's state. */
#define NOT_A_FORK (CLONE_VM | CLONE_SETTLS)

#pragma GCC visibility push(hidden)

/* Only while the agents start. `before` may be NULL. Both must be safe in a signal handler. */
void pk_on_every_fork(void (*before)(void), void (*in_child)(void));

/* For a joined process: call the handlers, and drop those of the last join. */
void pk_forks_before(void);
void pk_forks_in_child(void);
void pk_forks_forget(void);

/* In place of libc's syscall(), for a SYS_clone whose child goes on in a copy of the stack. */
long pk_fork_by_number(long number, long a, long b, long c, long d, long e);

#pragma GCC visibility pop
