/* Fills in a message. Only formats built here from checked parts ever reach printf. */
#include "schema/message.h"

#include "base/utf8.h"

#include <stdio.h>

static int amount_in_field(const struct decoded *decoded, uint8_t field)
{
    const struct value *value = &decoded->values.items[field - 1];
    __int128 amount = value_has_number(value->kind) ? value_number(value) : 0;
    return (int)MAX(MIN(amount, MESSAGE_SIZE_LIMIT), -MESSAGE_SIZE_LIMIT);
}

static void append_number(struct buffer *out, const struct value *value,
                          const struct insertion_format *format)
{
    bool is_real = value->kind == VALUE_REAL;
    char pattern[16];
    snprintf(pattern, sizeof pattern, "%%%s%s%s%.1s*.*%s%c", format->left ? "-" : "",
             format->zeros ? "0" : "", format->alternate ? "#" : "", &format->sign,
             is_real ? "" : "ll", format->conversion);
    int precision = MIN(format->precision, MESSAGE_WIDTH_LIMIT);
    uint64_t number = is_real ? 0 : value_bits(value);
    if (value->kind == VALUE_PORT || (!is_real && strchr("di", format->conversion)))
        number = (uint64_t)value_number(value);
    /* As with printf, %d shows 32 bits as signed whatever they were declared as. */
    if (!is_real && value->bytes.size == 4 && strchr("di", format->conversion))
        number = (uint64_t)(int64_t)(int32_t)number;
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    if (is_real)
        buffer_printf(out, pattern, format->width, precision, value_real(value));
    else
        buffer_printf(out, pattern, format->width, precision, (unsigned long long)number);
#pragma GCC diagnostic pop
}

/* Cuts the text from `start` on to the precision and pads it to the width, in characters. */
static void fit_text(struct buffer *out, size_t start, const struct insertion_format *format)
{
    if (!buffer_reserve(out, (size_t)format->width))
        return;
    uint8_t *text = out->data + start;
    const uint8_t *at = text;
    int count = 0;
    for (; at < out->data + out->size && count != format->precision; count++)
        utf8_next(&at, out->data + out->size);
    size_t size = (size_t)(at - text);
    size_t padding = (size_t)MAX(format->width - count, 0);
    if (!format->left)
        memmove(text + padding, text, size);
    memset(format->left ? text + size : text, ' ', padding);
    buffer_commit(out, text + size + padding);
}

static NOINLINE void append_formatted(struct buffer *out, const struct decoded *decoded,
                                      const struct message_part *part)
{
    const struct value *value = &decoded->values.items[part->field - 1];
    struct insertion_format format = part->format;
    if (format.width_field)
        format.width = amount_in_field(decoded, format.width_field);
    if (format.precision_field)
        format.precision = amount_in_field(decoded, format.precision_field);
    format.left |= format.width < 0;
    format.width = MIN(abs(format.width), MESSAGE_WIDTH_LIMIT);

    bool has_number = value_has_number(value->kind);
    if (value->kind == VALUE_REAL ? strchr("eEfFgGaA", format.conversion) != NULL
                                  : has_number && strchr("diuoxX", format.conversion)) {
        append_number(out, value, &format);
        return;
    }
    size_t start = out->size;
    if (has_number && strchr("cC", format.conversion))
        utf8_append_wide(out, bytes_of(&(uint32_t){(uint32_t)value_bits(value)}, 4), 4);
    else if (has_number && format.conversion == 'p')
        append_hex(out, value_bits(value), 1);
    else if (format.style)
        wpp_style_append(out, format.style, value);
    else
        value_append_display(out, value);
    if (!strchr("sSZ", format.conversion))
        format.precision = -1;
    fit_text(out, start, &format);
}

static void append_insertion(struct buffer *out, const struct decoded *decoded,
                             const struct message_part *part)
{
    if (part->field > decoded->field_count) {
        buffer_append_byte(out, '%');
        append_unsigned(out, part->field);
    } else if (part->format.conversion) {
        append_formatted(out, decoded, part);
    } else {
        value_append_display(out, &decoded->values.items[part->field - 1]);
    }
}

/* Escaping each piece at its source spares numbers and the message's own text a second pass. */
static ALWAYS_INLINE void append_parts(struct buffer *out, const struct message *message,
                                       const struct decoded *decoded, bool escapes,
                                       enum escape_style style)
{
    size_t limit = out->size + MESSAGE_SIZE_LIMIT;
    const struct message_part *end = message->parts + message->count;
    for (const struct message_part *part = message->parts; part < end; part++) {
        if (UNLIKELY(out->size > limit)) {
            buffer_append_string(out, "...");
            break;
        }
        if (escapes && !part->is_plain)
            escape_append(out, part->text, style);
        else
            buffer_append(out, part->text.data, part->text.size);
        if (!part->field)
            continue;
        const struct value *value = part->field <= decoded->field_count && !part->format.conversion
                                        ? &decoded->values.items[part->field - 1]
                                        : NULL;
        if (value && value->kind == VALUE_DECIMAL && !value->field->map) {
            value_append_decimal(out, value);
        } else if (value && value->kind == VALUE_STRING && escapes) {
            value_append_escaped(out, value, style);
        } else {
            size_t start = out->size;
            append_insertion(out, decoded, part);
            if (escapes)
                escape_in_place(out, start, style);
        }
    }
}

void message_append(struct buffer *out, const struct message *message,
                    const struct decoded *decoded)
{
    append_parts(out, message, decoded, false, 0);
}

void message_append_escaped(struct buffer *out, const struct message *message,
                            const struct decoded *decoded, enum escape_style style)
{
    append_parts(out, message, decoded, true, style);
}
