/* Writes JSON straight into a buffer, and puts in the commas. */
#pragma once

#include "base/buffer.h"

struct stack;

struct json {
    struct buffer *buffer;
    bool needs_comma;
};

/* In each of these `key` is a literal, or NULL for an item of an array or the outermost value. */
void put_object(struct json *out, const char *key);
void end_object(struct json *out);
void put_array(struct json *out, const char *key);
void end_array(struct json *out);

/* NULL is null. */
void put_text(struct json *out, const char *key, const char *text);
void put_bytes(struct json *out, const char *key, struct bytes text);
void put_integer(struct json *out, const char *key, int64_t value);
/* What is not finite is null. */
void put_real(struct json *out, const char *key, double value);
void put_bool(struct json *out, const char *key, bool value);
/* As text, "0x1f", since a page's numbers have only 53 bits. */
void put_address(struct json *out, const char *key, uint64_t value);
/* [{module, function, file, line, address}], innermost first. */
void put_stack(struct json *out, const char *key, const struct stack *stack);
/* The caller then appends exactly one JSON value to the buffer that this returns. */
struct buffer *put_raw(struct json *out, const char *key);
