/* Integers of more than 64 bits as text. */
#pragma once

#include "base/number.h"

enum {
    INTEGER_TEXT_SIZE = 41
};

/* Returns the start of the text, which ends where `room` does. */
static inline char *format_integer(__int128 value, char room[INTEGER_TEXT_SIZE])
{
    unsigned __int128 size = value < 0 ? -(unsigned __int128)value : (unsigned __int128)value;
    char *at = room + INTEGER_TEXT_SIZE;
    *--at = 0;
    do
        *--at = (char)('0' + size % 10);
    while (size /= 10);
    if (value < 0)
        *--at = '-';
    return at;
}

static inline void append_integer(struct buffer *out, __int128 value)
{
    if (value == (uint64_t)value)
        append_unsigned(out, (uint64_t)value);
    else if (value == (int64_t)value)
        append_signed(out, (int64_t)value);
    else
        buffer_append_string(out, format_integer(value, (char[INTEGER_TEXT_SIZE]){0}));
}
