/*
 * Shared memory in which each process with the interposer says what becomes of it. It is apart from
 * the session's pool, so it works without a session and whatever that does when it is full.
 */
#pragma once

#include <stdint.h>

/* "ID:KEY": a System V id, and the log's key in hexadecimal. */
#define PK_PROCESS_LOG_VARIABLE "PIKES_PROCESSES"

enum {
    PK_PROCESS_MESSAGES = 256,
    PK_PROCESS_TEXT_SIZE = 476,
    /* Values of `state`. Any other is the owner word of a process that is filling the message. */
    PK_MESSAGE_FREE = 0,
    PK_MESSAGE_READY = 1,
};

enum pk_process_news {
    PK_PROCESS_STARTED,     /* text: its program */
    PK_PROCESS_FORKED,      /* other: its parent */
    PK_PROCESS_EXEC,        /* text: the program; value: an enum pk_obstacle */
    PK_PROCESS_EXEC_FAILED, /* so it goes on as it was */
    PK_PROCESS_UNOBSERVED,  /* text: the source, a NUL, and the reason */
    PK_PROCESS_ENDED,       /* other: itself or a child; value: the status, as from wait */
};

struct pk_process_message {
    uint64_t state;
    uint64_t sequence; /* from 1 */
    uint64_t sender;   /* an owner word */
    uint32_t news;
    uint32_t other; /* a pid in the sender's namespace */
    int32_t value;
    char text[PK_PROCESS_TEXT_SIZE];
};

struct pk_process_log {
    uint64_t key;
    uint64_t sequence; /* of the last message */
    uint32_t is_closed;
    uint32_t doorbell; /* a futex, for the tool */
    uint32_t passes;   /* a futex: how often the tool has made room */
    uint32_t stuck_at; /* `passes` plus 1, when a process gave up waiting for room */
    uint32_t lost;     /* messages that found no room */
    struct pk_process_message messages[PK_PROCESS_MESSAGES];
    /*
     * Strings, up to an empty one: the library to preload, and then what a program's environment
     * must have, as "NAME=value", or must not have, as "NAME".
     */
    char settings[];
};
