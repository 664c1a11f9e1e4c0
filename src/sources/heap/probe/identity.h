/* Finds a recorded process in /proc, where it may have another id than it knows of, and its state.
 */
#pragma once

#include "sources/heap/tables/tracker.h"

#include <sys/types.h>

bool identity_is_in_other_namespace(const struct heap_process *process);
/* The pid by which we know it. 0 if it is in another pid namespace, and is not found. */
pid_t identity_find(const struct heap_process *process);
/* A thread's id in its own pid namespace, or 0. */
uint32_t identity_own_id(pid_t tid);

/*
 * Root without CAP_SYS_PTRACE, as in a container, may read a process only as that one's user. These
 * change the calling thread's ids for files. The first returns false if it has changed nothing.
 */
bool identity_assume(pid_t tid);
void identity_resume(void);

/* The most bytes that its process has had resident, or 0 if it is gone. */
uint64_t identity_peak_rss(pid_t tid);
/* Whether the thread is gone, or has been killed and will be. */
bool identity_is_ending(pid_t tid);
/* Whether it has a seccomp filter beside those that it has inherited from us. */
bool identity_has_own_filter(pid_t tid);
