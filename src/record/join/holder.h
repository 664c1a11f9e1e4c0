/*
 * The holder is the process that uses ptrace. It shares pikes' memory and descriptors, and outlives
 * a kill of pikes by a moment, in which it mends the calls of the threads that it has stopped. When
 * it ends, the kernel lets go of whatever it still holds.
 */
#pragma once

#include "base/error.h"

typedef pk_error *holder_function(void *context);

/* Calls the function in a new holder, which must start no thread. One runs at a time. */
pk_error *holder_run(holder_function *function, void *context);

/* Whether pikes has been killed, so that the holder is to begin nothing new. */
bool holder_is_orphan(void);

/* From the holder: has the thread that waits in holder_run make this call. */
pk_error *holder_call_back(holder_function *function, void *context);
