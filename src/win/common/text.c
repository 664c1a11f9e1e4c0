/* WCHAR is UTF-32. Nothing here depends on the locale or on alignment. */
#include "win/common/text.h"

#include "base/utf8.h"

void wide_append(struct buffer *out, struct bytes text, size_t width)
{
    size_t units = text.size / width;
    if (width == sizeof(wchar_t) || !units) {
        buffer_append(out, text.data, units * width);
        return;
    }
    uint8_t *to = buffer_reserve(out, units * sizeof(wchar_t));
    if (!to)
        return;
    for (const uint8_t *at = text.data, *end = at + units * width; at < end;) {
        uint32_t character = width == 2   ? utf16_next(&at, end)
                             : *at < 0x80 ? *at++
                                          : utf8_next(&at, end);
        store_u32(to, character == UTF8_INVALID ? UTF8_REPLACEMENT : character);
        to += sizeof(wchar_t);
    }
    buffer_commit(out, to);
}

void wide_append_string(struct buffer *out, const char *text)
{
    wide_append(out, bytes_of(text, strlen(text) + 1), 1);
}

void caller_append_string(struct buffer *out, const char *text, bool is_wide)
{
    if (is_wide)
        wide_append_string(out, text);
    else
        buffer_append(out, text, strlen(text) + 1);
}

struct bytes caller_string(const void *text, size_t limit, bool is_wide)
{
    const uint8_t *start = text;
    size_t size = 0, width = is_wide ? sizeof(wchar_t) : 1;
    while (text && limit - size >= width && (is_wide ? load_u32(start + size) : start[size]))
        size += width;
    return bytes_of(text, size);
}

const char *caller_text(struct buffer *out, const void *text, size_t limit, bool is_wide)
{
    struct bytes string = caller_string(text, limit, is_wide);
    buffer_clear(out);
    if (is_wide)
        utf8_append_wide(out, string, sizeof(wchar_t));
    else
        buffer_append(out, string.data, string.size);
    return buffer_string(out);
}
