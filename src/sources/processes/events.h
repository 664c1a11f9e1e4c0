/*
 * The events of Pikes-Processes, whose pid and process name are those of the process that they
 * tell of. Readers give them only on request, so they are not among a program's own events.
 */
#pragma once

#include "wire/layout.h"

#define PK_PROCESSES_PROVIDER "Pikes-Processes"

enum pk_program_flag {
    PK_PROGRAM_FORKED = 1,      /* it is a copy of its parent, and has executed no other program */
    PK_PROGRAM_WAS_RUNNING = 2, /* before the recording, so the event's time is not its start */
    PK_PROGRAM_REPLACES = 4,    /* the process's last program executed this one */
    PK_PROGRAM_MAY_HIDE = 8,    /* short-lived children of it may have gone unseen */
};

/*
 * A program begins; the first of a process does so at the fork. `ppid`, and `parent_tid` of the
 * thread that forked, are 0 if they are not known. `command` is quoted as for a shell, and is empty
 * if it is not known.
 */
#define PK_PROGRAM_START_FIELDS(F) F(U32, ppid) F(U32, parent_tid) F(U32, flags) F(TEXT, command)
PK_EVENT_STRUCT(pk_program_start, PK_PROGRAM_START_FIELDS);

enum pk_program_ending {
    PK_PROGRAM_ENDED,    /* nothing more is known */
    PK_PROGRAM_EXITED,   /* `status` is its exit status */
    PK_PROGRAM_KILLED,   /* `status` is the signal */
    PK_PROGRAM_REPLACED, /* by exec */
    PK_PROGRAM_RUNNING,  /* it has not ended, but the recording has */
};

enum pk_program_bound {
    PK_CPU_TIME_AT_LEAST = 1, /* it was last read some time before the end */
    PK_PEAK_RSS_AT_LEAST = 2,
};

#define PK_NOT_KNOWN UINT64_MAX

/* `cpu_ns` and `peak_rss`, in bytes, leave out its children. Either may be PK_NOT_KNOWN. */
#define PK_PROGRAM_END_FIELDS(F) \
    F(U8, ending) F(U8, bounds) F(U32, status) F(U64, cpu_ns) F(U64, peak_rss)
PK_EVENT_STRUCT(pk_program_end, PK_PROGRAM_END_FIELDS);

/* A running program's command again, beside events that are read without those before them. */
#define PK_PROGRAM_COMMAND_FIELDS(F) F(TEXT, command)

#define PK_EACH_PROGRAM_EVENT(X)                             \
    X(PK_PROGRAM_START, 1, "Start", PK_PROGRAM_START_FIELDS) \
    X(PK_PROGRAM_END, 2, "End", PK_PROGRAM_END_FIELDS)       \
    X(PK_PROGRAM_COMMAND, 3, "Command", PK_PROGRAM_COMMAND_FIELDS)

enum pk_program_event {
    PK_EACH_PROGRAM_EVENT(PK_AS_EVENT_ID)
};
