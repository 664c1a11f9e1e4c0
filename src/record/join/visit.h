/*
 * Puts the agents in one running process, and takes them out. Each call is one try. If its error's
 * errnum is EAGAIN, the process is as it was, and a later try may succeed.
 */
#pragma once

#include "base/error.h"
#include "wire/join.h"

#include <sys/types.h>

struct visit {
    pid_t pid;
    const char *library;
    struct pk_join_request request;
    int64_t patience; /* for threads to stop while others are held, in nanoseconds */
    uint64_t state;   /* the address of the library's pk_join_state, once that is known */
};

pk_error *visit_join(struct visit *visit);
/* It does nothing to a process that the request's session is not in. */
pk_error *visit_leave(struct visit *visit);

/* Whether the session is in the process. It stops no thread, and is false after an exec. */
bool visit_is_joined(const struct visit *visit);
