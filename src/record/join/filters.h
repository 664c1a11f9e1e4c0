/* What a running process's seccomp filters would do to the system calls that joining it takes. */
#pragma once

#include "base/error.h"
#include "record/perf/procfs.h"
#include "wire/sandbox.h"

#include <sys/types.h>

/* A zeroed one stands for no filter. */
struct filters {
    bool are_unread;     /* there are some, and filters_read has yet to look */
    bool forbid_restart; /* restart_syscall, through which a stopped sleep goes on */
    const char *refusal; /* why it cannot be joined, or NULL */
    struct pk_sandbox verdicts;
};

/* Stops no thread. It fails if there is a filter that this user cannot read. */
pk_error *filters_init(struct filters *filters, const thread_list *threads);
/* From a thread that ptrace has stopped. */
void filters_read(struct filters *filters, pid_t tid);
