/* Formats strings and characters itself, and hands each number to libc with its true size. */
#include "win/compat/format.h"

#include "base/columns.h"
#include "base/text.h"
#include "base/utf8.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

enum text_kind {
    TEXT_AS_FORMAT,
    TEXT_NARROW,
    TEXT_WIDE
};

/* Longer prefixes come before those that they start with. */
static const struct size_prefix {
    const char *text;
    int bits;
    enum text_kind kind;
} prefixes[] = {
    {"I64", 64},
    {"I32", 32},
    {"I", 64},
    {"ll", 64},
    {"l", 32, TEXT_WIDE},
    {"w", 32, TEXT_WIDE},
    {"hh", 8},
    {"h", 16, TEXT_NARROW},
    {"z", 64},
    {"t", 64},
    {"j", 64},
    {"L", 64},
    {"", 32},
};

struct conversion {
    char flags[sizeof "-+ #0"];
    int width;     /* negative to pad on the right */
    int precision; /* negative for none */
    const struct size_prefix *size;
    char letter;
};

static int take_number(const char **at, va_list *arguments)
{
    if (**at == '*') {
        ++*at;
        int given = va_arg(*arguments, int);
        return MAX(given, -INT_MAX);
    }
    int64_t number = 0;
    for (; **at >= '0' && **at <= '9'; ++*at)
        number = MIN(number * 10 + (**at - '0'), INT_MAX);
    return (int)number;
}

/* *at is just past the percent sign. */
static struct conversion take_conversion(const char **at, va_list *arguments)
{
    struct conversion it = {.precision = -1, .size = prefixes};
    for (size_t count = 0; **at && strchr("-+ #0", **at); ++*at) {
        if (!strchr(it.flags, **at))
            it.flags[count++] = **at;
    }
    it.width = take_number(at, arguments);
    if (strchr(it.flags, '-'))
        it.width = -abs(it.width);
    if (**at == '.') {
        ++*at;
        it.precision = take_number(at, arguments);
    }
    while (!starts_with(*at, it.size->text))
        it.size++;
    *at += strlen(it.size->text);
    it.letter = **at;
    *at += it.letter != 0;
    return it;
}

static void append_padded(struct buffer *out, int width, const void *text, size_t count, bool wide)
{
    append_spaces(out, (size_t)MAX(width - (int64_t)count, 0));
    if (wide)
        utf8_append_wide(out, bytes_of(text, count * sizeof(wchar_t)), sizeof(wchar_t));
    else
        buffer_append(out, text, count);
    append_spaces(out, (size_t)MAX(-width - (int64_t)count, 0));
}

/* Strings in an event's payload need not be aligned, which wcsnlen takes for granted. */
static size_t wide_length(const uint8_t *text, size_t most)
{
    size_t count = 0;
    while (count < most && load_u32(text + count * sizeof(wchar_t)))
        count++;
    return count;
}

static void append_text(struct buffer *out, const struct conversion *it, bool format_is_wide,
                        va_list *arguments)
{
    bool is_capital = it->letter == 'S' || it->letter == 'C';
    bool wide = it->size->kind ? it->size->kind == TEXT_WIDE : format_is_wide != is_capital;
    if (it->letter == 'c' || it->letter == 'C') {
        wchar_t character = va_arg(*arguments, int);
        char byte = (char)character;
        append_padded(out, it->width, wide ? (void *)&character : &byte, 1, wide);
        return;
    }
    const void *text = va_arg(*arguments, const void *);
    if (!text) {
        text = "(null)";
        wide = false;
    }
    size_t most = it->precision < 0 ? SSIZE_MAX : (size_t)it->precision;
    append_padded(out, it->width, text, wide ? wide_length(text, most) : strnlen(text, most), wide);
}

static uint64_t take_integer(const struct conversion *it, va_list *arguments)
{
    if (it->size->bits == 64)
        return va_arg(*arguments, uint64_t);
    int unused = 64 - it->size->bits;
    uint64_t high = (uint64_t)va_arg(*arguments, unsigned) << unused;
    return strchr("di", it->letter) ? (uint64_t)((int64_t)high >> unused) : high >> unused;
}

#pragma GCC diagnostic ignored "-Wformat-nonliteral"
static void append_number(struct buffer *out, const struct conversion *it, va_list *arguments)
{
    bool is_integer = strchr("diuoxX", it->letter);
    char format[32];
    snprintf(format, sizeof format, "%%%s*.*%s%c", it->flags, is_integer ? "j" : "L", it->letter);
    if (is_integer) {
        buffer_printf(out, format, it->width, it->precision,
                      (uintmax_t)take_integer(it, arguments));
        return;
    }
    bool is_long = *it->size->text == 'L';
    /* NOLINTNEXTLINE(bugprone-branch-clone): the types differ. */
    long double real = is_long ? va_arg(*arguments, long double) : va_arg(*arguments, double);
    buffer_printf(out, format, it->width, it->precision, real);
}

static bool append_conversion(struct buffer *out, const struct conversion *it, bool is_wide,
                              va_list *arguments)
{
    if (!it->letter)
        return false;
    if (it->letter == '%')
        buffer_append_byte(out, '%');
    else if (it->letter == 'p')
        buffer_printf(out, "%*.16jX", it->width, (uintmax_t)va_arg(*arguments, uintptr_t));
    else if (strchr("sScC", it->letter))
        append_text(out, it, is_wide, arguments);
    else if (strchr("diuoxXeEfFgGaA", it->letter))
        append_number(out, it, arguments);
    else
        return false;
    return true;
}

bool windows_format(struct buffer *out, const void *format, bool is_wide, va_list arguments)
{
    AUTO_BUFFER struct buffer narrowed = {0};
    const char *at = format;
    if (format && is_wide) {
        utf8_append_wide(&narrowed,
                         bytes_of(format, wide_length(format, SIZE_MAX) * sizeof(wchar_t)),
                         sizeof(wchar_t));
        at = buffer_string(&narrowed);
    }
    va_list rest;
    va_copy(rest, arguments);
    bool is_valid = at != NULL;
    while (is_valid && *at) {
        size_t plain = strcspn(at, "%");
        buffer_append(out, at, plain);
        at += plain;
        if (*at) {
            at++;
            struct conversion it = take_conversion(&at, &rest);
            is_valid = append_conversion(out, &it, is_wide, &rest);
        }
    }
    va_end(rest);
    if (is_valid && !out->failed && !narrowed.failed)
        return true;
    errno = is_valid ? ENOMEM : EINVAL;
    return false;
}
