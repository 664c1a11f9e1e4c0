/* Cuts SQL and JSON into tokens, just enough to tell what is in a string or a comment. */
#include "query/sql/tokens.h"

#include "base/macros.h"

#include <ctype.h>

static bool is_in_word(uint8_t byte)
{
    return isalnum(byte) || byte >= 0x80 || byte == '_' || byte == '.' || byte == '$';
}

size_t token_size(struct bytes text, bool is_json)
{
    const uint8_t *at = text.data, *end = at + text.size;
    bool has_second = text.size > 1 && !is_json;
    const char *closer = *at == '"'                                 ? "\""
                         : *at == '\''                              ? "'"
                         : *at == '`'                               ? "`"
                         : has_second && *at == '['                 ? "]"
                         : has_second && *at == '-' && at[1] == '-' ? "\n"
                         : has_second && *at == '/' && at[1] == '*' ? "*/"
                                                                    : NULL;
    if (!closer) {
        while (at < end && is_in_word(*at))
            at++;
        return MAX((size_t)(at - text.data), 1);
    }
    size_t size = strlen(closer);
    for (at += size; at + size <= end; at += is_json && *at == '\\' ? 2 : 1) {
        if (memcmp(at, closer, size) == 0)
            return (size_t)(at - text.data) + size;
    }
    return text.size;
}
