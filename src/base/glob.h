/*
 * Matches text against a pattern with *, ? and [a-z] or [!a-z], by UTF-8 characters. A backslash is
 * a backslash. It is inline and allocates nothing, so code in a traced program may use it.
 */
#pragma once

#include "base/utf8.h"

enum glob_flag {
    GLOB_ANY_CASE = 1, /* of the letters of ASCII */
    GLOB_NO_SETS = 2,  /* for names such as Array<int[3]> */
};

/* Bytes that are not UTF-8 stay different from each other. */
static inline uint32_t glob_next(const uint8_t **at, const uint8_t *end, unsigned flags)
{
    uint8_t lead = **at;
    if (lead < 0x80)
        return *(*at)++ | (flags & GLOB_ANY_CASE && lead >= 'A' && lead <= 'Z' ? 'a' - 'A' : 0);
    uint32_t character = utf8_next(at, end);
    return character == UTF8_INVALID ? character + lead : character;
}

/* The "]" of the set whose "[" is at `open`, or NULL. One that comes first is a member. */
static inline const uint8_t *glob_set_end(const uint8_t *open, const uint8_t *end)
{
    ptrdiff_t skip = 2 + (end - open > 1 && open[1] == '!');
    return end - open > skip ? memchr(open + skip, ']', (size_t)(end - open - skip)) : NULL;
}

static inline bool glob_set_has(const uint8_t *at, const uint8_t *end, uint32_t character,
                                unsigned flags)
{
    bool negated = *at == '!';
    for (at += negated; at < end;) {
        uint32_t low = glob_next(&at, end, flags);
        uint32_t high = low;
        if (end - at > 1 && *at == '-') {
            at++;
            high = glob_next(&at, end, flags);
        }
        if (character >= low && character <= high)
            return !negated;
    }
    return negated;
}

static inline bool glob_take_item(const uint8_t **at, const uint8_t *end, uint32_t character,
                                  unsigned flags)
{
    const uint8_t *start = *at;
    const uint8_t *close =
        *start == '[' && !(flags & GLOB_NO_SETS) ? glob_set_end(start, end) : NULL;
    if (!close)
        return glob_next(at, end, flags) == character || *start == '?';
    *at = close + 1;
    return glob_set_has(start + 1, close, character, flags);
}

/* It retries only from the last star, so it costs at most the product of the two lengths. */
static inline bool glob_matches_with(struct bytes pattern, struct bytes text, unsigned flags)
{
    if (!pattern.size)
        return !text.size;
    const uint8_t *item = pattern.data, *pattern_end = item + pattern.size;
    const uint8_t *at = text.size ? text.data : item, *text_end = at + text.size;
    const uint8_t *after_star = NULL, *retry = NULL;
    while (at < text_end) {
        if (item < pattern_end && *item == '*') {
            after_star = ++item;
            retry = at;
            if (item == pattern_end)
                return true;
        } else if (item == pattern_end ||
                   !glob_take_item(&item, pattern_end, glob_next(&at, text_end, flags), flags)) {
            if (!after_star)
                return false;
            glob_next(&retry, text_end, flags);
            /* The next try can start only where a plain character matches. */
            if (!(flags & GLOB_ANY_CASE) && *after_star < 0x80 && !strchr("*?[", *after_star) &&
                !(retry = memchr(retry, *after_star, (size_t)(text_end - retry))))
                return false;
            item = after_star;
            at = retry;
        }
    }
    while (item < pattern_end && *item == '*')
        item++;
    return item == pattern_end;
}

static inline bool glob_matches(struct bytes pattern, struct bytes text)
{
    return glob_matches_with(pattern, text, 0);
}

/* The list ends with NULL. */
static inline bool glob_matches_any(const char *const *patterns, struct bytes text)
{
    while (*patterns && !glob_matches(bytes_of_string(*patterns), text))
        patterns++;
    return *patterns != NULL;
}
