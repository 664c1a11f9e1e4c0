/* Tests text 16 bytes at a time, and rewrites only text that needs it. */
#include "base/escape.h"

#include "base/number.h"
#include "base/utf8.h"

enum {
    MOST_GROWTH = 6, /* bytes out for one byte in: \u0000, &quot; */
    CELL_EXTRA = 3,  /* two quotes and an apostrophe */
    CONTROL_PICTURES = 0x2400
};

typedef int8_t byte_block __attribute__((vector_size(16)));
typedef uint64_t word_block __attribute__((vector_size(16)));

#define ALL(c)                                         \
    {                                                  \
        c, c, c, c, c, c, c, c, c, c, c, c, c, c, c, c \
    }

/* Besides controls and bytes over 0x7e. */
static const byte_block special[][5] = {
    [ESCAPE_JSON] = {ALL('"'), ALL('\\')},
    [ESCAPE_XML] = {ALL('"'), ALL('\''), ALL('<'), ALL('>'), ALL('&')},
    [ESCAPE_QUOTED] = {ALL('"'), ALL('\\')},
    [ESCAPE_CSV] = {ALL('"'), ALL(',')},
};

static inline bool block_is_plain(uint64_t low, uint64_t high, enum escape_style style)
{
    byte_block block = (byte_block)(word_block){low, high};
    const byte_block *other = special[style];
    word_block found =
        (word_block)((block < 0x20) | (block == 0x7f) | (block == other[0]) | (block == other[1]) |
                     (block == other[2]) | (block == other[3]) | (block == other[4]));
    return !(found[0] | found[1]);
}

static bool looks_like_formula(struct bytes text)
{
    size_t at = 0;
    while (at + 1 < text.size && text.data[at] == ' ')
        at++;
    return text.size && text.data[at] && strchr("=+-@\t\r", text.data[at]);
}

static ALWAYS_INLINE bool is_plain(struct bytes text, enum escape_style style)
{
    const uint8_t *at = text.data;
    if (style == ESCAPE_CSV && looks_like_formula(text))
        return false;
    if (text.size < 8) {
        uint64_t word = 0x2020202020202020;
        for (size_t i = 0; i < text.size; i++)
            word = word << 8 | at[i];
        return block_is_plain(word, word, style);
    }
    const uint8_t *last = at + text.size - 8;
    for (; last - at > 8; at += 16) {
        if (!block_is_plain(load_u64(at), load_u64(at + 8), style))
            return false;
    }
    return block_is_plain(load_u64(MIN(at, last)), load_u64(last), style);
}

