/* A thread that the recorder follows with ptrace, and what to do at each of its system calls. */
#pragma once

#include "sources/syscalls/probe/call_queue.h"
#include "sources/syscalls/probe/restart.h"

enum tracee_stage {
    STAGE_COMMAND,     /* pikes' own child, which is looking for the command */
    STAGE_BEFORE_EXEC, /* its agent records its calls, but cannot record an exec that succeeds */
    STAGE_NO_AGENT,    /* it is being loaded, or is static. It is let go once an agent starts. */
    STAGE_BESIDE_AGENT /* it has calls that its agent cannot see */
};

/* What all tracees share. */
struct tracing {
    struct call_queue queue;
    struct pk_call_set chosen;
    const char *library; /* the agents' */
};

struct tracee {
    struct pk_process_access access;
    struct caller caller;
    enum tracee_stage stage;
    bool has_new_code;
    bool has_asked_for_filters; /* with its last call */
    int library_fd;             /* while the loader has the agents' library open; or -1 */
    uint64_t library_start, library_end;

    bool is_in_call;
    bool is_recording; /* that call */
    long number;
    struct restart restart;
    int64_t start;
    int64_t delay_at_start;
    int schedule_fds[2]; /* the schedstat of the thread and of its tracer; or -1 */
    struct pk_described_call call;
    perf_stack stack;
};

/* NULL if memory ran out. A `parent` is the thread that made it, and gives it its stage. */
struct tracee *tracee_create(struct tracing *tracing, uint32_t tid, enum tracee_stage stage,
                             const struct tracee *parent);
void tracee_destroy(struct tracee *tracee);

/* The path or peer that a descriptor of another process has now. False if it is not known. */
bool name_descriptor_of(uint32_t pid, uint32_t tid, int fd, struct pk_text *out);

/* It has stopped at the start or the end of a system call. False if it is to be let go. */
bool tracee_stopped_in_call(struct tracing *tracing, struct tracee *tracee);
/* Its exec has succeeded, and has not returned yet. */
void tracee_replaced_program(struct tracing *tracing, struct tracee *tracee);
