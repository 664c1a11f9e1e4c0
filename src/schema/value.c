/* Shows values as text, and by the names in their maps. */
#include "schema/value.h"

#include "base/escape.h"
#include "base/guid.h"
#include "base/number.h"
#include "base/timestamp.h"
#include "base/utf8.h"
#include "schema/status.h"

#include <arpa/inet.h>

#define SECONDS_FROM_1601_TO_1970 INT64_C(11644473600)

enum {
    TICKS_PER_SECOND = 10000000 /* of a FILETIME */
};

double value_real(const struct value *value)
{
    union {
        uint64_t bits;
        float single;
        double full;
    } stored = {value_bits(value)};
    return value->bytes.size == sizeof(float) ? stored.single : stored.full;
}

/* The parts as they are stored, in or out of range, and the fraction in the type's own unit. */
static struct tm date_parts(const struct value *value, unsigned *fraction)
{
    struct tm parts;
    if (value->kind == VALUE_FILETIME) {
        uint64_t ticks = value_bits(value);
        time_t seconds = (time_t)(ticks / TICKS_PER_SECOND) - SECONDS_FROM_1601_TO_1970;
        *fraction = ticks % TICKS_PER_SECOND;
        return *gmtime_r(&seconds, &parts);
    }
    struct {
        uint16_t year, month, weekday, day, hour, minute, second, millisecond;
    } stored;
    memcpy(&stored, value->bytes.data, sizeof stored);
    *fraction = stored.millisecond;
    return (struct tm){.tm_year = stored.year - 1900,
                       .tm_mon = stored.month - 1,
                       .tm_mday = stored.day,
                       .tm_hour = stored.hour,
                       .tm_min = stored.minute,
                       .tm_sec = stored.second};
}

__int128 value_time(const struct value *value)
{
    unsigned fraction;
    struct tm parts = date_parts(value, &fraction);
    int64_t unit = value->kind == VALUE_FILETIME ? NS_PER_SECOND / TICKS_PER_SECOND : NS_PER_MS;
    return (__int128)timegm(&parts) * NS_PER_SECOND + fraction * unit;
}

static void append_date(struct buffer *out, const struct value *value)
{
    unsigned fraction;
    struct tm parts = date_parts(value, &fraction);
    buffer_printf(out, "%04d-%02d-%02dT%02d:%02d:%02d.%0*uZ", parts.tm_year + 1900,
                  parts.tm_mon + 1, parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec,
                  value->kind == VALUE_FILETIME ? 7 : 3, fraction);
}

static void append_ipv4(struct buffer *out, const uint8_t *address)
{
    for (int i = 0; i < 4; i++) {
        buffer_append(out, ".", i > 0);
        append_unsigned(out, address[i]);
    }
}

static void append_ipv6(struct buffer *out, const uint8_t *address)
{
    char text[INET6_ADDRSTRLEN];
    buffer_append_string(out, inet_ntop(AF_INET6, address, text, sizeof text));
}

/* Linux and Windows lay these out alike, but number IPv6 differently. */
static void append_socket_address(struct buffer *out, struct bytes address)
{
    enum {
        WINDOWS_INET6 = 23,
        PORT_AT = 2,
        IPV4_AT = 4,
        IPV6_AT = 8,
        SCOPE_AT = 24
    };
    unsigned family = address.size >= IPV4_AT + 4 ? load_u16(address.data) : AF_UNSPEC;
    if (family == AF_INET) {
        append_ipv4(out, address.data + IPV4_AT);
    } else if ((family == AF_INET6 || family == WINDOWS_INET6) && address.size >= SCOPE_AT) {
        buffer_append_byte(out, '[');
        append_ipv6(out, address.data + IPV6_AT);
        if (address.size >= SCOPE_AT + 4 && load_u32(address.data + SCOPE_AT)) {
            buffer_append_byte(out, '%');
            append_unsigned(out, load_u32(address.data + SCOPE_AT));
        }
        buffer_append_byte(out, ']');
    } else {
        append_hex_bytes(out, address);
        return;
    }
    buffer_append_byte(out, ':');
    append_unsigned(out, ntohs(load_u16(address.data + PORT_AT)));
}

static void append_sid(struct buffer *out, struct bytes sid)
{
    if (!sid.size)
        return;
    uint64_t authority = __builtin_bswap64(load_u64(sid.data)) & ((UINT64_C(1) << 48) - 1);
    buffer_printf(out, "S-%u-", sid.data[0]);
    if (authority >> 32)
        append_hex(out, authority, 12);
    else
        append_unsigned(out, authority);
    for (size_t at = 8; at < sid.size; at += 4) {
        buffer_append_byte(out, '-');
        append_unsigned(out, load_u32(sid.data + at));
    }
}

static void append_guid(struct buffer *out, struct bytes bytes)
{
    struct pikes_guid guid;
    char text[GUID_TEXT_SIZE];
    memcpy(&guid, bytes.data, sizeof guid);
    buffer_append(out, guid_format(&guid, text), GUID_TEXT_SIZE - 1);
}

const char *value_error_name(const struct value *value)
{
    if (value->kind == VALUE_WIN32_ERROR)
        return win32_error_name((uint32_t)value_bits(value));
    if (value->kind == VALUE_NTSTATUS)
        return ntstatus_name((uint32_t)value_bits(value));
    return value->kind == VALUE_HRESULT ? hresult_name((uint32_t)value_bits(value)) : NULL;
}

