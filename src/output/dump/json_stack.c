/* An event's stack as a JSON array. */
#include "output/dump/format.h"

static void append_source(struct buffer *out, const struct stack_frame *frame)
{
    APPEND_LITERAL(out, ",\"function\":");
    escape_json_string(out, frame->function);
    APPEND_LITERAL(out, ",\"file\":");
    escape_json_string(out, frame->file);
    APPEND_LITERAL(out, ",\"line\":");
    if (frame->line)
        append_unsigned(out, frame->line);
    else
        APPEND_LITERAL(out, "null");
}

void json_append_stack(struct buffer *out, const struct event *event)
{
    APPEND_LITERAL(out, "[");
    for (const struct stack *at = event->stack; at; at = at->caller) {
        const struct stack_frame *frame = at->frame;
        buffer_append(out, ",", at != event->stack);
        APPEND_LITERAL(out, "{\"module\":");
        escape_json_string(out, frame->module ? frame->module->name : NULL);
        if (frame->function || frame->file)
            append_source(out, frame);
        else
            APPEND_LITERAL(out, ",\"function\":null,\"file\":null,\"line\":null");
        APPEND_LITERAL(out, ",\"address\":\"");
        append_hex(out, frame->address, 1);
        APPEND_LITERAL(out, "\"}");
    }
    APPEND_LITERAL(out, "]");
}
