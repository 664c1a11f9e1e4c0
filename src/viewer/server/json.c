/* Writes JSON values. */
#include "viewer/server/json.h"

#include "base/escape.h"
#include "base/number.h"
#include "schema/stack.h"

#include <math.h>

struct buffer *put_raw(struct json *out, const char *key)
{
    if (out->needs_comma)
        buffer_append_byte(out->buffer, ',');
    out->needs_comma = true;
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

void put_integer(struct json *out, const char *key, int64_t value)
{
    append_signed(put_raw(out, key), value);
}

void put_real(struct json *out, const char *key, double value)
{
    if (!isfinite(value))
        put_text(out, key, NULL);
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

void put_stack(struct json *out, const char *key, const struct stack *stack)
{
    put_array(out, key);
    for (; stack; stack = stack->caller) {
        const struct stack_frame *frame = stack->frame;
        put_object(out, NULL);
        put_text(out, "module", frame->module ? frame->module->name : NULL);
        put_text(out, "function", frame->function);
        put_text(out, "file", frame->file);
        put_integer(out, "line", frame->line);
        put_address(out, "address", frame->address);
        end_object(out);
    }
    end_array(out);
}
