/* The JSON writer. It writes straight into a buffer, and puts in the commas. */
#pragma once

#include "base/buffer.h"

struct json {
    struct buffer *buffer;
    bool needs_comma;
    bool needs_line; /* set it to have the next value start a line */
    size_t text_start;
};

/* In each of these `key` is NULL for an item of an array or the outermost value. */
void put_object(struct json *out, const char *key);
void end_object(struct json *out);
void put_array(struct json *out, const char *key);
void end_array(struct json *out);

/* Ends the outermost object, and its line. */
void end_document(struct json *out);

/* NULL is null. */
void put_text(struct json *out, const char *key, const char *text);
void put_bytes(struct json *out, const char *key, struct bytes text);
void put_format(struct json *out, const char *key, const char *format, ...) PRINTF(3, 4);
/* A string in pieces: append them, not escaped, to the buffer that begin_text returns. */
struct buffer *begin_text(struct json *out, const char *key);
void end_text(struct json *out);
void put_null(struct json *out, const char *key);
void put_unsigned(struct json *out, const char *key, uint64_t value);
/* 0 is null. */
void put_nonzero(struct json *out, const char *key, uint64_t value);
void put_integer(struct json *out, const char *key, int64_t value);
/* What is not finite is null. */
void put_real(struct json *out, const char *key, double value);
void put_bool(struct json *out, const char *key, bool value);
/* As text, "0x1f", since a page's numbers have only 53 bits. */
void put_address(struct json *out, const char *key, uint64_t value);
/* Nanoseconds since 1970, as ISO 8601 text. */
void put_timestamp(struct json *out, const char *key, int64_t time);
/* The caller then appends exactly one JSON value to the buffer that this returns. */
struct buffer *put_raw(struct json *out, const char *key);
