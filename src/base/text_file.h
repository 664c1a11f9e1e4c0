/* Turns the bytes of a file that a person saved into UTF-8, and into lines. */
#pragma once

#include "base/buffer.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
    ENCODING_SIGN_SIZE = 4
};

#define NUL_IN_TEXT \
    "it has a NUL character, as UTF-16 without a byte order mark has; save the file as UTF-8"

/* What the byte order mark says, such as "UTF-16LE"; NULL for UTF-8, or without a mark. */
const char *text_marked_encoding(struct bytes file);

/*
 * Appends as much as iconv converts, and leaves the rest in `text`. Returns 0 or the errno:
 * EILSEQ for a broken character, and EINVAL for one that is cut short.
 */
int text_convert(struct bytes *text, const char *from, const char *to, struct buffer *out);

/*
 * Fills an empty buffer with the text: with no byte order mark or padding, and with LF for every
 * line end. Where `wide` is NULL, it is not checked. `line` is the last one, where an error lies.
 */
pk_error *text_decode(struct bytes file, const char *wide, struct buffer *out, uint32_t *line);

/* It may change the line, which lasts until it returns. */
typedef pk_error *line_reader(void *context, char *line, uint32_t number);
/* Gives each line that is not blank, trimmed. Every error starts with "name:line". */
pk_error *text_read_lines(const char *name, struct bytes file, line_reader *read, void *context);

/* Also of no-break spaces, and of the byte order marks that joined files have in the middle. */
char *text_trim(char *text);
