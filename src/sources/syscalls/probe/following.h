/* Follows a thread and all that it starts with ptrace, from the calling thread. */
#pragma once

#include "sources/syscalls/probe/tracee.h"

/* Stops the thread, which following_run lets go on. Returns 0 or an errno. */
int following_seize(uint32_t tid);

/*
 * Returns when all have ended or been let go, or when a signal comes while *should_stop is set.
 * If it gives false, the calling thread must end, so that the kernel lets go of the rest.
 */
bool following_run(struct tracing *tracing, uint32_t tid, enum tracee_stage stage,
                   const bool *should_stop);
