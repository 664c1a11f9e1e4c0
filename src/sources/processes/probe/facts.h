/* What is learnt about a process at one moment, from outside it or from the interposer. */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "sources/processes/events.h"

enum {
    PROGRAM_NAME_SIZE = 16,
    STATUS_NOT_KNOWN = -1,
};

enum fact_kind {
    /* From the follower. */
    SEEN_PROCESS, /* ppid, parent_tid, flags */
    SEEN_EXEC,    /* name */
    SEEN_COMMAND, /* command, of the exec at `since` */
    SEEN_PROGRAM, /* name, command: it has executed this at some time since the last look */
    SEEN_USAGE,   /* cpu_ns, and peak_rss since the exec at `since`; flags */
    SEEN_END,     /* status, cpu_ns, and peak_rss since `since` */
    /* From the process log, and from the recorder itself. */
    TOLD_FORK,        /* ppid */
    TOLD_EXEC,        /* ppid, name, command, peak_rss: it is about to try */
    TOLD_EXEC_FAILED, /* nothing */
    TOLD_START,       /* name */
    TOLD_EXIT,        /* status, peak_rss */
    TOLD_COLLECTED,   /* ppid that waited, status; cpu_ns and peak_rss with its children's */
};

struct fact {
    enum fact_kind kind;
    uint32_t pid;
    int64_t time; /* CLOCK_BOOTTIME */
    uint64_t order;
    uint32_t ppid;
    uint32_t parent_tid;
    uint32_t flags; /* enum pk_program_flag */
    int status;     /* as from wait, or STATUS_NOT_KNOWN */
    int64_t since;  /* 0 for whatever program it runs */
    uint64_t cpu_ns;
    bool may_be_running; /* the kernel adds a running thread's time only at its tick */
    uint64_t peak_rss;
    char name[PROGRAM_NAME_SIZE];
    char *command; /* it owns this */
};

typedef ARRAY(struct fact) fact_list;

void fact_list_deinit(fact_list *list);
/* Takes over its command, also if it fails. */
pk_error *fact_add(fact_list *list, struct fact fact);
/* Empties `from` into `to`. */
pk_error *facts_move(fact_list *to, fact_list *from);
