/* Splits a message into text and insertions, as FormatMessage reads it. */
#include "schema/message.h"

#include <ctype.h>

static bool take_prefix(const char **at, const char *prefix)
{
    size_t length = strlen(prefix);
    bool found = strncmp(*at, prefix, length) == 0;
    *at += found ? length : 0;
    return found;
}

/* A "*" uses up the insertion's field, and moves the insertion on to the next one. */
static int take_amount(const char **at, struct message_part *part, uint8_t *field)
{
    if (take_prefix(at, "*")) {
        *field = part->field++;
        return 0;
    }
    int amount = 0;
    for (; isdigit((unsigned char)**at); ++*at)
        amount = MIN(amount * 10 + (**at - '0'), MESSAGE_SIZE_LIMIT);
    return amount;
}

static enum wpp_style take_style(const char **at)
{
    enum wpp_style style = STYLE_COUNT - 1;
    while (!take_prefix(at, wpp_style_names[style]))
        style--;
    return style;
}

/* Returns the end of "!format!", or `start` if what is there is ordinary text. */
static const char *take_format(const char *start, struct message_part *out)
{
    /* The field knows its own size, so these are skipped. */
    static const char *const sizes[] = {"I64", "I32", "I", "hh", "h", "ll",
                                        "l",   "L",   "w", "z",  "j", "t"};
    const char *at = start;
    struct message_part part = *out;
    struct insertion_format *format = &part.format;
    if (!take_prefix(&at, "!"))
        return start;
    for (; *at && strchr("-0#+ ", *at); at++) {
        format->left |= *at == '-';
        format->zeros |= *at == '0';
        format->alternate |= *at == '#';
        if (*at == '+' || (*at == ' ' && !format->sign))
            format->sign = *at;
    }
    format->width = take_amount(&at, &part, &format->width_field);
    if (take_prefix(&at, "."))
        format->precision = take_amount(&at, &part, &format->precision_field);
    for (size_t i = 0; i < COUNT_OF(sizes) && !take_prefix(&at, sizes[i]);)
        i++;
    if (!*at || !strchr("diuoxXpcCsSZeEfFgGaA", *at))
        return start;
    format->conversion = *at++;
    if (take_prefix(&at, ":"))
        format->style = take_style(&at);
    if (*at != '!' || at[-1] == ':')
        return start;
    *out = part;
    return at + 1;
}

static const char *take_insertion(const char *at, struct message_part *part)
{
    part->field = (uint8_t)(*at++ - '0');
    if (isdigit((unsigned char)*at))
        part->field = (uint8_t)(part->field * 10 + (*at++ - '0'));
    part->format.precision = -1;
    return at;
}

static char unescape(char letter)
{
    static const char meanings[] = {['n'] = '\n', ['r'] = '\r', ['t'] = '\t', ['b'] = ' '};
    uint8_t index = (uint8_t)letter;
    return index < sizeof meanings && meanings[index] ? meanings[index] : letter;
}

const struct message *message_parse(const char *text, enum message_syntax syntax,
                                    struct arena *arena)
{
    size_t most_parts = 1;
    for (const char *at = text; *at; at++)
        most_parts += at[0] == '%' && isdigit((unsigned char)at[1]);
    struct message *message = ARENA_NEW(arena, struct message, 1);
    struct message_part *parts = ARENA_NEW(arena, struct message_part, most_parts);
    uint8_t *plain = ARENA_NEW(arena, uint8_t, strlen(text) + 1);
    if (!message || !parts || !plain)
        return NULL;

    struct message_part *part = parts;
    message->parts = parts;
    part->text.data = plain;
    for (const char *at = text; *at;) {
        if (at[0] == '%' && at[1] >= '1' && at[1] <= '9') {
            at = take_insertion(at + 1, part);
            if (syntax == MESSAGE_FULL)
                at = take_format(at, part);
            (++part)->text.data = plain;
            continue;
        }
        bool is_escape = at[0] == '%' && at[1] && syntax == MESSAGE_FULL;
        if (is_escape && at[1] == '0')
            break;
        *plain++ = (uint8_t)(is_escape ? unescape(at[1]) : at[0]);
        part->text.size++;
        at += 1 + is_escape;
    }
    message->count = (size_t)(part - message->parts) + (part->text.size > 0);
    for (struct message_part *each = parts; each <= part; each++)
        each->is_plain =
            escape_is_plain(each->text, ESCAPE_JSON) && escape_is_plain(each->text, ESCAPE_XML);
    return message;
}

pk_error *message_of_type(const struct event_type *type, struct arena *arena,
                          const struct message **out)
{
    const char *text = !type->schema ? NULL : type->string_only ? "%1" : type->schema->message;
    *out = NULL;
    if (text)
        TRY_ALLOC(*out = message_parse(text, MESSAGE_FULL, arena));
    return NULL;
}

bool message_inserts(const struct message *message, size_t index)
{
    for (size_t i = 0; i < message->count; i++) {
        if (message->parts[i].field == index + 1)
            return true;
    }
    return false;
}
