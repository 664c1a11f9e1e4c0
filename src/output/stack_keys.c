/* Hashes and folds stacks. Datasets store the hash: a frame's, seeded with its caller's. */
#include "output/stack_keys.h"

#include "base/utf8.h"

#include <xxhash.h>

void stack_keys_deinit(struct stack_keys *keys)
{
    ARRAY_DEINIT(&keys->by_id);
    ARRAY_DEINIT(&keys->path);
    buffer_deinit(&keys->scratch);
}

static void describe_frame(struct buffer *out, const struct stack_frame *frame)
{
    const char *texts[] = {frame->module ? frame->module->name : NULL, frame->function,
                           frame->file};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        buffer_append_sized(out, bytes_of_string(texts[i] ? texts[i] : ""));
    buffer_append_varint(out, frame->line);
    buffer_append_byte(out, (frame->flags & FRAME_INLINED) != 0);
    buffer_append_varint(out, frame->function ? 0 : frame_offset(frame));
}

pk_error *stack_key(struct stack_keys *keys, const struct stack *stack, int64_t *out)
{
    TRY_ALLOC(ARRAY_RESERVE(&keys->by_id, (size_t)stack->id + 1));
    for (keys->path.count = 0; stack && !keys->by_id.items[stack->id]; stack = stack->caller)
        TRY_ALLOC(ARRAY_PUSH(&keys->path, stack));
    *out = stack ? keys->by_id.items[stack->id] : 0;
    while (keys->path.count) {
        stack = keys->path.items[--keys->path.count];
        buffer_clear(&keys->scratch);
        describe_frame(&keys->scratch, stack->frame);
        TRY(buffer_check(&keys->scratch));
        uint64_t hash =
            XXH3_64bits_withSeed(keys->scratch.data, keys->scratch.size, (uint64_t)*out);
        *out = keys->by_id.items[stack->id] = (int64_t)MAX(hash >> 1, 1);
    }
    return NULL;
}

void append_frame_title(struct buffer *out, const struct stack_frame *frame)
{
    if (frame->function)
        buffer_append_string(out, frame->function);
    else if (frame->module)
        buffer_printf(out, "[%s]", frame->module->name);
    else
        buffer_append_string(out, "[unknown]");
}

pk_error *stack_keys_walk(struct stack_keys *keys, const struct stack *stack)
{
    for (keys->path.count = 0; stack; stack = stack->caller)
        TRY_ALLOC(ARRAY_PUSH(&keys->path, stack));
    return NULL;
}

void append_folded_name(struct buffer *out, struct bytes name)
{
    size_t start = out->size;
    utf8_append_valid(out, name);
    for (size_t i = start; i < out->size; i++)
        out->data[i] = out->data[i] == ';' ? ':' : out->data[i] < ' ' ? ' ' : out->data[i];
}

pk_error *append_folded_stack(struct stack_keys *keys, const struct stack *stack,
                              struct buffer *out)
{
    TRY(stack_keys_walk(keys, stack));
    for (size_t i = keys->path.count; i--;) {
        buffer_clear(&keys->scratch);
        append_frame_title(&keys->scratch, keys->path.items[i]->frame);
        buffer_append_byte(out, ';');
        append_folded_name(out, buffer_bytes(&keys->scratch));
    }
    return buffer_check(&keys->scratch);
}
