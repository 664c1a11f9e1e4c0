/* Reads the files of /proc, which may go away at any moment. */
#pragma once

#include "base/buffer.h"

/* The text of the file whose path `format` gives, or "". It replaces what `text` held. */
char *proc_read(struct buffer *text, const char *format, ...) PRINTF(2, 3);

/* The last number on the line of a status file with that label, such as "\nNSpid:"; or 0. */
uint64_t proc_number(const char *text, const char *label, int base);
/* A field of a stat file, numbered as in proc(5), from the third on; "" if there is none. */
const char *proc_stat_field(const char *text, int number);
/* False without /proc, or if its pids are those of another namespace. */
bool proc_has_our_pids(void);
