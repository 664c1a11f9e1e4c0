/* Starts the tool's background threads. */
#pragma once

#include "base/error.h"

#include <pthread.h>

/* The thread takes no signals but the SIGBUS of its own reads, from a mapped file that was cut
 * short. */
pk_error *start_quiet_thread(pthread_t *thread, void *(*function)(void *), void *context);

/* Whether this thread may run on more than one. */
bool has_other_processors(void);

/*
 * Moves this thread elsewhere if it is on that processor, and leaves it free to move again. The
 * kernel tends to run a helper where the thread that woke it runs, above all in a virtual machine.
 */
void thread_avoid_processor(int processor);

/* Under a tight limit on addresses, makes later threads take less. libc's take 72 MB each. */
void threads_fit_to_address_limit(void);
