/* Takes one token at a time from a filter's text. */
#include "query/filter/scan.h"

#include "base/text.h"

#include <ctype.h>

static void move_to(struct scanner *in, const char *end)
{
    in->token_end = end;
    in->at = end + strspn(end, " \t\r\n");
}

void scanner_init(struct scanner *in, const char *text, struct arena *arena)
{
    *in = (struct scanner){.text = text, .arena = arena};
    move_to(in, text);
}

pk_error *(scanner_error)(const struct scanner *in, const char *place, const char *format, ...)
{
    size_t position = 1;
    for (const char *at = in->text; at < place; at++)
        position += (*at & 0xc0) != 0x80;
    va_list arguments;
    va_start(arguments, format);
    pk_error *cause = error_new_va(format, arguments);
    va_end(arguments);
    pk_error *error = error_usage("character %zu: %s", position, cause->message);
    error_destroy(cause);
    if (error->kind == ERROR_KIND_USAGE)
        error->position = (unsigned)position;
    return error;
}

bool scanner_sees(const struct scanner *in, const char *symbol)
{
    return starts_with(in->at, symbol);
}

bool scanner_take(struct scanner *in, const char *symbol)
{
    if (!scanner_sees(in, symbol))
        return false;
    move_to(in, in->at + strlen(symbol));
    return true;
}

static bool is_word_byte(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_' || (byte & 0x80);
}

pk_error *scanner_word(struct scanner *in, const char **out)
{
    const char *end = in->at;
    while (is_word_byte(*end))
        end++;
    *out = NULL;
    if (end == in->at)
        return NULL;
    TRY_ALLOC(*out = arena_copy(in->arena, in->at, (size_t)(end - in->at)));
    move_to(in, end);
    return NULL;
}

/* "50ms" is nanoseconds and "4K" bytes. A lower-case m is minutes. */
static struct operand parse_quantity(const char *start, size_t length)
{
    char text[QUANTITY_TEXT_SIZE] = {0};
    memcpy(text, start, length < sizeof text ? length : 0);
    int64_t nanoseconds;
    uint64_t bytes;
    if (islower((unsigned char)start[length - 1]) && parse_duration(text, &nanoseconds))
        return operand_integer(nanoseconds);
    if (isalpha((unsigned char)start[length - 1]) && parse_size(text, &bytes))
        return operand_integer(bytes);
    return (struct operand){OPERAND_MISSING};
}

static pk_error *take_number(struct scanner *in, struct operand *out)
{
    const char *start = in->at, *end = start;
    bool is_hex = scanner_sees(in, "0x") || scanner_sees(in, "0X");
    while (is_word_byte(*end) || *end == '.' ||
           (!is_hex && (*end == '+' || *end == '-') && (end[-1] | 0x20) == 'e'))
        end++;
    size_t length = (size_t)(end - start);
    *out = operand_parse_number(bytes_of(start, length));
    if (out->kind != OPERAND_INTEGER && strspn(start, "0123456789") == length)
        return scanner_error(in, start, "%.*s does not fit in 64 bits", (int)length, start);
    if (!out->kind)
        *out = parse_quantity(start, length);
    if (!out->kind)
        return scanner_error(in, start, "%.*s is not a number (text needs quotes)", (int)length,
                             start);
    move_to(in, end);
    return NULL;
}

/* *at is just after a backslash. In an escape that means nothing, as in a path, it stays. */
static char take_escape(const char **at)
{
    static const char letters[] = "nrt\\\"'", meanings[] = "\n\r\t\\\"'";
    const char *next = *at;
    const char *letter = *next ? strchr(letters, *next) : NULL;
    if (letter) {
        ++*at;
        return meanings[letter - letters];
    }
    if (*next != 'x' || hex_digit_value(next[1]) < 0 || hex_digit_value(next[2]) < 0)
        return '\\';
    *at += 3;
    return (char)(hex_digit_value(next[1]) * 16 + hex_digit_value(next[2]));
}

static pk_error *take_string(struct scanner *in, struct operand *out)
{
    AUTO_BUFFER struct buffer text = {0};
    const char *at = in->at + 1;
    while (*at != *in->at) {
        if (!*at)
            return scanner_error(in, in->at, "this string has no closing quote");
        char byte = *at++;
        buffer_append_byte(&text, (uint8_t)(byte == '\\' ? take_escape(&at) : byte));
    }
    const char *content = buffer_string(&text);
    TRY(buffer_check(&text));
    TRY_ALLOC(content = arena_copy(in->arena, content, text.size));
    *out = operand_text(bytes_of(content, text.size));
    move_to(in, at + 1);
    return NULL;
}

pk_error *scanner_literal(struct scanner *in, struct operand *out)
{
    *out = (struct operand){OPERAND_MISSING};
    if (*in->at == '"' || *in->at == '\'')
        return take_string(in, out);
    return isdigit((unsigned char)in->at[*in->at == '.']) ? take_number(in, out) : NULL;
}
