/* One line an event, for people: time, process, provider, event, level, message and fields. */
#include "output/dump/format.h"

#include "sources/source.h"

#define PLAIN "\033[0m"

static void describe_thread(struct buffer *out, const struct event *event)
{
    APPEND_LITERAL(out, "  ");
    escape_terminal(out, bytes_of_string(event->process_name));
    buffer_printf(out, "[%d/%d]", (int)event->pid, (int)event->tid);
}

static void describe_field(struct buffer *out, struct bytes name)
{
    APPEND_LITERAL(out, " ");
    escape_terminal(out, name);
    APPEND_LITERAL(out, "=");
}

static void append_column(struct printer *printer, const char *text, const char *colour)
{
    bool coloured = colour && printer->options.colour;
    buffer_printf(&printer->scratch, "  %s", coloured ? colour : "");
    escape_terminal(&printer->scratch, bytes_of_string(text));
    buffer_append_string(&printer->scratch, coloured ? PLAIN : "");
}

static pk_error *prepare(struct printer *printer, const struct event_type *type,
                         struct layout *layout)
{
    static const char *const level_colours[] = {
        [PIKES_CRITICAL] = "\033[1;31m",
        [PIKES_ERROR] = "\033[31m",
        [PIKES_WARNING] = "\033[33m",
        [PIKES_INFO] = "\033[32m",
    };
    for (size_t i = 0; layout->message && i < event_type_fields(type).count; i++)
        layout->fields[i].hidden = message_inserts(layout->message, i);
    for (const struct source *const *source = all_sources; *source && type->schema; source++) {
        if ((*source)->append_line && strcmp((*source)->line_provider, type->provider_name) == 0)
            layout->append_line = (*source)->append_line;
    }

    uint8_t level = type->descriptor.level;
    const char *level_name = layout->names.level;
    if (!*level_name)
        TRY_ALLOC(level_name = arena_printf(&printer->arena, "Level %u", level));
    append_column(printer, layout->names.provider, "\033[36m");
    append_column(printer, layout->names.event, "\033[1m");
    /* Events of one name may differ only in this. */
    const char *opcode = layout->names.opcode;
    if (type->descriptor.opcode && type->form != EVENT_FORM_CLASSIC && *opcode &&
        !strcasestr(layout->names.event, opcode)) {
        APPEND_LITERAL(&printer->scratch, "/");
        escape_terminal(&printer->scratch, bytes_of_string(opcode));
    }
    append_column(printer, level_name,
                  level < COUNT_OF(level_colours) ? level_colours[level] : NULL);
    APPEND_LITERAL(&printer->scratch, " ");
    return printer_keep(printer, &layout->head);
}

static void append_message(struct buffer *out, const struct message *message,
                           const struct decoded *decoded)
{
    APPEND_LITERAL(out, " ");
    size_t start = out->size;
    message_append_escaped(out, message, decoded, ESCAPE_TERMINAL);
    if (LIKELY(out->size < start + 2 || out->data[out->size - 2] != '\\'))
        return;
    /* It may end in line breaks, which are dropped. */
    out->size = start;
    message_append(out, message, decoded);
    while (out->size > start &&
           (out->data[out->size - 1] == '\n' || out->data[out->size - 1] == '\r'))
        out->size--;
    escape_in_place(out, start, ESCAPE_TERMINAL);
}

static NOINLINE void append_stack(struct buffer *out, const struct event *event)
{
    APPEND_LITERAL(out, " stack=[");
    stack_append_list(out, event->stack);
    APPEND_LITERAL(out, "]");
}

static NOINLINE void append_instance(struct buffer *out, const struct windows_instance *instance)
{
    buffer_printf(out, " instance_id=%u parent_instance_id=%u parent_guid=", instance->id,
                  instance->parent_id);
    append_guid(out, &instance->parent_guid);
}

static NOINLINE bool append_own_line(struct buffer *out, const struct layout *layout,
                                     const struct event *event)
{
    size_t start = out->size;
    APPEND_LITERAL(out, "  ");
    bool is_shown = layout->append_line(out, event);
    APPEND_LITERAL(out, "\n");
    if (!is_shown)
        out->size = start;
    return is_shown;
}

static void write_event(struct printer *printer, const struct layout *layout,
                        const struct event *event)
{
    struct buffer *out = &printer->out;
    const struct decoded *decoded = &printer->decoded;
    printer_append_time(printer, event->time);
    printer_append_thread(printer, event);
    if (UNLIKELY(layout->append_line) && append_own_line(out, layout, event))
        return;
    append_bytes(out, layout->head);
    size_t bare = out->size;
    if (layout->message)
        append_message(out, layout->message, decoded);
    size_t after_message = out->size;
    for (size_t i = 0; i < decoded->field_count; i++) {
        if (layout->fields[i].hidden)
            continue;
        if (layout->message && out->size == after_message)
            APPEND_LITERAL(out, " ");
        append_bytes(out, layout->fields[i].prefix);
        const struct value *value = &decoded->values.items[i];
        if (value->kind == VALUE_DECIMAL && !value->field->map)
            value_append_decimal(out, value);
        else
            value_append_literal(out, value);
    }
    if (UNLIKELY(!decoded->fits) && (decoded->rest.size || event->type->schema)) {
        APPEND_LITERAL(out, " payload=");
        append_hex_bytes(out, decoded->rest);
    }
    if (UNLIKELY(event->activity)) {
        APPEND_LITERAL(out, " activity_id=");
        append_guid(out, event->activity);
    }
    if (UNLIKELY(event->related_activity)) {
        APPEND_LITERAL(out, " related_activity_id=");
        append_guid(out, event->related_activity);
    }
    if (UNLIKELY(event->windows && event->windows->instance))
        append_instance(out, event->windows->instance);
    if (UNLIKELY(event->stack))
        append_stack(out, event);
    /* The head ends in a space. */
    out->size -= out->size == bare && !out->failed;
    APPEND_LITERAL(out, "\n");
}

const struct format format_text = {"text",          "",         "", describe_field, prepare,
                                   describe_thread, write_event};
