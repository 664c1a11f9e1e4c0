/* Prints frames and stacks. dump calls this for every frame of a trace, so that path has no printf.
 */
#include "output/stack.h"

#include "base/escape.h"
#include "base/number.h"
#include "base/text.h"
#include "query/own_frames.h"
#include "symbols/symbolizer.h"

static inline void append_address(struct buffer *out, const struct stack_frame *frame)
{
    const struct code_module *module = frame->module;
    if (module) {
        escape_terminal_string(out, module->name);
        buffer_append_byte(out, '+');
    }
    append_hex(out, frame_offset(frame), 1);
}

static void append_file_and_line(struct buffer *out, const char *file, uint32_t line)
{
    escape_terminal_string(out, file);
    if (line) {
        buffer_append_byte(out, ':');
        append_unsigned(out, line);
    }
}

/* The path may be one of Windows. */
static const char *file_name(const char *path)
{
    const char *name = path + strlen(path);
    while (name > path && name[-1] != '/' && name[-1] != '\\')
        name--;
    return name;
}

void frame_append_location(struct buffer *out, const struct stack_frame *frame)
{
    if (frame->file)
        append_file_and_line(out, frame->file, frame->line);
    else
        append_address(out, frame);
}

static ALWAYS_INLINE void append_frame(struct buffer *out, const struct stack_frame *frame,
                                       enum frame_style style)
{
    if (frame->flags & FRAME_CUT) {
        buffer_append_string(out, CUT_FRAME_NAME);
        return;
    }
    bool is_named = !function_is_unnamed(frame->module, frame->function);
    if (style == STYLE_COMPILER) {
        if (is_named) {
            escape_terminal_string(out, frame->function);
            buffer_append_string(out, "  ");
        }
        frame_append_location(out, frame);
        return;
    }
    if (is_named && frame->module) {
        escape_terminal_string(out, frame->module->name);
        buffer_append_byte(out, '!');
    }
    if (is_named)
        escape_terminal_string(out, frame->function);
    else
        append_address(out, frame);
    if (is_named && style == STYLE_OFFSET && frame->into && !(frame->flags & FRAME_INLINED))
        buffer_printf(out, "+0x%x", frame->into - !(frame->flags & FRAME_RETURN));
    if (frame->file) {
        buffer_append_string(out, style == STYLE_EVENT ? " at " : " (");
        append_file_and_line(out, file_name(frame->file), frame->line);
        buffer_append(out, ")", style != STYLE_EVENT);
    }
}

void frame_append_text(struct buffer *out, const struct stack_frame *frame, enum frame_style style)
{
    append_frame(out, frame, style);
}

void stack_append_list(struct buffer *out, const struct stack *stack)
{
    for (const struct stack *at = stack; at; at = at->caller) {
        if (at != stack)
            buffer_append_string(out, ", ");
        append_frame(out, at->frame, STYLE_EVENT);
    }
}

/* The last frame of a run in the standard libraries that the program called, if the run is long. */
static const struct stack *end_of_standard_run(const struct stack *stack)
{
    enum {
        SHORTEST_RUN = 3
    };
    const struct stack *last = NULL, *at = stack;
    for (; at && frame_is_standard(at->frame); at = at->caller)
        last = at;
    bool is_called = last && at && at->frame->module;
    return is_called && stack->depth - at->depth >= SHORTEST_RUN ? last : NULL;
}

static void append_run(struct buffer *out, const struct stack_frame *called, size_t count)
{
    /* Template arguments would make the line as long as those that it stands for. */
    const char *name = function_bare_name(called->function, (char[BARE_NAME_SIZE]){0});
    buffer_printf(out, "    ... %zu frames of the standard library%s", count, *name ? ", in " : "");
    escape_terminal_string(out, name);
    buffer_append_byte(out, '\n');
}

void stack_append_lines(struct buffer *out, const struct stack *stack, enum frame_style style,
                        size_t most_frames)
{
    for (size_t shown = 0; stack; stack = stack->caller, shown++) {
        if (shown == most_frames) {
            buffer_printf(out, "    ... %s more frame%s\n",
                          format_count(stack->depth, (char[QUANTITY_TEXT_SIZE]){0}),
                          stack->depth == 1 ? "" : "s");
            return;
        }
        const struct stack *last = end_of_standard_run(stack);
        if (last) {
            append_run(out, last->frame, (size_t)(stack->depth - last->depth) + 1);
            stack = last;
            continue;
        }
        buffer_append_string(out, "    ");
        frame_append_text(out, stack->frame, style);
        buffer_append_byte(out, '\n');
        if (stack->frame->function && strcmp(stack->frame->function, "main") == 0)
            return;
    }
}

/* The keys are written with their quotes, as in the rest of JSONL's fast path. */
static void put_frame(struct json *json, const struct stack_frame *frame)
{
    struct buffer *out = put_raw(json, NULL);
    buffer_append_string(out, "{\"module\":");
    escape_json_string(out, frame->module ? frame->module->name : NULL);
    buffer_append_string(out, ",\"function\":");
    escape_json_string(out, frame->function);
    buffer_append_string(out, ",\"file\":");
    escape_json_string(out, frame->file);
    buffer_append_string(out, ",\"line\":");
    if (frame->line)
        append_unsigned(out, frame->line);
    else
        buffer_append_string(out, "null");
    buffer_append_string(out, ",\"address\":\"");
    append_hex(out, frame->address, 1);
    buffer_append_string(out, "\"}");
}

void put_stack(struct json *out, const char *key, const struct stack *stack)
{
    put_array(out, key);
    for (; stack; stack = stack->caller)
        put_frame(out, stack->frame);
    end_array(out);
}
