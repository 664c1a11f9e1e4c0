/* Reads and writes UTF-8 sequences. */
#include "base/utf8.h"

uint8_t *utf8_store(uint8_t *to, uint32_t character)
{
    if (character < 0x80) {
        *to++ = (uint8_t)character;
        return to;
    }
    if (character >= UTF8_INVALID || (character >= 0xd800 && character < 0xe000))
        character = UTF8_REPLACEMENT;
    int following = 1 + (character >= 0x800) + (character >= 0x10000);
    *to++ = (uint8_t)(0xff80 >> following | character >> 6 * following);
    while (following--)
        *to++ = 0x80 | (character >> 6 * following & 0x3f);
    return to;
}

struct bytes wide_string_at(struct bytes bytes, size_t offset)
{
    size_t start = MIN(offset, bytes.size), end = start;
    while (end + 2 <= bytes.size && load_u16(bytes.data + end))
        end += 2;
    return bytes_of(bytes.data + start, end - start);
}

void utf8_append_wide(struct buffer *out, struct bytes text, size_t width)
{
    uint8_t *to = buffer_reserve(out, 2 * text.size + UTF8_MAX);
    if (!to)
        return;
    size_t at = 0;
    while (text.size - at >= width) {
        uint64_t four = width == 2 && text.size - at >= 8 ? load_u64(text.data + at) : UINT64_MAX;
        if (!(four & UINT64_C(0xff80ff80ff80ff80))) {
            four |= four >> 8;
            store_u32(to, (uint32_t)((four & 0xffff) | (four >> 16 & 0xffff0000)));
            to += 4;
            at += 8;
            continue;
        }
        const uint8_t *next = text.data + at;
        uint32_t unit = width == 2 ? utf16_next(&next, text.data + text.size) : load_u32(next);
        at = width == 2 ? (size_t)(next - text.data) : at + width;
        if (LIKELY(unit < 0x80))
            *to++ = (uint8_t)unit;
        else
            to = utf8_store(to, unit);
    }
    buffer_commit(out, at < text.size ? utf8_store(to, UTF8_REPLACEMENT) : to);
}

bool utf8_is_valid(struct bytes text)
{
    for (size_t at = 0; at < text.size;) {
        const uint8_t *next = text.data + at;
        if (utf8_next(&next, text.data + text.size) == UTF8_INVALID)
            return false;
        at = (size_t)(next - text.data);
    }
    return true;
}

void utf8_append_valid(struct buffer *out, struct bytes text)
{
    if (!text.size)
        return;
    const uint8_t *copied = text.data, *end = text.data + text.size;
    for (const uint8_t *at = copied; at < end;) {
        const uint8_t *start = at;
        if (*at < 0x80) {
            at++;
        } else if (utf8_next(&at, end) == UTF8_INVALID) {
            buffer_append(out, copied, (size_t)(start - copied));
            buffer_append_string(out, "\xef\xbf\xbd");
            copied = at;
        }
    }
    buffer_append(out, copied, (size_t)(end - copied));
}
