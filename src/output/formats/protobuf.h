/* The wire format of protocol buffers, appended as it goes so that no message is held as objects.
 */
#pragma once

#include "base/buffer.h"
#include "base/utf8.h"

enum {
    PROTOBUF_VARINT = 0,
    PROTOBUF_FIXED64 = 1,
    PROTOBUF_SIZED = 2
};

static inline void protobuf_number(struct buffer *out, unsigned field, uint64_t value)
{
    buffer_append_varint(out, field << 3 | PROTOBUF_VARINT);
    buffer_append_varint(out, value);
}

static inline void protobuf_double(struct buffer *out, unsigned field, double value)
{
    buffer_append_varint(out, field << 3 | PROTOBUF_FIXED64);
    buffer_append(out, &value, sizeof value);
}

/* Starts a message, a string or a packed list. Give the result to protobuf_end. */
static inline size_t protobuf_begin(struct buffer *out, unsigned field)
{
    buffer_append_varint(out, field << 3 | PROTOBUF_SIZED);
    return out->size;
}

static inline void protobuf_end(struct buffer *out, size_t start)
{
    buffer_insert_size(out, start);
}

static inline void protobuf_text(struct buffer *out, unsigned field, struct bytes text)
{
    size_t start = protobuf_begin(out, field);
    utf8_append_valid(out, text);
    protobuf_end(out, start);
}

static inline void protobuf_string(struct buffer *out, unsigned field, const char *text)
{
    protobuf_text(out, field, bytes_of_string(text ? text : ""));
}
