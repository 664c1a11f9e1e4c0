/* Makes any bytes safe inside JSON, XML, CSV or a terminal. The result is always UTF-8. */
#pragma once

#include "base/buffer.h"

enum escape_style {
    ESCAPE_JSON,     /* inside a string; bytes that are not UTF-8 become U+FFFD */
    ESCAPE_XML,      /* in text or an attribute; controls that XML forbids become U+2400 on */
    ESCAPE_TERMINAL, /* one line: \n, \x1b, \u202e, and \xff for a byte that is not UTF-8 */
    ESCAPE_QUOTED,   /* the same between double quotes: also \" and \\ */
    ESCAPE_CSV,      /* a whole cell: quoted if need be, with ' before what looks like a formula */
};

/* Whether escaping would leave it as it is. */
bool escape_is_plain(struct bytes text, enum escape_style style);
void escape_append(struct buffer *out, struct bytes text, enum escape_style style);
/* Escapes what the buffer holds from the offset `start` on. */
void escape_in_place(struct buffer *out, size_t start, enum escape_style style);

/* These add no quotes around the text. */
static inline void escape_json(struct buffer *out, struct bytes text)
{
    escape_append(out, text, ESCAPE_JSON);
}

static inline void escape_xml(struct buffer *out, struct bytes text)
{
    escape_append(out, text, ESCAPE_XML);
}

static inline void escape_terminal(struct buffer *out, struct bytes text)
{
    escape_append(out, text, ESCAPE_TERMINAL);
}

static inline void escape_terminal_string(struct buffer *out, const char *text)
{
    escape_terminal(out, bytes_of_string(text));
}

/*
 * Formats one line, or a part of one, and escapes it for a terminal. Only the line breaks that
 * the format starts or ends with stay as they are.
 */
void terminal_printf(struct buffer *out, const char *format, ...) PRINTF(2, 3);

/* A C string as a JSON value: with its quotes, or null. */
void escape_json_string(struct buffer *out, const char *text);
/* Appends a word as a shell would need it typed. */
void append_shell_word(struct buffer *out, const char *word);
