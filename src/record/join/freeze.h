/*
 * Shows a joined process's memory as it is at one moment. Its threads are held only while it forks
 * a copy, which never runs, shares its descriptors, and is hidden from its own waits.
 */
#pragma once

#include "base/error.h"

#include <sys/types.h>

struct freezing {
    pid_t pid;
    bool may_copy; /* without a copy, the threads are held until `examine` has returned */
    void *context;
    /* For each thread, when all have stopped. It runs in the holder, and may read registers. */
    pk_error *(*note_thread)(void *context, pid_t tid);
    /* `tid` is the copy, or else a thread of the process. */
    pk_error *(*examine)(void *context, pid_t tid);
};

pk_error *freeze(const struct freezing *freezing);
