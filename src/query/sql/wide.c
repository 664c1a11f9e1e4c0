/* Turns integers beyond SQLite's into padded text on their way in, and back on their way out. */
#include "query/sql/wide.h"

#include "base/macros.h"
#include "query/sql/tokens.h"
#include "query/wide_integer.h"

#include <ctype.h>

#define PADDING "    "

enum {
    WIDTH = 33, /* the least padding, a sign, and the digits of any sum */
    LEAST_DIGITS = 19
};

static bool read_digits(struct bytes text, __int128 *out)
{
    *out = 0;
    for (size_t i = 0; i < text.size; i++) {
        if (!isdigit(text.data[i]) || i == WIDTH)
            return false;
        *out = 10 * *out + (text.data[i] - '0');
    }
    return text.size >= LEAST_DIGITS;
}

static struct bytes without_padding(struct bytes text)
{
    while (text.size && *text.data == ' ')
        text = bytes_of(text.data + 1, text.size - 1);
    return text;
}

static bool read_wide(struct bytes text, __int128 *out)
{
    if (text.size != WIDTH || memcmp(text.data, PADDING, strlen(PADDING)) != 0)
        return false;
    text = without_padding(text);
    size_t is_negative = text.size && *text.data == '-';
    if (!read_digits(bytes_of(text.data + is_negative, text.size - is_negative), out))
        return false;
    *out = is_negative ? -*out : *out;
    return *out != (int64_t)*out;
}

bool wide_is_integer(struct bytes text)
{
    return read_wide(text, &(__int128){0});
}

struct bytes wide_restore(struct bytes text, struct buffer *room)
{
    if (wide_is_integer(text))
        return without_padding(text);
    if (text.size <= WIDTH || !memmem(text.data, text.size, PADDING, strlen(PADDING)))
        return text;
    buffer_clear(room);
    for (const uint8_t *at = text.data, *end = at + text.size; at < end; at++) {
        bool is_quoted = (*at == '"' || *at == '\'') && end - at > WIDTH + 1 &&
                         at[WIDTH + 1] == *at && wide_is_integer(bytes_of(at + 1, WIDTH));
        struct bytes part = is_quoted ? without_padding(bytes_of(at + 1, WIDTH)) : bytes_of(at, 1);
        buffer_append(room, part.data, part.size);
        at += is_quoted ? WIDTH + 1 : 0;
    }
    return buffer_bytes(room);
}

static void append_with_wide_quoted(struct buffer *out, struct bytes text, bool is_json)
{
    char quote = is_json ? '"' : '\'';
    uint8_t before = 0;
    for (size_t at = 0, size; at < text.size; at += size) {
        size = token_size(bytes_of(text.data + at, text.size - at), is_json);
        const uint8_t *token = text.data + at;
        __int128 value;
        if (before != '-' && size < WIDTH - strlen(PADDING) &&
            read_digits(bytes_of(token, size), &value) && value > INT64_MAX)
            buffer_printf(out, "%c%*.*s%c", quote, WIDTH, (int)size, (const char *)token, quote);
        else
            buffer_append(out, token, size);
        before = isspace(*token) ? before : token[size - 1];
    }
}

void wide_append_query(struct buffer *out, const char *query)
{
    append_with_wide_quoted(out, bytes_of_string(query), false);
}

/* It looks at few bytes, since nearly all texts have none. */
static bool has_long_number(struct bytes text)
{
    for (size_t last = LEAST_DIGITS - 1, run; last < text.size; last += LEAST_DIGITS - run) {
        for (run = 0; text.data[last - run] >= '0' && text.data[last - run] <= '9';) {
            if (++run == LEAST_DIGITS)
                return true;
        }
    }
    return false;
}

struct bytes wide_quote_fields(struct bytes json, struct buffer *room)
{
    if (!has_long_number(json))
        return json;
    buffer_clear(room);
    append_with_wide_quoted(room, json, true);
    return buffer_bytes(room);
}

void wide_result_fields(sqlite3_context *context, struct bytes json)
{
    AUTO_BUFFER struct buffer quoted = {0};
    json = wide_quote_fields(json, &quoted);
    if (quoted.failed)
        sqlite3_result_error_nomem(context);
    else
        sqlite3_result_text64(context, (const char *)json.data, json.size, SQLITE_TRANSIENT,
                              SQLITE_UTF8);
}

/* SQLite aligns it to 8 bytes only. */
struct __attribute__((packed, aligned(8))) sum {
    __int128 integer;
    long double real;
    int64_t count;
    int64_t real_count;
};

static void change_sum(sqlite3_context *context, sqlite3_value *value, bool adds)
{
    struct sum *sum = sqlite3_aggregate_context(context, sizeof *sum);
    int type = sqlite3_value_type(value), sign = adds ? 1 : -1;
    if (!sum || type == SQLITE_NULL)
        return;
    __int128 integer = 0;
    const uint8_t *text = type == SQLITE_TEXT ? sqlite3_value_text(value) : NULL;
    bool is_wide = text && read_wide(bytes_of(text, (size_t)sqlite3_value_bytes(value)), &integer);
    sum->count += sign;
    if (is_wide || type == SQLITE_INTEGER || sqlite3_value_numeric_type(value) == SQLITE_INTEGER) {
        integer = is_wide ? integer : sqlite3_value_int64(value);
        sum->integer += adds ? integer : -integer;
    } else {
        sum->real += sign * sqlite3_value_double(value);
        sum->real_count += sign;
    }
}

static void add_to_sum(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    change_sum(context, *values, true);
}

static void take_from_sum(sqlite3_context *context, int count, sqlite3_value **values)
{
    (void)count;
    change_sum(context, *values, false);
}

static void give_sum(sqlite3_context *context)
{
    const struct sum *sum = sqlite3_aggregate_context(context, 0);
    if (!sum || !sum->count)
        return;
    if (sum->real_count) {
        sqlite3_result_double(context, (double)(sum->real + (long double)sum->integer));
    } else if (sum->integer == (int64_t)sum->integer) {
        sqlite3_result_int64(context, (int64_t)sum->integer);
    } else {
        char room[INTEGER_TEXT_SIZE];
        memset(room, ' ', sizeof room);
        const char *digits = format_integer(sum->integer, room);
        sqlite3_result_text(context, MIN(digits, (const char *)room + sizeof room - 1 - WIDTH), -1,
                            SQLITE_TRANSIENT);
    }
}

int wide_add_functions(sqlite3 *connection)
{
    return sqlite3_create_window_function(connection, "sum", 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC,
                                          NULL, add_to_sum, give_sum, give_sum, take_from_sum,
                                          NULL);
}
