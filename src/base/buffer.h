/* A growing run of bytes. Running out of memory is sticky: append freely, then ask buffer_check. */
#pragma once

#include "base/bytes.h"
#include "base/error.h"

struct buffer {
    uint8_t *data;
    size_t size;
    size_t capacity;
    bool failed;
};

#define AUTO_BUFFER CLEANUP(buffer_deinit)

void buffer_deinit(struct buffer *buffer);
bool buffer_grow(struct buffer *buffer, size_t extra);

/* Returns room for `extra` bytes at the end, or NULL. Follow it with buffer_commit. */
static inline uint8_t *buffer_reserve(struct buffer *buffer, size_t extra)
{
    if (UNLIKELY(buffer->capacity - buffer->size <= extra) && !buffer_grow(buffer, extra))
        return NULL;
    return buffer->data + buffer->size;
}

static inline void buffer_commit(struct buffer *buffer, const void *end)
{
    buffer->size = (size_t)((const uint8_t *)end - buffer->data);
}

static inline void buffer_append(struct buffer *buffer, const void *data, size_t size)
{
    uint8_t *room = buffer_reserve(buffer, size);
    if (room && size) {
        memcpy(room, data, size);
        buffer->size += size;
    }
}

static inline void buffer_append_byte(struct buffer *buffer, uint8_t byte)
{
    buffer_append(buffer, &byte, 1);
}

static inline void buffer_append_string(struct buffer *buffer, const char *text)
{
    buffer_append(buffer, text, strlen(text));
}

static inline void buffer_append_varint(struct buffer *buffer, uint64_t value)
{
    uint8_t *room = buffer_reserve(buffer, VARINT_MAX);
    if (room)
        buffer_commit(buffer, store_varint(room, value));
}

/* Appends a varint length and then the bytes; cursor_sized reads them back. */
static inline void buffer_append_sized(struct buffer *buffer, struct bytes bytes)
{
    buffer_append_varint(buffer, bytes.size);
    buffer_append(buffer, bytes.data, bytes.size);
}

/* Puts the size of everything from `start` on in front of it, as a varint. */
void buffer_insert_size(struct buffer *out, size_t start);

void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF(2, 3);
void buffer_vprintf(struct buffer *buffer, const char *format, va_list given) PRINTF(2, 0);

/* In a function like printf: appends what its format and its further arguments make. */
#define BUFFER_PRINT_ARGUMENTS(buffer, format)      \
    do {                                            \
        va_list arguments_;                         \
        va_start(arguments_, format);               \
        buffer_vprintf(buffer, format, arguments_); \
        va_end(arguments_);                         \
    } while (0)

static inline void buffer_clear(struct buffer *buffer)
{
    buffer->size = 0;
}

static inline struct bytes buffer_bytes(const struct buffer *buffer)
{
    return bytes_of(buffer->data, buffer->size);
}

/* The content with a NUL after it, valid until the next append; "" if memory ran out. */
const char *buffer_string(struct buffer *buffer);

static inline pk_error *buffer_check(const struct buffer *buffer)
{
    return buffer->failed ? error_no_memory() : NULL;
}
