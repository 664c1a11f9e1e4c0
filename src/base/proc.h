/* Reads the files of /proc, which may go away at any moment. */
#pragma once

#include "base/buffer.h"

/* The text of the file whose path `format` gives, or "". It replaces what `text` held. */
char *proc_read(struct buffer *text, const char *format, ...) PRINTF(2, 3);

/* What follows a label, such as "\nState:\t", in a status file; or "". */
const char *proc_after(const char *text, const char *label);
/* A size in a status file, such as that after "\nVmRSS:"; or 0. */
uint64_t proc_bytes(const char *text, const char *label);
/* The last number on the line of a status file with that label, such as "\nNSpid:"; or 0. */
uint64_t proc_number(const char *text, const char *label, int base);
/* The same in decimal, from /proc/TID/status. */
uint32_t proc_status_number(uint32_t tid, const char *label);
/* A field of a stat file, numbered as in proc(5), from the third on; "" if there is none. */
const char *proc_stat_field(const char *text, int number);
/* A thread's state, such as 'R' or 'Z'; 0 if it is gone. */
char proc_thread_state(uint32_t pid, uint32_t tid);
/* False without /proc, or if its pids are those of another namespace. */
bool proc_has_our_pids(void);
