/*
 * A stack for pikes' signal handlers, since the thread's own may be used up. It is the thread's
 * alternate signal stack whenever the program has set none, and the program does not see it.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>

#pragma GCC visibility push(hidden)

/* For the calling thread. It may be repeated. */
bool pk_signal_stack_init(void);
void pk_signal_stack_deinit(void);

/* False if the program's alternate stack cannot hold even the kernel's part of a signal. */
bool pk_signal_stack_takes_signals(void);
/* If set, it is called after a thread of the program has changed its alternate stack. */
extern void (*pk_signal_stack_changed)(void);

#pragma GCC visibility pop
