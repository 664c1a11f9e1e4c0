/* Matches * and ? byte by byte, for code in a traced program, which cannot have base/glob.h. */
#pragma once

#include "base/bytes.h"

static inline uint8_t pk_folded(uint8_t byte, bool ignores_case)
{
    return ignores_case && byte >= 'A' && byte <= 'Z' ? byte + ('a' - 'A') : byte;
}

static inline bool pk_wildcard_matches(struct bytes pattern, struct bytes name, bool ignores_case)
{
    size_t p = 0, n = 0, after_star = 0, star_took = 0;
    while (n < name.size) {
        if (p < pattern.size && pattern.data[p] == '*') {
            after_star = ++p;
            star_took = n;
        } else if (p < pattern.size &&
                   (pattern.data[p] == '?' || pk_folded(pattern.data[p], ignores_case) ==
                                                  pk_folded(name.data[n], ignores_case))) {
            p++;
            n++;
        } else if (after_star) {
            p = after_star;
            n = ++star_took;
        } else {
            return false;
        }
    }
    while (p < pattern.size && pattern.data[p] == '*')
        p++;
    return p == pattern.size;
}
