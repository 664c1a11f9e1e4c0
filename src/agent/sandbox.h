/* What the other hooks need of those for seccomp and mlockall. */
#pragma once

#include "wire/sandbox.h"

#pragma GCC visibility push(hidden)

/* libc's `syscall`, for seccomp, prctl, mlockall and munlockall. */
long pk_confine_by_number(long number, long a, long b, long c, long d, long e);

/* Of a sandbox that is about to come true, or that the process has inherited. */
void pk_sandbox_tell_agents(const struct pk_sandbox *next);

/* Whether a program that this one starts could load the agents and live. */
bool pk_sandbox_admits_new_agents(void);

/* For a joined process, whose calls of prctl do not come to the hook by its name. */
const char *pk_sandbox_hook_install(void);

#pragma GCC visibility pop