/* Controls, line separators, and the marks that reorder the text around them. */
static bool moves_the_cursor(uint32_t character)
{
    return character < 0x20 || (character >= 0x7f && character < 0xa0) ||
           (character >= 0x2028 && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

static uint8_t *store_text(uint8_t *to, const char *text)
{
    return mempcpy(to, text, strlen(text));
}

static uint8_t *store_backslashed(uint8_t *to, uint32_t character, enum escape_style style)
{
    static const char letters[] = {['\n'] = 'n', ['\r'] = 'r', ['\t'] = 't'};
    if ((character == '"' || character == '\\') && style != ESCAPE_TERMINAL)
        *to++ = '\\';
    if (!moves_the_cursor(character))
        return utf8_store(to, character);
    *to++ = '\\';
    if (character < sizeof letters && letters[character]) {
        *to++ = letters[character];
        return to;
    }
    bool is_byte = character < 0x80 && style != ESCAPE_JSON;
    *to++ = is_byte ? 'x' : 'u';
    return store_hex(to, character, is_byte ? 2 : 4);
}

static bool is_forbidden_control(uint32_t character)
{
    return character < 0x20 && character != '\n' && character != '\r' && character != '\t';
}

static uint8_t *store_xml(uint8_t *to, uint32_t character)
{
    static const char *const entities[] = {
        ['"'] = "&quot;", ['&'] = "&amp;", ['\''] = "&#39;", ['<'] = "&lt;", ['>'] = "&gt;",
    };
    if (character < COUNT_OF(entities) && entities[character])
        return store_text(to, entities[character]);
    if (is_forbidden_control(character))
        return utf8_store(to, CONTROL_PICTURES + character);
    if (moves_the_cursor(character))
        return store_text(store_hex(store_text(to, "&#x"), character, 1), ";");
    return utf8_store(to, character >> 1 == 0xfffe >> 1 ? UTF8_REPLACEMENT : character);
}

static uint8_t *store_csv(uint8_t *to, uint32_t character)
{
    if (character == '"')
        *to++ = '"';
    if (is_forbidden_control(character))
        character += CONTROL_PICTURES;
    return utf8_store(to, character >= 0x80 && character < 0xa0 ? UTF8_REPLACEMENT : character);
}

static NOINLINE uint8_t *store_escaped(uint8_t *to, struct bytes text, enum escape_style style)
{
    if (style == ESCAPE_CSV)
        to = store_text(to, looks_like_formula(text) ? "\"'" : "\"");
    bool shows_bytes = style == ESCAPE_TERMINAL || style == ESCAPE_QUOTED;
    for (const uint8_t *at = text.data, *end = at + text.size; at < end;) {
        const uint8_t *start = at;
        if (*at > '>' ? *at < 0x7f && *at != '\\' : *at == ' ' || (*at > '\'' && *at < '<')) {
            *to++ = *at++;
            continue;
        }
        uint32_t character = utf8_next(&at, end);
        if (character == UTF8_INVALID && shows_bytes) {
            for (; start < at; start++)
                to = store_hex(store_text(to, "\\x"), *start, 2);
        } else if (style == ESCAPE_XML) {
            to = store_xml(to, character);
        } else if (style == ESCAPE_CSV) {
            to = store_csv(to, character);
        } else {
            to = store_backslashed(to, character, style);
        }
    }
    return style == ESCAPE_CSV ? store_text(to, "\"") : to;
}

bool escape_is_plain(struct bytes text, enum escape_style style)
{
    return is_plain(text, style);
}

void escape_append(struct buffer *out, struct bytes text, enum escape_style style)
{
    if (LIKELY(is_plain(text, style))) {
        buffer_append(out, text.data, text.size);
        return;
    }
    uint8_t *to = buffer_reserve(out, MOST_GROWTH * text.size + CELL_EXTRA);
    if (to)
        buffer_commit(out, store_escaped(to, text, style));
}

void escape_in_place(struct buffer *out, size_t start, enum escape_style style)
{
    size_t size = out->size - start;
    if (!size || LIKELY(is_plain(bytes_of(out->data + start, size), style)))
        return;
    /* The text moves past the longest result, so that writing never overtakes reading. */
    size_t longest = MOST_GROWTH * size + CELL_EXTRA;
    if (!buffer_reserve(out, longest))
        return;
    uint8_t *to = out->data + start;
    memcpy(to + longest, to, size);
    buffer_commit(out, store_escaped(to, bytes_of(to + longest, size), style));
}

void terminal_printf(struct buffer *out, const char *format, ...)
{
    size_t leading = strspn(format, "\n"), start = out->size + leading;
    const char *end = format + strlen(format);
    while (end > format + leading && end[-1] == '\n')
        end--;
    BUFFER_PRINT_ARGUMENTS(out, format);
    if (out->failed)
        return;
    out->size -= strlen(end);
    escape_in_place(out, start, ESCAPE_TERMINAL);
    buffer_append_string(out, end);
}

void escape_json_string(struct buffer *out, const char *text)
{
    if (!text) {
        buffer_append_string(out, "null");
        return;
    }
    buffer_append_byte(out, '"');
    escape_json(out, bytes_of_string(text));
    buffer_append_byte(out, '"');
}

void append_shell_word(struct buffer *out, const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                "0123456789_-+=.,:/@%";
    if (*word && !word[strspn(word, plain)]) {
        buffer_append_string(out, word);
        return;
    }
    buffer_append_byte(out, '\'');
    for (; *word; word++) {
        if (*word == '\'')
            buffer_append_string(out, "'\\'");
        buffer_append_byte(out, (uint8_t)*word);
    }
    buffer_append_byte(out, '\'');
}
