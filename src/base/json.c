/* Writes JSON values. */
#include "base/json.h"

#include "base/escape.h"
#include "base/number.h"
#include "base/timestamp.h"

#include <math.h>

struct buffer *put_raw(struct json *out, const char *key)
{
    if (out->needs_comma)
        buffer_append_byte(out->buffer, ',');
    if (out->needs_line)
        buffer_append_byte(out->buffer, '\n');
    out->needs_comma = true;
    out->needs_line = false;
    if (key) {
        escape_json_string(out->buffer, key);
        buffer_append_byte(out->buffer, ':');
    }
    return out->buffer;
}

void put_object(struct json *out, const char *key)
{
    buffer_append_byte(put_raw(out, key), '{');
    out->needs_comma = false;
}

void end_object(struct json *out)
{
    buffer_append_byte(out->buffer, '}');
    out->needs_comma = true;
}

void put_array(struct json *out, const char *key)
{
    buffer_append_byte(put_raw(out, key), '[');
    out->needs_comma = false;
}

void end_array(struct json *out)
{
    buffer_append_byte(out->buffer, ']');
    out->needs_comma = true;
}

void end_document(struct json *out)
{
    buffer_append_string(out->buffer, "}\n");
}

void put_text(struct json *out, const char *key, const char *text)
{
    escape_json_string(put_raw(out, key), text);
}

void put_bytes(struct json *out, const char *key, struct bytes text)
{
    buffer_append_byte(put_raw(out, key), '"');
    escape_json(out->buffer, text);
    buffer_append_byte(out->buffer, '"');
}

void put_format(struct json *out, const char *key, const char *format, ...)
{
    BUFFER_PRINT_ARGUMENTS(begin_text(out, key), format);
    end_text(out);
}

struct buffer *begin_text(struct json *out, const char *key)
{
    buffer_append_byte(put_raw(out, key), '"');
    out->text_start = out->buffer->size;
    return out->buffer;
}

void end_text(struct json *out)
{
    escape_in_place(out->buffer, out->text_start, ESCAPE_JSON);
    buffer_append_byte(out->buffer, '"');
}

void put_null(struct json *out, const char *key)
{
    put_text(out, key, NULL);
}

void put_unsigned(struct json *out, const char *key, uint64_t value)
{
    append_unsigned(put_raw(out, key), value);
}

void put_nonzero(struct json *out, const char *key, uint64_t value)
{
    if (value)
        put_unsigned(out, key, value);
    else
        put_null(out, key);
}

void put_integer(struct json *out, const char *key, int64_t value)
{
    append_signed(put_raw(out, key), value);
}

void put_real(struct json *out, const char *key, double value)
{
    if (!isfinite(value))
        put_null(out, key);
    else if (fabs(value) < 0x1p53 && value == (double)(int64_t)value)
        put_integer(out, key, (int64_t)value);
    else
        append_real(put_raw(out, key), value, false);
}

void put_bool(struct json *out, const char *key, bool value)
{
    buffer_append_string(put_raw(out, key), value ? "true" : "false");
}

void put_address(struct json *out, const char *key, uint64_t value)
{
    buffer_append_byte(put_raw(out, key), '"');
    append_hex(out->buffer, value, 1);
    buffer_append_byte(out->buffer, '"');
}

void put_timestamp(struct json *out, const char *key, int64_t time)
{
    put_text(out, key, timestamp_format(time, (char[TIMESTAMP_TEXT_SIZE]){0}));
}
