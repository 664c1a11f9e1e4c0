/* Makes a manifest's text safe as C names, comments and strings. */
#include "schema/header/generator.h"

#include <ctype.h>

static const char *keep(struct generator *generator, const struct buffer *text)
{
    const char *copy =
        arena_copy(&generator->arena, text->size ? (char *)text->data : "", text->size);
    if (copy && !text->failed)
        return copy;
    generator->out->failed = true;
    return "";
}

const char *generator_format(struct generator *generator, const char *format, ...)
{
    AUTO_BUFFER struct buffer made = {0};
    BUFFER_PRINT_ARGUMENTS(&made, format);
    return keep(generator, &made);
}

static bool continues_character(uint8_t byte)
{
    return (byte & 0xc0) == 0x80;
}

static bool is_printable(uint8_t byte)
{
    return byte >= ' ' && byte <= '~';
}

void header_append_identifier(struct buffer *out, const char *text)
{
    if (!*text || isdigit((uint8_t)*text))
        buffer_append_byte(out, '_');
    for (; *text; text++) {
        bool is_letter = (*text | 0x20) >= 'a' && (*text | 0x20) <= 'z';
        if (!continues_character(*text))
            buffer_append_byte(out, is_letter || isdigit((uint8_t)*text) ? *text : '_');
    }
}

const char *generator_identifier(struct generator *generator, const char *text)
{
    AUTO_BUFFER struct buffer name = {0};
    header_append_identifier(&name, text);
    return keep(generator, &name);
}

const char *generator_comment(struct generator *generator, const char *text)
{
    AUTO_BUFFER struct buffer safe = {0};
    for (; *text; text++) {
        /* Stars open and close comments, backslashes join lines, and two "?" start a trigraph. */
        bool harmless = is_printable(*text) && !strchr("*\\?", *text);
        if (!continues_character(*text))
            buffer_append_byte(&safe, harmless ? *text : '_');
    }
    return keep(generator, &safe);
}

const char *generator_literal(struct generator *generator, const char *text)
{
    AUTO_BUFFER struct buffer literal = {0};
    buffer_append_byte(&literal, '"');
    for (; *text; text++) {
        if (is_printable(*text) && !strchr("\"\\?", *text))
            buffer_append_byte(&literal, *text);
        else
            buffer_printf(&literal, "\\%03o", (uint8_t)*text);
    }
    buffer_append_byte(&literal, '"');
    return keep(generator, &literal);
}

const char *generator_guid(struct generator *generator, const struct pikes_guid *guid)
{
    const uint8_t *tail = guid->data4;
    return generator_format(generator,
                            "{0x%08x, 0x%04x, 0x%04x, {0x%02x, 0x%02x, 0x%02x, 0x%02x, 0x%02x, "
                            "0x%02x, 0x%02x, 0x%02x}}",
                            guid->data1, guid->data2, guid->data3, tail[0], tail[1], tail[2],
                            tail[3], tail[4], tail[5], tail[6], tail[7]);
}
