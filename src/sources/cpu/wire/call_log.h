/*
 * The shared memory in which programs tell the recorder the stacks of their system calls, where the
 * kernel gives only the times. A call that finds no room is left out, and so its time has no stack.
 */
#pragma once

#include <stdalign.h>
#include <stdint.h>

#define PK_CALL_LOG_VARIABLE "PIKES_CALL_LOG"

enum {
    PK_LOGGED_CALLS = 1024,
    PK_LOGGED_FRAMES = 506,
};

enum pk_logged_state {
    PK_LOGGED_FREE,
    PK_LOGGED_WRITING,
    PK_LOGGED_READY,
};

/* As a call's number: its argument is the address of a page that has the stubs of patches. */
#define PK_LOGGED_STUBS UINT64_MAX

struct pk_logged_call {
    uint8_t state;
    uint8_t is_cut;
    uint16_t frame_count;
    uint32_t pid;
    uint32_t tid;
    uint32_t brief_ns; /* if not 0, it stands for this much time in calls too brief to be told */
    int64_t start;     /* CLOCK_BOOTTIME */
    int64_t end;
    uint64_t number;
    uint64_t argument;                 /* its first */
    uint64_t frames[PK_LOGGED_FRAMES]; /* the address after the call, and return addresses */
};

struct pk_call_log {
    uint64_t key;
    alignas(64) uint64_t count; /* of calls ever begun; each has that position, modulo the room */
    alignas(64) struct pk_logged_call calls[PK_LOGGED_CALLS];
};
