/* Samples each thread by a timer on its own CPU time, for where perf events are refused. */
#pragma once

#include "runtime/stack.h"

/* Starts sampling the process, if that is asked for and can be done. */
void pk_sampler_start(void);
/* Leaves the time since then, in which libc was patched, out of the profile. */
void pk_sampler_started(void);
bool pk_sampler_is_on(void);
/* Stops sampling, and says so, if the sandbox leaves no way to go on. */
struct pk_sandbox;
void pk_sampler_before_sandbox(const struct pk_sandbox *next);

/* A thread that ends before its first sample is charged to `stack`. */
void pk_sampler_enter_thread(pk_stack stack);
/* Charges the calling thread's time since its last sample. */
void pk_sampler_leave_thread(void);
