/* Escapes attribute values, which the tools that dump manifests from binaries often do not. */
#include "schema/manifest/parser.h"

#include "base/text.h"

#define BLANKS " \t\r\n"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_:.-"

/* A quote ends a value only if the end of the tag, or another attribute, comes after it. */
bool repair_ends_value(const char *after)
{
    const char *at = after + strspn(after, BLANKS);
    if (at[0] == '/' && at[1] == '>')
        return true;
    if (*at == '>') {
        at += 1 + strspn(at + 1, " \t");
        return *at == '<' || *at == '\n' || *at == '\r' || *at == '%'; /* as in UserData */
    }
    size_t length = strspn(at, NAME_CHARACTERS);
    if (at == after || !length)
        return false;
    at += length + strspn(at + length, BLANKS);
    if (*at != '=')
        return false;
    at += 1 + strspn(at + 1, BLANKS);
    return *at == '"' || *at == '\'';
}

static bool starts_reference(const char *at)
{
    static const char *const starts[] = {"&amp;", "&lt;", "&gt;", "&quot;", "&apos;", "&#"};
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        if (starts_with(at, starts[i]))
            return true;
    }
    return false;
}

/* `at` is at the opening quote. Returns what follows the closing one. */
static const char *copy_value(const char *at, struct buffer *out)
{
    char quote = *at;
    buffer_append(out, at++, 1);
    for (; *at && !(*at == quote && repair_ends_value(at + 1)); at++) {
        if (*at == quote || *at == '<' || (*at == '&' && !starts_reference(at)))
            buffer_printf(out, "&#%d;", *at);
        else if ((uint8_t)*at < ' ' && !strchr(BLANKS, *at))
            buffer_append_string(out, "&#32;");
        else
            buffer_append(out, at, 1);
    }
    buffer_append(out, at, *at != 0);
    return at + (*at != 0);
}

/* Copies up to the end of the tag that starts at `at`, and returns that. */
static const char *copy_tag(const char *at, struct buffer *out)
{
    const char *end = strncmp(at, "<!--", 4) == 0        ? "-->"
                      : strncmp(at, "<![CDATA[", 9) == 0 ? "]]>"
                      : at[1] == '?'                     ? "?>"
                                                         : NULL;
    if (end) {
        const char *found = strstr(at, end);
        size_t size = found ? (size_t)(found - at) : strlen(at);
        buffer_append(out, at, size);
        return at + size;
    }
    while (*at && *at != '>') {
        if (*at == '"' || *at == '\'')
            at = copy_value(at, out);
        else
            buffer_append(out, at++, 1);
    }
    return at;
}

void repair_values(const char *text, struct buffer *out)
{
    while (*text) {
        size_t size = strcspn(text, "<");
        buffer_append(out, text, size);
        text += size;
        if (*text)
            text = copy_tag(text, out);
    }
}
