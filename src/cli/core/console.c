/* Writes one message as one line, so that text from a file cannot drive the terminal. */
#include "cli/core/console.h"

#include "base/escape.h"
#include "base/file.h"
#include "base/macros.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void console_status(const char *text)
{
    static int width;
    if (!text && !width)
        return;
    fprintf(stderr, "\r%-*s%s", width, text ? text : "", text ? "" : "\r");
    width = text ? MAX(width, (int)strlen(text)) : 0;
}

static void print_line(const char *prefix, struct buffer *line)
{
    escape_in_place(line, 0, ESCAPE_TERMINAL);
    console_status(NULL);
    fprintf(stderr, "%s%s\n", prefix, line->failed ? "out of memory" : buffer_string(line));
}

void console_note(const char *format, ...)
{
    AUTO_BUFFER struct buffer line = {0};
    BUFFER_PRINT_ARGUMENTS(&line, format);
    print_line("pikes: ", &line);
}

void console_notes(const char *lines)
{
    for (const char *end; (end = strchr(lines, '\n')); lines = end + 1)
        console_note("%.*s", (int)(end - lines), lines);
}

void console_warning(const char *format, ...)
{
    AUTO_BUFFER struct buffer line = {0};
    BUFFER_PRINT_ARGUMENTS(&line, format);
    print_line("pikes: warning: ", &line);
}

void console_line(const char *format, ...)
{
    AUTO_BUFFER struct buffer line = {0};
    BUFFER_PRINT_ARGUMENTS(&line, format);
    print_line("", &line);
}

pk_error *console_print(const struct buffer *text)
{
    TRY(buffer_check(text));
    return file_write_all(STDOUT_FILENO, "standard output", buffer_bytes(text));
}

static void warn(void *context, const char *message)
{
    (void)context;
    console_warning("%s", message);
}

const struct warning_sink console_warnings = {warn, NULL};

bool console_wants_colour(int fd)
{
    const char *no_colour = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    return isatty(fd) && !(no_colour && *no_colour) && !(terminal && strcmp(terminal, "dumb") == 0);
}

static void note(void *context, const char *message)
{
    (void)context;
    console_note("%s", message);
}

const struct warning_sink console_note_sink = {note};
