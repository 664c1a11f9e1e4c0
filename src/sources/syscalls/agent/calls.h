/* Writes an event for each chosen system call, and keeps the descriptors' names current. */
#pragma once

#include "agent/syscalls/syscalls.h"

#pragma GCC visibility push(hidden)

/* False if no session wants the events. */
bool pk_calls_register(const struct pk_call_set *chosen);
void pk_calls_unregister(void);
bool pk_calls_are_on(void);

/* Whether the call is chosen, or changes what later calls mean. */
bool pk_call_is_needed(long number);

/* An observer's `before` and `after`. */
uint64_t pk_call_begin(const struct pk_system_call *call);
void pk_call_end(const struct pk_system_call *call, uint64_t begun);

#pragma GCC visibility pop
