/* Reads a log a piece at a time, and converts each piece to UTF-8. */
#include "trace/refs/lines.h"

#include <errno.h>
#include <unistd.h>

enum {
    READ_SIZE = 128 << 10 /* stays in the cache between the read and the scan */
};

void text_window_deinit(struct text_window *window)
{
    buffer_deinit(&window->text);
    buffer_deinit(&window->raw);
}

pk_error *read_at_least(int fd, const char *name, size_t least, struct buffer *out)
{
    while (out->size < least) {
        uint8_t *room = buffer_reserve(out, READ_SIZE);
        TRY_ALLOC(room);
        ssize_t got = read(fd, room, READ_SIZE);
        if (got < 0 && errno != EINTR)
            return error_errno(errno, "%s", name);
        if (!got)
            break;
        out->size += (size_t)MAX(got, 0);
    }
    return NULL;
}

static void drop_front(struct buffer *buffer, size_t size)
{
    if (size)
        memmove(buffer->data, buffer->data + size, buffer->size - size);
    buffer->size -= size;
}

/* Half a character is left for the next time. At the end it is dropped: the log was cut there. */
static pk_error *convert(struct text_window *window)
{
    struct bytes rest = buffer_bytes(&window->raw);
    int errnum = text_convert(&rest, window->wide, "UTF-8", &window->text);
    window->converted += window->raw.size - rest.size;
    drop_front(&window->raw, window->raw.size - rest.size);
    TRY(buffer_check(&window->text));
    if (!errnum || errnum == EINVAL)
        return NULL;
    return error_errno(errnum, "%s: byte %ju cannot be read as %s", window->name,
                       (uintmax_t)window->converted, window->wide);
}

pk_error *text_window_advance(struct text_window *window, size_t used)
{
    drop_front(&window->text, used);
    struct buffer *to = window->knows_encoding && !window->wide ? &window->text : &window->raw;
    /* A pipe gives little at a time, and what was kept is scanned again after each call. */
    size_t wanted = to->size + MAX(window->text.size, ENCODING_SIGN_SIZE);
    TRY(read_at_least(window->fd, window->name, wanted, to));
    window->is_at_end = to->size < wanted;
    if (!window->knows_encoding)
        window->wide = text_marked_encoding(buffer_bytes(&window->raw));
    window->knows_encoding = true;
    if (window->wide)
        return convert(window);
    if (window->raw.size) {
        buffer_append(&window->text, window->raw.data, window->raw.size);
        buffer_deinit(&window->raw);
    }
    return buffer_check(&window->text);
}
