/* Parses and formats quantities without the locale, and measures edit distance. */
#include "base/text.h"

#include "base/macros.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

int hex_digit_value(char digit)
{
    if (digit >= '0' && digit <= '9')
        return digit - '0';
    int lower = digit | 0x20;
    return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

bool parse_hex(const char *text, uint64_t *out)
{
    text += strncasecmp(text, "0x", 2) == 0 ? 2 : 0;
    *out = 0;
    for (const char *at = text; *at; at++) {
        if (*at == '`' && at > text)
            continue;
        if (hex_digit_value(*at) < 0 || *out >> 60)
            return false;
        *out = *out << 4 | (unsigned)hex_digit_value(*at);
    }
    return *text;
}

bool parse_unsigned(const char *text, uint64_t *out)
{
    int base = 10;
    if (text[0] == '0' && (text[1] | 0x20) == 'x') {
        base = 16;
        text += 2;
    }
    uint64_t value = 0;
    do {
        int digit = hex_digit_value(*text);
        if (digit < 0 || digit >= base || __builtin_mul_overflow(value, base, &value) ||
            __builtin_add_overflow(value, digit, &value))
            return false;
    } while (*++text);
    *out = value;
    return true;
}

struct unit {
    const char *names[3];
    uint64_t scale;
};

/* A decimal number with an optional fraction, and then one of the units. */
static bool parse_quantity(const char *text, const struct unit *units, size_t unit_count,
                           uint64_t *out)
{
    enum {
        MOST_DIGITS = 19
    };
    unsigned __int128 digits = 0;
    uint64_t divisor = 1;
    int count = 0;
    for (bool fraction = false; isdigit((unsigned char)*text) || (*text == '.' && !fraction);
         text++) {
        if (*text == '.') {
            fraction = true;
            continue;
        }
        if (++count > MOST_DIGITS)
            return false;
        digits = digits * 10 + (unsigned)(*text - '0');
        divisor *= fraction ? 10 : 1;
    }
    text += *text == ' ';
    for (const struct unit *unit = units; count && unit < units + unit_count; unit++) {
        for (size_t i = 0; i < COUNT_OF(unit->names) && unit->names[i]; i++) {
            if (strcasecmp(text, unit->names[i]) != 0)
                continue;
            unsigned __int128 value = digits * unit->scale / divisor;
            *out = (uint64_t)value;
            return value <= INT64_MAX;
        }
    }
    return false;
}

static const struct unit size_units[] = {
    {{"B", ""}, 1},
    {{"KB", "K", "KiB"}, 1ULL << 10},
    {{"MB", "M", "MiB"}, 1ULL << 20},
    {{"GB", "G", "GiB"}, 1ULL << 30},
    {{"TB", "T", "TiB"}, 1ULL << 40},
};

bool parse_size(const char *text, uint64_t *bytes)
{
    return parse_quantity(text, size_units, COUNT_OF(size_units), bytes);
}

bool parse_duration(const char *text, int64_t *nanoseconds)
{
    static const struct unit units[] = {
        {{"ns"}, 1},
        {{"us", "µs"}, 1000},
        {{"ms"}, 1000000},
        {{"s", "sec", ""}, 1000000000},
        {{"m", "min"}, 60 * 1000000000ULL},
        {{"h"}, 3600 * 1000000000ULL},
        {{"d"}, 86400 * 1000000000ULL},
    };
    return parse_quantity(text, units, COUNT_OF(units), (uint64_t *)nanoseconds);
}

char *format_size(uint64_t bytes, char text[QUANTITY_TEXT_SIZE])
{
    const struct unit *unit = &size_units[COUNT_OF(size_units) - 1];
    while (unit > size_units && bytes < unit->scale)
        unit--;
    snprintf(text, QUANTITY_TEXT_SIZE, "%.*f %s", unit > size_units,
             (double)bytes / (double)unit->scale, unit->names[0]);
    return text;
}

static int decimals_for(double size)
{
    return size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;
}

char *format_duration(double nanoseconds, char text[QUANTITY_TEXT_SIZE])
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    size_t unit = 0;
    double value = nanoseconds;
    for (; fabs(value) >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
        value /= 1000;
    snprintf(text, QUANTITY_TEXT_SIZE, value ? "%.*f %s" : "%.*f",
             unit ? decimals_for(fabs(value)) : 0, value, units[unit]);
    return text;
}

char *format_count(uint64_t count, char text[QUANTITY_TEXT_SIZE])
{
    char digits[QUANTITY_TEXT_SIZE];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    char *to = text;
    for (int i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *to++ = ',';
        *to++ = digits[i];
    }
    *to = 0;
    return text;
}

enum {
    LONGEST_NAME = 127
};

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, changes and swaps of neighbours; letter case is free. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t rows[3][LONGEST_NAME + 1];
    for (size_t j = 0; j <= b_length; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i - 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            size_t change = above[j - 1] + !same_letter(a[i - 1], b[j - 1]);
            size_t gap = MIN(above[j], row[j - 1]) + 1;
            row[j] = MIN(change, gap);
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                row[j] = MIN(row[j], rows[(i - 2) % 3][j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

void suggestion_offer(struct suggestion *suggestion, const char *known)
{
    size_t typed_length = strlen(suggestion->typed);
    size_t known_length = strlen(known);
    if (typed_length > LONGEST_NAME || known_length > LONGEST_NAME)
        return;
    size_t allowed = MIN(1 + typed_length / 5, 3);
    size_t distance = edit_distance(suggestion->typed, typed_length, known, known_length);
    if (typed_length >= 3 && strncasecmp(suggestion->typed, known, typed_length) == 0)
        distance = MIN(distance, allowed);
    if (distance <= allowed && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = known;
        suggestion->distance = distance;
    }
}
