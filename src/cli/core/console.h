/* Messages for the user, on standard error. Control characters in them are shown as escapes. */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>

/* "pikes: text" */
void console_note(const char *format, ...) PRINTF(1, 2);
/* The same for each of these lines, which all end in a newline. */
void console_notes(const char *lines);
/* "pikes: warning: text" */
void console_warning(const char *format, ...) PRINTF(1, 2);
/* The text alone, for lines that start with a file and a line number. */
void console_line(const char *format, ...) PRINTF(1, 2);
/* A line of ASCII that the next one replaces, and that any message removes. So does NULL. */
void console_status(const char *text);

bool console_wants_colour(int fd);

/* These pass each message to console_warning and to console_note. */
extern const struct warning_sink console_warnings, console_note_sink;

/* Writes a whole result to standard output. */
pk_error *console_print(const struct buffer *text);
