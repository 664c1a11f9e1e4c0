/* Reads what people type: numbers, sizes, durations and misspelled names. */
#pragma once

#include "base/bytes.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* False for NULL. */
static inline bool bytes_start_with(struct bytes text, const char *start)
{
    return text.size >= strlen(start) && memcmp(text.data, start, strlen(start)) == 0;
}

static inline bool starts_with(const char *text, const char *start)
{
    return text && strncmp(text, start, strlen(start)) == 0;
}

/* -1 if it is not a hex digit. */
int hex_digit_value(char digit);

/* The whole text as a decimal or 0x number. */
bool parse_unsigned(const char *text, uint64_t *out);
/* With or without 0x, and with the ` that a debugger writes between an address's halves. */
bool parse_hex(const char *text, uint64_t *out);
/* "4096", "64K", "128M", "1.5GiB": powers of 1024, in either letter case. */
bool parse_size(const char *text, uint64_t *bytes);
/* "1.5s", "200ms", "10us", "5ns", "2m", "1h". A bare number is seconds. */
bool parse_duration(const char *text, int64_t *nanoseconds);

enum {
    QUANTITY_TEXT_SIZE = 32
};

/* "512 B", "1.5 MB". Returns `text`. */
char *format_size(uint64_t bytes, char text[QUANTITY_TEXT_SIZE]);
/* "1.50 s", "250 ms". Returns `text`. */
char *format_duration(double nanoseconds, char text[QUANTITY_TEXT_SIZE]);
/* "1,234,567". Returns `text`. */
char *format_count(uint64_t count, char text[QUANTITY_TEXT_SIZE]);

/* Finds the likeliest meaning of `typed`: offer each known name, then read `best`. */
struct suggestion {
    const char *typed;
    const char *best; /* NULL if nothing offered was near enough */
    size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *known);
