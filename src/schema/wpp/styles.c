/* Spells values as tracefmt does, but with times in UTC. */
#include "schema/wpp/styles.h"

#include "base/timestamp.h"
#include "schema/status.h"

#include <inttypes.h>

enum {
    TICKS_PER_MS = 10000,
    HRESULT_OF_WIN32 = 0x8007,
    HRESULT_OF_NTSTATUS = 0x10000000,
};

const char *const wpp_style_names[STYLE_COUNT] = {
    [STYLE_NONE] = "",     [STYLE_STATUS] = "status",  [STYLE_LIST] = "list",
    [STYLE_SET] = "set",   [STYLE_ENUM] = "enum",      [STYLE_FLAGS] = "flags",
    [STYLE_TIME] = "time", [STYLE_DELTA] = "delta",    [STYLE_WAIT] = "wait",
    [STYLE_TAG] = "tag",   [STYLE_MAC] = "mac",        [STYLE_DUMP] = "dump",
    [STYLE_LINE] = "line", [STYLE_FINE_TIME] = "fine",
};

static struct schema_names entries_of(const struct value *value)
{
    return value->field->map ? value->field->map->entries : (struct schema_names){0};
}

static const char *entry_name(const struct value *value, uint64_t number)
{
    struct schema_names entries = entries_of(value);
    for (size_t i = 0; i < entries.count; i++) {
        if (entries.items[i].value == number)
            return entries.items[i].message;
    }
    return NULL;
}

static const char *status_name(const struct value *value)
{
    uint32_t code = (uint32_t)value_bits(value);
    const char *name = entry_name(value, code);
    if (!name && value->kind == VALUE_HRESULT && code >> 16 == HRESULT_OF_WIN32)
        name = win32_error_name(code & 0xffff);
    if (!name)
        name = value_error_name(value);
    if (!name && value->kind == VALUE_HRESULT && code & HRESULT_OF_NTSTATUS)
        name = ntstatus_name(code & ~(uint32_t)HRESULT_OF_NTSTATUS);
    return name;
}

static void append_named(struct buffer *out, const struct value *value, const char *name)
{
    if (value->kind == VALUE_WIN32_ERROR)
        append_unsigned(out, value_bits(value));
    else
        append_hex(out, value_bits(value), 8);
    if (name)
        buffer_printf(out, "(%s)", name);
}

/* A bit with no name is shown as its value. */
static void append_set(struct buffer *out, const struct value *value)
{
    uint64_t bits = value_bits(value);
    buffer_append_byte(out, '[');
    for (uint64_t left = bits; left; left &= left - 1) {
        const char *name = entry_name(value, left & -left);
        buffer_append(out, ",", left != bits);
        if (name)
            buffer_append_string(out, name);
        else
            append_hex(out, left & -left, 1);
    }
    buffer_append_byte(out, ']');
}

static void append_enum(struct buffer *out, const struct value *value, bool is_flags)
{
    bool is_named = value_append_label(out, value);
    if (is_named && !is_flags)
        return;
    buffer_append(out, "(", is_named);
    append_hex(out, value_bits(value), 1);
    buffer_append(out, ")", is_named);
}

static void append_time(struct buffer *out, uint64_t ticks, bool is_fine)
{
    time_t seconds = (time_t)(ticks / WPP_TICKS_PER_SECOND) - WPP_SECONDS_BEFORE_1970;
    unsigned fraction = ticks % WPP_TICKS_PER_SECOND;
    struct tm parts;
    gmtime_r(&seconds, &parts);
    buffer_printf(out, "%02d/%02d/%04d-%02d:%02d:%02d.%0*u", parts.tm_mon + 1, parts.tm_mday,
                  parts.tm_year + 1900, parts.tm_hour, parts.tm_min, parts.tm_sec, is_fine ? 7 : 3,
                  is_fine ? fraction : fraction / TICKS_PER_MS);
}

/* "5.000s", "1:02:03.000" or "2~1:02:03.000", where the 2 counts days. */
static void append_delta(struct buffer *out, int64_t ticks)
{
    uint64_t milliseconds = (ticks < 0 ? -(uint64_t)ticks : (uint64_t)ticks) / TICKS_PER_MS;
    uint64_t seconds = milliseconds / 1000, days = seconds / 86400;
    unsigned fraction = milliseconds % 1000, of_day = (unsigned)(seconds % 86400);
    buffer_append(out, "-", ticks < 0);
    if (days)
        buffer_printf(out, "%" PRIu64 "~", days);
    if (seconds < 60)
        buffer_printf(out, "%u.%03us", of_day, fraction);
    else
        buffer_printf(out, "%u:%02u:%02u.%03u", of_day / 3600, of_day / 60 % 60, of_day % 60,
                      fraction);
}

static void append_bytes(struct buffer *out, struct bytes bytes, const char *separator)
{
    for (size_t i = 0; i < bytes.size; i++)
        buffer_printf(out, "%s%02X", i ? separator : "", bytes.data[i]);
}

static void append_tag(struct buffer *out, struct bytes bytes)
{
    for (const uint8_t *at = bytes.data; at < bytes.data + bytes.size; at++)
        buffer_append_byte(out, *at >= ' ' && *at <= '~' ? *at : '.');
}

static void append_as_line(struct buffer *out, const struct value *value)
{
    size_t start = out->size;
    value_append_text(out, value);
    for (size_t i = start; i < out->size; i++) {
        if (out->data[i] == '\t' || out->data[i] == '\r' || out->data[i] == '\n')
            out->data[i] = ' ';
    }
    while (out->size > start && out->data[out->size - 1] == ' ')
        out->size--;
}

void wpp_style_append(struct buffer *out, enum wpp_style style, const struct value *value)
{
    bool is_number = value_is_integer(value->kind) || value->kind == VALUE_FILETIME;
    if (style == STYLE_TAG)
        append_tag(out, value->bytes);
    else if (style == STYLE_MAC || style == STYLE_DUMP)
        append_bytes(out, value->bytes, style == STYLE_MAC ? ":" : " ");
    else if (style == STYLE_LINE)
        append_as_line(out, value);
    else if (!is_number)
        value_append_display(out, value);
    else if (style == STYLE_STATUS)
        append_named(out, value, status_name(value));
    else if (style == STYLE_LIST)
        append_named(out, value, entry_name(value, value_bits(value)));
    else if (style == STYLE_SET)
        append_set(out, value);
    else if (style == STYLE_ENUM || style == STYLE_FLAGS)
        append_enum(out, value, style == STYLE_FLAGS);
    /* As in the kernel, a wait that is not positive is relative. */
    else if (style == STYLE_TIME || style == STYLE_FINE_TIME ||
             (style == STYLE_WAIT && (int64_t)value_bits(value) > 0))
        append_time(out, value_bits(value), style == STYLE_FINE_TIME);
    else
        append_delta(out, (int64_t)value_bits(value));
}
