/* Streams a text file as UTF-8, whatever it was saved as, through a window of bounded size. */
#pragma once

#include "base/text_file.h"

/* Give a zeroed one its `fd` and `name`. */
struct text_window {
    int fd;
    const char *name;
    struct buffer text; /* what has been read and not let go */
    bool is_at_end;     /* nothing follows `text` */

    struct buffer raw;  /* not yet converted */
    uint64_t converted; /* bytes of the file before `raw` */
    bool knows_encoding;
    const char *wide; /* the encoding, or NULL for UTF-8 */
};

void text_window_deinit(struct text_window *window);
/* Lets go of the first `used` bytes of the text, and reads on. */
pk_error *text_window_advance(struct text_window *window, size_t used);
/* Reads until `out` has `least` bytes or the file ends. */
pk_error *read_at_least(int fd, const char *name, size_t least, struct buffer *out);

/* The text keeps its mark, as U+FEFF in UTF-8. */
static inline struct bytes without_byte_order_mark(struct bytes line)
{
    bool has_mark = line.size >= 3 && memcmp(line.data, BYTE_ORDER_MARK, 3) == 0;
    return has_mark ? bytes_of(line.data + 3, line.size - 3) : line;
}
