/*
 * Shared memory in which each process with the interposer says what becomes of it. It is apart from
 * the session's pool, so it works without a session and whatever that does when it is full.
 */
#pragma once

#include <stdint.h>
#include <sys/resource.h>

/* "ID:KEY": a System V id, and the log's key in hexadecimal. */
#define PK_PROCESS_LOG_VARIABLE "PIKES_PROCESSES"

enum {
    PK_PROCESS_MESSAGES = 256,
    PK_PROCESS_TEXT_SIZE = 452,
    PK_ARGUMENT_PART = PK_PROCESS_TEXT_SIZE - 2,
    PK_MOST_ARGUMENT_BYTES = 32 << 10,
    /* Values of `state`. Any other is the owner word of a process that is filling the message. */
    PK_MESSAGE_FREE = 0,
    PK_MESSAGE_READY = 1,
};

enum pk_process_news {
    PK_PROCESS_STARTED, /* text: its program */
    PK_PROCESS_FORKED,  /* other: its parent */
    PK_PROCESS_EXEC,    /* text: the program; value: an enum pk_obstacle; other: its parent, after a
                           vfork; usage: its peak */
    PK_PROCESS_EXEC_FAILED, /* so it goes on as it was */
    PK_PROCESS_UNOBSERVED,  /* text: the source, a NUL, and the reason */
    PK_PROCESS_ENDED, /* other: itself or a child; value: the status, as from wait; usage: likewise
                       */
    PK_PROCESS_ARGUMENTS, /* of the next exec. text: `value` bytes, from the offset `other` */
    PK_PROCESS_EXITING,   /* value: the status, as from wait; usage: its peak */
};

/* It is not known if the peak is 0. */
struct pk_process_usage {
    uint64_t cpu_ns;
    uint64_t peak_rss; /* bytes */
};

static inline struct pk_process_usage pk_process_usage_of(const struct rusage *usage)
{
    int64_t microseconds = (usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * 1000000 +
                           usage->ru_utime.tv_usec + usage->ru_stime.tv_usec;
    return (struct pk_process_usage){.cpu_ns = (uint64_t)microseconds * 1000,
                                     .peak_rss = (uint64_t)usage->ru_maxrss << 10};
}

struct pk_process_message {
    uint64_t state;
    uint64_t sequence; /* from 1 */
    uint64_t sender;   /* an owner word */
    int64_t time;      /* CLOCK_BOOTTIME */
    struct pk_process_usage usage;
    uint32_t news;
    uint32_t other; /* a pid in the sender's namespace */
    int32_t value;
    char text[PK_PROCESS_TEXT_SIZE];
};

/* A system-call instruction, with the bytes around its start that its patch takes over. */
struct pk_site {
    uint32_t offset; /* in its segment */
    uint8_t before;
    uint8_t after;
    uint16_t kind; /* the processor's own */
};

enum {
    PK_KNOWN_SEGMENTS = 8,
    PK_KNOWN_SITES = 768,
};

/* What one process has found in a segment of code, for the others. The tool does not read it. */
struct pk_known_sites {
    uint64_t key;
    uint64_t proof; /* 0 until the rest is written */
    uint32_t found;
    uint32_t missed;
    uint32_t count;
    struct pk_site sites[PK_KNOWN_SITES];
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
    struct pk_known_sites known_sites[PK_KNOWN_SEGMENTS];
    /*
     * Strings, up to an empty one: the library to preload, and then what a program's environment
     * must have, as "NAME=value", or must not have, as "NAME".
     */
    char settings[];
};

/* For PK_PROCESS_UNOBSERVED: the sources that miss a child if no agent is put in it. */
#define PK_SOURCES_OF_CHILDREN "children"
