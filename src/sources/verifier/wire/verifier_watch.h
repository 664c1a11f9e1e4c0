/*
 * The requests that a verified process has outstanding. The tool watches them for the check `hang`,
 * so that the process needs no thread or timer for it.
 */
#pragma once

#include <signal.h>
#include <stdint.h>
#include <time.h>

/* Ends a blocked call that is cancelled by force. A process that does not expect it ignores it. */
#define PK_CANCEL_SIGNAL SIGURG

enum {
    PK_WATCHED_FIRST = 16,
    PK_WATCHED_CALLS = 1 << 16,
    PK_WATCHED_REQUESTS = 1 << 20,
    PK_WATCHED_RINGS = 256,
};

enum pk_watched_kind {
    PK_WATCHED_CALL,
    PK_WATCHED_DECLARED,
    PK_WATCHED_AIO,  /* it is in progress while the word at `status` is EINPROGRESS */
    PK_WATCHED_RING, /* it is known to be while that word equals its ring's `reaped` */
};

/* What the tool has done about a request. */
enum pk_watched_mark {
    PK_MARK_LATE = 1,
    PK_MARK_CANCEL_LATE = 2,
    PK_MARK_FORCED = 4,
};

/* The tool copies one between two loads of `started`. */
struct pk_watched {
    uint64_t started;   /* 0 if there is nothing to watch */
    uint64_t cancelled; /* when that was asked for, or 0 */
    uint64_t address;
    uint64_t status;
    uint32_t stack; /* a node */
    uint32_t tid;
    int32_t descriptor; /* or -1 */
    uint8_t kind;
    uint8_t ring;
    uint8_t marks;
    char name[17];
};

struct pk_watch {
    uint32_t call_count; /* this and the next: how many items of their tables may be in use */
    uint32_t request_count;
    uint32_t forced; /* a futex that the tool rings when it has marked a request as forced */
    uint32_t takes_cancel_signal;
    uint32_t reaped[PK_WATCHED_RINGS];
};

/* Nanoseconds, to within a few milliseconds. It costs less than any other clock. */
static inline uint64_t pk_watch_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}