static void append_error_code(struct buffer *out, const struct value *value)
{
    if (value->kind == VALUE_WIN32_ERROR && value_bits(value) <= UINT16_MAX)
        append_unsigned(out, value_bits(value));
    else
        append_hex(out, value_bits(value), 8);
    const char *name = value_error_name(value);
    if (name) {
        buffer_append_string(out, " (");
        buffer_append_string(out, name);
        buffer_append_byte(out, ')');
    }
}

static void append_items(struct buffer *out, const struct value *value)
{
    bool is_struct = value->kind == VALUE_STRUCT;
    buffer_append_byte(out, is_struct ? '{' : '[');
    for (size_t i = 0; i < value->count; i++) {
        const struct value *item = value_item(value, i);
        buffer_append(out, ", ", i ? 2 : 0);
        if (is_struct) {
            escape_terminal(out, bytes_of_string(item->field->name));
            buffer_append_byte(out, '=');
        }
        value_append_literal(out, item);
    }
    buffer_append_byte(out, is_struct ? '}' : ']');
}

static NOINLINE void append_other(struct buffer *out, const struct value *value)
{
    switch (value->kind) {
    case VALUE_HEX:
    case VALUE_POINTER:
        append_hex(out, value_bits(value), 1);
        break;
    case VALUE_WIN32_ERROR:
    case VALUE_NTSTATUS:
    case VALUE_HRESULT:
        append_error_code(out, value);
        break;
    case VALUE_BOOLEAN:
        buffer_append_string(out, value_bits(value) ? "true" : "false");
        break;
    case VALUE_CHARACTER: /* one byte is taken as Latin-1 */
        utf8_append_wide(out, bytes_of(&(uint16_t){(uint16_t)value_bits(value)}, 2), 2);
        break;
    case VALUE_IPV4:
        append_ipv4(out, value->bytes.data);
        break;
    case VALUE_REAL:
        append_real(out, value_real(value), value->bytes.size == sizeof(float));
        break;
    case VALUE_STRING:
        utf8_append_wide(out, value->bytes, value->width);
        break;
    case VALUE_GUID:
        append_guid(out, value->bytes);
        break;
    case VALUE_SID:
        append_sid(out, value->bytes);
        break;
    case VALUE_SOCKET_ADDRESS:
        append_socket_address(out, value->bytes);
        break;
    case VALUE_FILETIME:
    case VALUE_SYSTEMTIME:
        append_date(out, value);
        break;
    case VALUE_ARRAY:
    case VALUE_STRUCT:
        append_items(out, value);
        break;
    default:
        if (value->kind == VALUE_IPV6 && value->bytes.size == sizeof(struct in6_addr))
            append_ipv6(out, value->bytes.data);
        else
            append_hex_bytes(out, value->bytes);
    }
}

void value_append_text(struct buffer *out, const struct value *value)
{
    if (value->kind == VALUE_DECIMAL || value->kind == VALUE_PORT)
        value_append_decimal(out, value);
    else if (value->kind == VALUE_STRING && value->width == 1)
        buffer_append(out, value->bytes.data, value->bytes.size);
    else
        append_other(out, value);
}

void value_append_display(struct buffer *out, const struct value *value)
{
    if (!value->field->map || !value_append_label(out, value))
        value_append_text(out, value);
}

void value_append_literal(struct buffer *out, const struct value *value)
{
    size_t start = out->size;
    if (value->field->map && value_append_label(out, value)) {
        escape_in_place(out, start, ESCAPE_TERMINAL);
    } else if (value->kind == VALUE_STRING || value->kind == VALUE_CHARACTER) {
        buffer_append_byte(out, '"');
        value_append_escaped(out, value, ESCAPE_QUOTED);
        buffer_append_byte(out, '"');
    } else {
        value_append_text(out, value);
    }
}

/* Names a value through its field's value map or bit map. */
static void append_entry(struct buffer *out, const struct schema_name *entry)
{
    const char *text = entry->message ? entry->message : entry->symbol;
    if (!text) {
        append_unsigned(out, entry->value);
        return;
    }
    /* Strings that come from a Windows message table end in a space or a line break. */
    size_t length = strlen(text);
    while (length && strchr(" \r\n", text[length - 1]))
        length--;
    buffer_append(out, text, length);
}

static bool append_bit_names(struct buffer *out, struct schema_names entries, uint64_t bits)
{
    uint64_t unnamed = bits;
    for (const struct schema_name *entry = entries.items; entry < entries.items + entries.count;
         entry++) {
        if (!(entry->value & unnamed) || (entry->value & ~bits))
            continue;
        buffer_append(out, " | ", unnamed == bits ? 0 : 3);
        append_entry(out, entry);
        unnamed &= ~entry->value;
    }
    if (unnamed && unnamed != bits) {
        buffer_append_string(out, " | ");
        append_hex(out, unnamed, 1);
    }
    return unnamed != bits;
}

bool value_append_label(struct buffer *out, const struct value *value)
{
    const struct schema_map *map = value->field->map;
    if (!map || !map->entries.count || !value_has_number(value->kind))
        return false;
    uint64_t bits = value_bits(value);
    uint64_t number = (uint64_t)value_number(value);
    for (size_t i = 0; i < map->entries.count; i++) {
        const struct schema_name *entry = &map->entries.items[i];
        if (entry->value == bits || entry->value == number) {
            append_entry(out, entry);
            return true;
        }
    }
    return map->is_bits && append_bit_names(out, map->entries, bits);
}
