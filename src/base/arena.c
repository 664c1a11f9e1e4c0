/* A list of blocks, of which the newest is being filled. */
#include "base/arena.h"
#include "base/buffer.h"

#include <stdalign.h>
#include <stdlib.h>

enum {
    FIRST_BLOCK = 1 << 10,
    LARGEST_BLOCK = 64 << 10
};

struct arena_block {
    struct arena_block *next;
    size_t used;
    size_t capacity;
    alignas(max_align_t) uint8_t data[];
};

void arena_deinit(struct arena *arena)
{
    while (arena->blocks) {
        struct arena_block *next = arena->blocks->next;
        free(arena->blocks);
        arena->blocks = next;
    }
}

void *arena_alloc(struct arena *arena, size_t count, size_t item_size)
{
    size_t size;
    if (__builtin_mul_overflow(count, item_size, &size) || size > SIZE_MAX / 4)
        return NULL;
    size = (size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);

    struct arena_block *block = arena->blocks;
    if (!block || block->capacity - block->used < size) {
        size_t usual = block ? MIN(2 * block->capacity, LARGEST_BLOCK) : FIRST_BLOCK;
        size_t capacity = MAX(size, usual);
        block = calloc(1, sizeof *block + capacity);
        if (!block)
            return NULL;
        block->capacity = capacity;
        block->next = arena->blocks;
        arena->blocks = block;
    }
    block->used += size;
    return block->data + block->used - size;
}

void *arena_copy(struct arena *arena, const void *data, size_t size)
{
    void *copy = arena_alloc(arena, size + 1, 1);
    if (copy && size)
        memcpy(copy, data, size);
    return copy;
}

char *arena_strdup(struct arena *arena, const char *text)
{
    return arena_copy(arena, text, strlen(text));
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    AUTO_BUFFER struct buffer text = {0};
    BUFFER_PRINT_ARGUMENTS(&text, format);
    return text.failed ? NULL : arena_copy(arena, text.data, text.size);
}
