/* A blocking I/O call on its way through the checks. */
#pragma once

#include "sources/verifier/agent/sync/sync.h"

#pragma GCC visibility push(hidden)

enum call_trait {
    CALL_READS = 1,
    CALL_WRITES = 2,
    CALL_ACCEPTS = 4,
    CALL_WHOLE = 8,    /* it cannot be made shorter */
    CALL_OPENS = 16,   /* its result is a descriptor */
    CALL_INSTANT = 32, /* it can fail, but does not wait */
    CALL_STDIO = 64,
    CALL_UNTIMED = 128, /* it may wait for as long as it likes, as open does for a FIFO */
    CALL_BYTES = 256,   /* it transfers the `size` bytes at `buffer` */
};

/* Starts one. */
#define CALL_NAMED(text) text, text

struct io_call {
    const char *label;
    char name[16]; /* the same, padded as logs keep it */
    unsigned traits;
    int error; /* what it is made to fail with */
    int descriptor;
    const void *buffer;
    size_t size; /* the pending check may lower it */
    int message_flags;

    uint32_t node; /* of its stack; 0 unless the call is being followed */
    struct pk_watched *watched;
};

#define CALL_CHECKS                                                                     \
    (PK_CHECK_IO | PK_CHECK_HANG | PK_CHECK_PENDING | PK_CHECK_FAULTS | PK_CHECK_IRQL | \
     PK_CHECK_SPECIAL_POOL)

/* It calls verifier_leave. */
bool call_admit(struct io_call *call, pk_stack stack);

/* False, with errno set, if the call is to fail without being made. */
static ALWAYS_INLINE bool call_begin(struct io_call *call)
{
    return !verifier_enter(CALL_CHECKS) || call_admit(call, verifier_stack());
}

/* Returns the result. */
long call_end(struct io_call *call, long result);

/* A call is not watched while a signal handler runs, which may jump out of it. */
struct paused_call {
    struct pk_watched *slot;
    struct pk_watched content;
    uint32_t generation;
};

void call_pause(struct paused_call *paused);
void call_resume(const struct paused_call *paused);

/* The rest is for use between verifier_enter and verifier_leave. */

/* The errno to fail with, or 0. */
int inject_failure(const struct io_call *call, pk_stack stack);
/* Likewise, and it may shorten the call instead. */
int inject_pending(struct io_call *call, pk_stack stack);

void descriptor_opened(int descriptor);
bool descriptor_is_edge_triggered(int descriptor);
/* After a call that closes it, which failed with `error` if that is not 0. */
void descriptor_closed(const char *name, int descriptor, int error, pk_stack stack);

#pragma GCC visibility pop
