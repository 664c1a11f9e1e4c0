/* A verdict as more keys of a report's object. */
#include "output/verdict.h"

#include "base/escape.h"

static void drop_final(struct buffer *out, uint8_t byte)
{
    if (out->size && out->data[out->size - 1] == byte)
        out->size--;
}

static void append_message(struct buffer *out, const struct trace_note *note)
{
    AUTO_BUFFER struct buffer message = {0};
    note_append_message(&message, note);
    escape_json_string(out, buffer_string(&message));
    out->failed |= message.failed;
}

/* Leaves the object open. */
static void open_process(struct buffer *out, const struct trace_note *note)
{
    buffer_append_string(out, "{\"program\":");
    escape_json_string(out, note->program);
    buffer_printf(out, ",\"pid\":%u,\"message\":", note->pid);
    append_message(out, note);
    if (note->kind == NOTE_KILLED || note->kind == NOTE_CHILD_KILLED)
        buffer_printf(out, ",\"signal\":%u", note->number);
    else
        buffer_append_string(out, ",\"signal\":null");
}

void verdict_extend_json(struct buffer *out, const struct verdict *verdict, bool has_reports)
{
    drop_final(out, '\n');
    drop_final(out, '}');
    buffer_append_string(out, out->size && out->data[out->size - 1] == '{' ? "" : ",");
    FOR_EACH_RUN(run, verdict) {
        if (!has_reports || !run->is_judged || run == verdict->subject)
            continue;
        buffer_printf(out, "\"%s\":", check_output_of(verdict, run)->key);
        check_output_of(verdict, run)->json(out, run->state);
        drop_final(out, '\n');
        buffer_append_byte(out, ',');
    }
    buffer_append_string(out, "\"unobserved\":[");
    for (size_t i = 0; i < verdict->unobserved.notes.count; i++) {
        buffer_append_string(out, i ? "," : "");
        append_message(out, &verdict->unobserved.notes.items[i]);
    }
    buffer_printf(out, "],\"accepted\":%zu,\"signalled\":[", verdict->accepted.notes.count);
    for (size_t i = 0; i < verdict->signalled.notes.count; i++) {
        const struct trace_note *note = &verdict->signalled.notes.items[i];
        buffer_append_string(out, i ? "," : "");
        open_process(out, note);
        buffer_printf(out, ",\"processes\":%u}", note->processes);
    }
    buffer_append_string(out, "],\"ending\":");
    if (verdict->ending.kind) {
        open_process(out, &verdict->ending);
        buffer_printf(out, ",\"status\":%d}", verdict_command_status(verdict));
    } else {
        buffer_append_string(out, "null");
    }
    buffer_append_string(out, "}\n");
}
