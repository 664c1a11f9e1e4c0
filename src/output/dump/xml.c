/* The XML that Windows gives for events, one <Event> a line. */
#include "output/dump/format.h"

#include "schema/predefined.h"

#include <inttypes.h>

#define EVENT_START "<Event xmlns=\"http://schemas.microsoft.com/win/2004/08/events/event\">"
/* Windows's schema lets an <Event> end with elements of other namespaces. */
#define OWN_NAMESPACE "xmlns=\"urn:pikes:event\""

static void append_element(struct buffer *out, const char *name, const char *text)
{
    if (!text || !*text)
        return;
    buffer_printf(out, "<%s>", name);
    escape_xml(out, bytes_of_string(text));
    buffer_printf(out, "</%s>", name);
}

static void describe_thread(struct buffer *out, const struct event *event)
{
    buffer_printf(out, "<Execution ProcessID=\"%u\" ThreadID=\"%u\" ProcessorID=\"", event->pid,
                  event->tid);
}

static void describe_field(struct buffer *out, struct bytes name)
{
    APPEND_LITERAL(out, " Name=\"");
    escape_xml(out, name);
    APPEND_LITERAL(out, "\">");
}

static void append_rendering(struct buffer *out, const struct event_type *type,
                             const struct type_names *names)
{
    append_element(out, "Level", names->level);
    append_element(out, "Task", names->task);
    append_element(out, "Opcode", names->opcode);
    append_element(out, "Channel", names->channel);
    append_element(out, "Provider", names->provider);
    APPEND_LITERAL(out, "<Keywords>");
    for (uint64_t left = type->descriptor.keywords; left; left &= left - 1)
        append_element(out, "Keyword",
                       describe_name(schema_find_keyword(type->provider, left & -left)));
    APPEND_LITERAL(out, "</Keywords>");
    append_element(out, "EventName", names->event);
    APPEND_LITERAL(out, "</RenderingInfo>");
}

static pk_error *prepare(struct printer *printer, const struct event_type *type,
                         struct layout *layout)
{
    if (type->schema && type->schema->template && type->schema->template->user_data)
        TRY(xml_prepare_user_data(printer, type->schema->template->user_data, layout));

    struct buffer *out = &printer->scratch;
    const struct pikes_descriptor *descriptor = &type->descriptor;
    APPEND_LITERAL(out, EVENT_START "<System><Provider Name=\"");
    escape_xml(out, bytes_of_string(layout->names.provider));
    buffer_printf(out,
                  "\" Guid=\"{%s}\"/><EventID>%u</EventID><Version>%u</Version><Level>%u</Level>"
                  "<Task>%u</Task><Opcode>%u</Opcode><Keywords>0x%" PRIx64 "</Keywords>"
                  "<TimeCreated SystemTime=\"",
                  layout->names.provider_guid, descriptor->id, descriptor->version,
                  descriptor->level, descriptor->task, descriptor->opcode, descriptor->keywords);
    TRY(printer_keep(printer, &layout->head));

    APPEND_LITERAL(out, "\"/><Channel>");
    escape_xml(out, bytes_of_string(layout->names.channel));
    APPEND_LITERAL(out, "</Channel><Computer>");
    TRY(printer_keep(printer, &layout->middle));

    append_rendering(out, type, &layout->names);
    return printer_keep(printer, &layout->tail);
}

/* An array repeats the element. */
static void append_data(struct buffer *out, const struct field_layout *layout,
                        const struct value *value)
{
    if (value->kind == VALUE_ARRAY) {
        for (size_t i = 0; i < value->count; i++)
            append_data(out, layout, value_item(value, i));
    } else if (value->kind == VALUE_STRUCT) {
        APPEND_LITERAL(out, "<ComplexData");
        append_bytes(out, layout->prefix);
        for (size_t i = 0; i < value->count; i++)
            append_data(out, &layout->members[i], value_item(value, i));
        APPEND_LITERAL(out, "</ComplexData>");
    } else {
        APPEND_LITERAL(out, "<Data");
        append_bytes(out, layout->prefix);
        value_append_escaped(out, value, ESCAPE_XML);
        APPEND_LITERAL(out, "</Data>");
    }
}

static void append_event_data(struct buffer *out, const struct layout *layout,
                              const struct decoded *decoded)
{
    APPEND_LITERAL(out, "<EventData>");
    for (size_t i = 0; i < decoded->field_count; i++)
        append_data(out, &layout->fields[i], &decoded->values.items[i]);
    if (!decoded->fits) {
        APPEND_LITERAL(out, "<Binary>");
        append_hex_bytes(out, decoded->rest);
        APPEND_LITERAL(out, "</Binary>");
    }
    APPEND_LITERAL(out, "</EventData>");
}

static void append_user_data(struct buffer *out, const struct message *template,
                             const struct decoded *decoded)
{
    APPEND_LITERAL(out, "<UserData>");
    size_t limit = out->size + MESSAGE_SIZE_LIMIT;
    for (size_t i = 0; i < template->count; i++) {
        const struct message_part *part = &template->parts[i];
        append_bytes(out, part->text);
        if (part->field > decoded->field_count || (part->field && out->size > limit))
            buffer_printf(out, "%%%u", part->field);
        else if (part->field)
            value_append_escaped(out, &decoded->values.items[part->field - 1], ESCAPE_XML);
    }
    APPEND_LITERAL(out, "</UserData>");
}

