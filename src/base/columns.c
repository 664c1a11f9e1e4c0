/* Measures and pads text for a terminal. */
#include "base/columns.h"

#include "base/escape.h"
#include "base/utf8.h"

#include <locale.h>
#include <wchar.h>

size_t character_width(uint32_t character)
{
    static locale_t unicode;
    if (character < 0x300 || (!unicode && !(unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL))))
        return 1;
    locale_t before = uselocale(unicode);
    int width = wcwidth((wchar_t)character);
    uselocale(before);
    return width < 0 ? 1 : (size_t)width;
}

size_t text_width(struct bytes text)
{
    size_t width = 0;
    for (size_t at = 0; at < text.size;) {
        const uint8_t *next = text.data + at;
        width += character_width(utf8_next(&next, text.data + text.size));
        at = (size_t)(next - text.data);
    }
    return width;
}

void append_spaces(struct buffer *out, size_t count)
{
    uint8_t *room = buffer_reserve(out, count);
    if (room)
        buffer_commit(out, (uint8_t *)memset(room, ' ', count) + count);
}

/* Returns how many spaces it lacks. */
static size_t append_measured(struct buffer *out, const char *text, size_t width)
{
    size_t start = out->size;
    escape_terminal(out, bytes_of_string(text));
    size_t used = out->failed ? 0 : text_width(bytes_of(out->data + start, out->size - start));
    return width - MIN(used, width);
}

void append_left(struct buffer *out, const char *text, size_t width)
{
    append_spaces(out, append_measured(out, text, width));
}

void append_right(struct buffer *out, const char *text, size_t width)
{
    size_t start = out->size, padding = append_measured(out, text, width);
    out->size = start;
    append_spaces(out, padding);
    escape_terminal(out, bytes_of_string(text));
}
