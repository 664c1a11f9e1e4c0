/* Matches stacks against the functions that a user wants left out. */
#include "sources/refs/tables/names.h"

#include "base/file.h"
#include "base/glob.h"
#include "base/text_file.h"
#include "trace/refs/log_stacks.h"

enum {
    UNASKED,
    LISTED,
    NOT_LISTED,
    LIST_LIMIT = 64 << 20
};

void function_list_deinit(struct function_list *list)
{
    map_deinit(&list->names);
    ARRAY_DEINIT(&list->patterns);
    ARRAY_DEINIT(&list->verdicts);
    arena_deinit(&list->arena);
}

static pk_error *add_name(struct function_list *list, struct bytes name)
{
    TRY_ALLOC(map_put(&list->names, name, list));
    /* A star among parameters is a pointer. */
    if (memchr(name.data, '*', name.size) && !memchr(name.data, '(', name.size)) {
        name.data = arena_copy(&list->arena, name.data, name.size);
        TRY_ALLOC(name.data && ARRAY_PUSH(&list->patterns, name));
    }
    return NULL;
}

/* A line may be a frame pasted from a log, so it is given the spelling of a label. */
static pk_error *add_line(void *list, char *line, uint32_t number)
{
    (void)number;
    struct frame_text text;
    frame_text_parse(bytes_of_string(line), &text);
    AUTO_ARENA struct arena arena = {0};
    struct code_module module = {.path = arena_copy(&arena, text.module.data, text.module.size)};
    const char *function = arena_copy(&arena, text.function.data, text.function.size);
    const char *file = arena_copy(&arena, text.file.data, text.file.size);
    TRY_ALLOC(module.path && function && file);
    struct stack_frame frame = {text.offset, *module.path ? &module : NULL,
                                *function ? function : NULL, *file ? file : NULL,
                                .line = text.line};
    AUTO_BUFFER struct buffer label = {0};
    frame_append_label(&label, &frame, DETAIL_CALL);
    TRY(buffer_check(&label));
    return add_name(list, buffer_bytes(&label));
}

pk_error *function_list_load(struct function_list *list, const char *path)
{
    AUTO_BUFFER struct buffer content = {0};
    TRY(file_read(path, LIST_LIMIT, &content));
    return text_read_lines(path, buffer_bytes(&content), add_line, list);
}

static pk_error *lists_frame(const struct function_list *list, const struct stack_frame *frame,
                             bool *out)
{
    AUTO_BUFFER struct buffer label = {0};
    frame_append_label(&label, frame, DETAIL_CALL);
    TRY(buffer_check(&label));
    const char *function = frame->function ? frame->function : "";
    struct bytes plain = function_plain_name(function);
    *out = map_get(&list->names, buffer_bytes(&label)) ||
           map_get(&list->names, bytes_of_string(function)) || map_get(&list->names, plain);
    for (size_t i = 0; !*out && i < list->patterns.count; i++)
        *out = glob_matches(list->patterns.items[i], plain);
    return NULL;
}

pk_error *function_list_matches(struct function_list *list, const struct stack *stack, bool *out)
{
    *out = false;
    for (; list && list->names.count && stack && !*out; stack = stack->caller) {
        TRY_ALLOC(ARRAY_RESERVE(&list->verdicts, (size_t)stack->frame->id + 1));
        uint8_t *verdict = &list->verdicts.items[stack->frame->id];
        if (*verdict == UNASKED) {
            TRY(lists_frame(list, stack->frame, out));
            *verdict = *out ? LISTED : NOT_LISTED;
        }
        *out = *verdict == LISTED;
    }
    return NULL;
}