static void append_activity(struct buffer *out, const char *attribute,
                            const struct pikes_guid *activity)
{
    if (!activity)
        return;
    buffer_append_string(out, attribute);
    append_guid(out, activity);
    APPEND_LITERAL(out, "}\"");
}

static NOINLINE void append_instance(struct buffer *out, const struct windows_instance *instance)
{
    buffer_printf(out, "<Instance " OWN_NAMESPACE " ID=\"%u\" ParentID=\"%u\" ParentGuid=\"{",
                  instance->id, instance->parent_id);
    append_guid(out, &instance->parent_guid);
    APPEND_LITERAL(out, "}\"/>");
}

static NOINLINE void append_stack(struct buffer *out, const struct event *event)
{
    APPEND_LITERAL(out, "<Stack " OWN_NAMESPACE ">");
    for (const struct stack *at = event->stack; at; at = at->caller) {
        const struct stack_frame *frame = at->frame;
        APPEND_LITERAL(out, "<Frame Address=\"");
        append_hex(out, frame->address, 1);
        if (frame->module) {
            APPEND_LITERAL(out, "\" Module=\"");
            escape_xml(out, bytes_of_string(frame->module->name));
        }
        if (frame->function) {
            APPEND_LITERAL(out, "\" Function=\"");
            escape_xml(out, bytes_of_string(frame->function));
        }
        if (frame->file) {
            APPEND_LITERAL(out, "\" File=\"");
            escape_xml(out, bytes_of_string(frame->file));
        }
        if (frame->line) {
            APPEND_LITERAL(out, "\" Line=\"");
            append_unsigned(out, frame->line);
        }
        APPEND_LITERAL(out, "\"/>");
    }
    APPEND_LITERAL(out, "</Stack>");
}

static void append_rendering_info(struct buffer *out, const struct layout *layout,
                                  const struct decoded *decoded)
{
    APPEND_LITERAL(out, "<RenderingInfo Culture=\"en-US\">");
    if (layout->message) {
        APPEND_LITERAL(out, "<Message>");
        message_append_escaped(out, layout->message, decoded, ESCAPE_XML);
        APPEND_LITERAL(out, "</Message>");
    }
    append_bytes(out, layout->tail);
}

/* A record of an event log is XML already. */
static NOINLINE void write_entry(struct printer *printer, const struct layout *layout,
                                 const struct windows_entry *entry)
{
    struct buffer *out = &printer->out;
    APPEND_LITERAL(out, EVENT_START);
    if (!entry->append_xml(entry, out))
        append_rendering_info(out, layout, &printer->decoded);
    APPEND_LITERAL(out, "</Event>\n");
}

static void append_computer(struct printer *printer, const struct windows_entry *entry)
{
    struct buffer *out = &printer->out;
    const char *computer = entry ? entry->computer : printer->options.computer;
    if (computer)
        escape_xml(out, bytes_of_string(computer));
    APPEND_LITERAL(out, "</Computer>");
    if (entry && *entry->user) {
        APPEND_LITERAL(out, "<Security UserID=\"");
        escape_xml(out, bytes_of_string(entry->user));
        APPEND_LITERAL(out, "\"/>");
    }
    APPEND_LITERAL(out, "</System>");
}

static void write_event(struct printer *printer, const struct layout *layout,
                        const struct event *event)
{
    struct buffer *out = &printer->out;
    const struct decoded *decoded = &printer->decoded;
    if (UNLIKELY(event->entry) && event->entry->append_xml) {
        write_entry(printer, layout, event->entry);
        return;
    }
    append_bytes(out, layout->head);
    printer_append_time(printer, event->time);
    APPEND_LITERAL(out, "\"/>");
    if (UNLIKELY(event->entry))
        buffer_printf(out, "<EventRecordID>%" PRIu64 "</EventRecordID>", event->entry->record_id);
    APPEND_LITERAL(out, "<Correlation");
    append_activity(out, " ActivityID=\"{", event->activity);
    append_activity(out, " RelatedActivityID=\"{", event->related_activity);
    APPEND_LITERAL(out, "/>");
    printer_append_thread(printer, event);
    append_unsigned(out, event->cpu);
    append_bytes(out, layout->middle);
    append_computer(printer, event->entry);
    if (layout->user_data && decoded->fits)
        append_user_data(out, layout->user_data, decoded);
    else
        append_event_data(out, layout, decoded);
    append_rendering_info(out, layout, decoded);
    if (UNLIKELY(event->windows && event->windows->instance))
        append_instance(out, event->windows->instance);
    if (UNLIKELY(event->stack))
        append_stack(out, event);
    APPEND_LITERAL(out, "</Event>\n");
}

const struct format format_xml = {
    "xml",         "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<Events>\n",
    "</Events>\n", describe_field,
    prepare,       describe_thread,
    write_event};
