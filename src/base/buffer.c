/* The slow paths of a buffer. */
#include "base/buffer.h"

#include <stdio.h>
#include <stdlib.h>

void buffer_deinit(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}

bool buffer_grow(struct buffer *buffer, size_t extra)
{
    uint8_t *data = NULL;
    size_t capacity = 0;
    if (extra < SIZE_MAX / 4) {
        capacity = MAX(buffer->size + extra + 64, 2 * buffer->capacity);
        data = realloc(buffer->data, capacity);
    }
    if (!data) {
        buffer->failed = true;
        return false;
    }
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list given)
{
    for (size_t needed = 64;;) {
        char *room = (char *)buffer_reserve(buffer, needed);
        if (!room)
            return;
        size_t available = buffer->capacity - buffer->size;
        va_list arguments;
        va_copy(arguments, given);
        int length = vsnprintf(room, available, format, arguments);
        va_end(arguments);
        if (length < 0) {
            buffer->failed = true;
            return;
        }
        needed = (size_t)length;
        if (needed < available) {
            buffer->size += needed;
            return;
        }
    }
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    BUFFER_PRINT_ARGUMENTS(buffer, format);
}

const char *buffer_string(struct buffer *buffer)
{
    uint8_t *end = buffer_reserve(buffer, 1);
    if (!end)
        return "";
    *end = 0;
    return (const char *)buffer->data;
}

void buffer_insert_size(struct buffer *out, size_t start)
{
    uint8_t prefix[VARINT_MAX];
    size_t size = out->size - start;
    size_t prefix_size = (size_t)(store_varint(prefix, size) - prefix);
    if (!buffer_reserve(out, prefix_size))
        return;
    memmove(out->data + start + prefix_size, out->data + start, size);
    memcpy(out->data + start, prefix, prefix_size);
    out->size += prefix_size;
}
