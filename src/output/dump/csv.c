/* Events as CSV (RFC 4180): a header, then one row an event. */
#include "output/dump/format.h"

#include <inttypes.h>

static void append_cell(struct buffer *out, const char *text)
{
    APPEND_LITERAL(out, ",");
    escape_append(out, bytes_of_string(text), ESCAPE_CSV);
}

static void describe_thread(struct buffer *out, const struct event *event)
{
    buffer_printf(out, ",%d,%d", (int)event->pid, (int)event->tid);
    append_cell(out, event->process_name);
    append_cell(out, event->thread_name);
    APPEND_LITERAL(out, ",");
}

static pk_error *prepare(struct printer *printer, const struct event_type *type,
                         struct layout *layout)
{
    struct buffer *out = &printer->scratch;
    const struct pikes_descriptor *descriptor = &type->descriptor;
    append_cell(out, layout->names.provider);
    append_cell(out, layout->names.provider_guid);
    append_cell(out, layout->names.event);
    buffer_printf(out, ",%u,%u,%u,%u,%u,%u,0x%" PRIx64, descriptor->id, descriptor->version,
                  descriptor->channel, descriptor->level, descriptor->opcode, descriptor->task,
                  descriptor->keywords);
    return printer_keep(printer, &layout->head);
}

/* Returns where the cell's text starts. */
static size_t start_cell(struct buffer *out)
{
    APPEND_LITERAL(out, ",");
    return out->size;
}

static void write_event(struct printer *printer, const struct layout *layout,
                        const struct event *event)
{
    struct buffer *out = &printer->out;
    const struct decoded *decoded = &printer->decoded;
    printer_append_time(printer, event->time);
    append_bytes(out, layout->head);
    printer_append_thread(printer, event);
    append_unsigned(out, event->cpu);
    start_cell(out);
    if (event->activity)
        append_guid(out, event->activity);
    start_cell(out);
    if (event->related_activity)
        append_guid(out, event->related_activity);

    size_t cell = start_cell(out);
    json_append_fields(out, layout, decoded);
    escape_in_place(out, cell, ESCAPE_CSV);
    cell = start_cell(out);
    json_append_labels(out, layout, decoded);
    escape_in_place(out, cell, ESCAPE_CSV);
    start_cell(out);
    append_hex_bytes(out, decoded->rest);
    cell = start_cell(out);
    if (layout->message)
        message_append(out, layout->message, decoded);
    escape_in_place(out, cell, ESCAPE_CSV);
    if (LIKELY(!event->stack)) {
        APPEND_LITERAL(out, ",[]\r\n");
        return;
    }
    cell = start_cell(out);
    json_append_stack(out, event);
    escape_in_place(out, cell, ESCAPE_CSV);
    APPEND_LITERAL(out, "\r\n");
}

const struct format format_csv = {
    "csv",
    "time,provider,provider_guid,event,id,version,channel,level,opcode,task,keywords,pid,tid,"
    "process,thread,cpu,activity_id,related_activity_id,fields,labels,payload,message,stack\r\n",
    "",
    json_describe_field,
    prepare,
    describe_thread,
    write_event,
};
