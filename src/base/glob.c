/* Retries only from the last star, so a match costs at most the product of the two lengths. */
#include "base/glob.h"

#include "base/utf8.h"

/* Bytes that are not UTF-8 stay different from each other. */
static inline uint32_t next_character(const uint8_t **at, const uint8_t *end)
{
    uint8_t lead = **at;
    if (lead < 0x80)
        return *(*at)++;
    uint32_t character = utf8_next(at, end);
    return character == UTF8_INVALID ? character + lead : character;
}

/* The "]" of the set whose "[" is at `open`, or NULL. One that comes first is a member. */
static const uint8_t *set_end(const uint8_t *open, const uint8_t *end)
{
    ptrdiff_t skip = 2 + (end - open > 1 && open[1] == '!');
    return end - open > skip ? memchr(open + skip, ']', (size_t)(end - open - skip)) : NULL;
}

static bool set_has(const uint8_t *at, const uint8_t *end, uint32_t character)
{
    bool negated = *at == '!';
    for (at += negated; at < end;) {
        uint32_t low = next_character(&at, end);
        uint32_t high = low;
        if (end - at > 1 && *at == '-') {
            at++;
            high = next_character(&at, end);
        }
        if (character >= low && character <= high)
            return !negated;
    }
    return negated;
}

static bool take_item(const uint8_t **at, const uint8_t *end, uint32_t character)
{
    const uint8_t *start = *at;
    const uint8_t *close = *start == '[' ? set_end(start, end) : NULL;
    if (!close)
        return next_character(at, end) == character || *start == '?';
    *at = close + 1;
    return set_has(start + 1, close, character);
}

bool glob_matches(struct bytes pattern, struct bytes text)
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
                   !take_item(&item, pattern_end, next_character(&at, text_end))) {
            if (!after_star)
                return false;
            next_character(&retry, text_end);
            /* The next try can start only where a plain character matches. */
            if (*after_star < 0x80 && !strchr("*?[", *after_star) &&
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

bool glob_matches_any(const char *const *patterns, struct bytes text)
{
    while (*patterns && !glob_matches(bytes_of_string(*patterns), text))
        patterns++;
    return *patterns != NULL;
}
