/* Asks the kernel about one process, which may end at any moment. */
#pragma once

#include "base/buffer.h"
#include "sources/processes/probe/facts.h"

struct process_state {
    char name[PROGRAM_NAME_SIZE];
    uint32_t ppid;
    bool is_exiting; /* its main thread is, or has */
    bool has_ended;  /* all its threads have, and it waits to be collected */
    bool is_forked;  /* it has executed no program of its own */
    uint64_t birth;  /* tells apart the processes that have had one pid */
    uint64_t stack;  /* changes with each exec; 0 without memory, or if we may not look */
    int status;      /* as from wait, once it is exiting; 0 if we may not look */
};

/* `text` is for scratch. This is false if the process is gone or hidden. */
bool process_read_state(struct buffer *text, uint32_t pid, struct process_state *out);
/* These two may give PK_NOT_KNOWN. */
uint64_t process_read_peak(struct buffer *text, uint32_t pid);
uint64_t process_read_cpu_time(uint32_t pid);

/* Also if /proc hides it. */
bool process_exists(uint32_t pid);
/* A pidfd, or -1. */
int process_open(uint32_t pid);
/* The status of one that has been collected, which Linux keeps since 6.15; or STATUS_NOT_KNOWN. */
int process_read_status(int pidfd);
