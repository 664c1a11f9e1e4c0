/* UTF-8, and the wide encodings that become it. */
#pragma once

#include "base/buffer.h"

enum {
    UTF8_MAX = 4,
    UTF8_REPLACEMENT = 0xfffd,
    UTF8_INVALID = 0x110000
};

/*
 * Reads one character and moves *at, which is before `end`. Bytes that are not UTF-8 give
 * UTF8_INVALID, once for each longest start of a sequence, as Unicode recommends.
 */
static inline uint32_t utf8_next(const uint8_t **at, const uint8_t *end)
{
    uint8_t lead = *(*at)++;
    if (lead < 0x80)
        return lead;
    if (lead < 0xc2 || lead > 0xf4)
        return UTF8_INVALID;
    int following = 1 + (lead >= 0xe0) + (lead >= 0xf0);
    uint32_t character = lead & (0x3f >> following);
    /* The second byte's range rules out long forms, surrogates and numbers past U+10FFFF. */
    uint8_t lowest = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
    uint8_t highest = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
    for (; following; following--, lowest = 0x80, highest = 0xbf) {
        if (*at == end || **at < lowest || **at > highest)
            return UTF8_INVALID;
        character = character << 6 | (*(*at)++ & 0x3f);
    }
    return character;
}

/*
 * The same for UTF-16LE, with two bytes or more before `end`. Payloads are converted by this and
 * not by iconv, since it runs for every string of an .etl file and must get past a lone surrogate.
 */
static inline uint32_t utf16_next(const uint8_t **at, const uint8_t *end)
{
    uint32_t unit = load_u16(*at);
    *at += 2;
    if (LIKELY(unit >> 11 != 0xd800 >> 11))
        return unit;
    if (unit >= 0xdc00 || end - *at < 2 || load_u16(*at) >> 10 != 0xdc00 >> 10)
        return UTF8_INVALID;
    *at += 2;
    return 0x10000 + ((unit & 0x3ff) << 10 | (load_u16(*at - 2) & 0x3ff));
}

/* Returns the end. A number that is no character is written as U+FFFD. */
uint8_t *utf8_store(uint8_t *to, uint32_t character);
/* The UTF-16 text from `offset` to the first NUL or the end. Empty if `offset` is past that. */
struct bytes wide_string_at(struct bytes bytes, size_t offset);
/* Converts UTF-16 (`width` 2) or UTF-32 (`width` 4). */
void utf8_append_wide(struct buffer *out, struct bytes text, size_t width);
bool utf8_is_valid(struct bytes text);
/* Appends text with U+FFFD in place of whatever is not UTF-8. */
void utf8_append_valid(struct buffer *out, struct bytes text);
