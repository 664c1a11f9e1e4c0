/* Events as JSON, one object a line. */
#include "output/dump/format.h"

#include <inttypes.h>

static void describe_thread(struct buffer *out, const struct event *event)
{
    buffer_printf(out, "\"pid\":%d,\"tid\":%d,\"process\":", (int)event->pid, (int)event->tid);
    escape_json_string(out, event->process_name);
    APPEND_LITERAL(out, ",\"thread\":");
    escape_json_string(out, event->thread_name);
    APPEND_LITERAL(out, ",\"cpu\":");
}

static pk_error *prepare(struct printer *printer, const struct event_type *type,
                         struct layout *layout)
{
    struct buffer *out = &printer->scratch;
    const struct pikes_descriptor *descriptor = &type->descriptor;
    APPEND_LITERAL(out, "\",\"provider\":");
    escape_json_string(out, layout->names.provider);
    buffer_printf(out, ",\"provider_guid\":\"%s\",\"event\":", layout->names.provider_guid);
    escape_json_string(out, layout->names.event);
    buffer_printf(out,
                  ",\"id\":%u,\"version\":%u,\"channel\":%u,\"level\":%u,\"opcode\":%u,\"task\":%u,"
                  "\"keywords\":\"0x%" PRIx64 "\",",
                  descriptor->id, descriptor->version, descriptor->channel, descriptor->level,
                  descriptor->opcode, descriptor->task, descriptor->keywords);
    return printer_keep(printer, &layout->head);
}

static void append_guid_member(struct buffer *out, const char *key, const struct pikes_guid *guid)
{
    buffer_append_string(out, key);
    append_guid(out, guid);
    APPEND_LITERAL(out, "\"");
}

static void append_writer(struct buffer *out, const struct event *event)
{
    const struct windows_record *writer = event->windows;
    if (writer->tid != UNKNOWN_ID && (writer->pid != event->pid || writer->tid != event->tid))
        buffer_printf(out, ",\"writer_pid\":%d,\"writer_tid\":%d", (int)writer->pid,
                      (int)writer->tid);
    if (writer->user.size) {
        APPEND_LITERAL(out, ",\"user\":\"");
        value_append_text(out, &(struct value){.bytes = writer->user, .kind = VALUE_SID});
        APPEND_LITERAL(out, "\"");
    }
    if (writer->instance) {
        buffer_printf(out, ",\"instance_id\":%u,\"parent_instance_id\":%u", writer->instance->id,
                      writer->instance->parent_id);
        append_guid_member(out, ",\"parent_guid\":\"", &writer->instance->parent_guid);
    }
}

static NOINLINE void append_entry(struct buffer *out, const struct windows_entry *entry)
{
    APPEND_LITERAL(out, ",\"record_id\":");
    append_unsigned(out, entry->record_id);
    APPEND_LITERAL(out, ",\"computer\":");
    escape_json_string(out, entry->computer);
    if (*entry->user) {
        APPEND_LITERAL(out, ",\"user\":");
        escape_json_string(out, entry->user);
    }
}

static void write_event(struct printer *printer, const struct layout *layout,
                        const struct event *event)
{
    struct buffer *out = &printer->out;
    const struct decoded *decoded = &printer->decoded;
    APPEND_LITERAL(out, "{\"time\":\"");
    printer_append_time(printer, event->time);
    append_bytes(out, layout->head);
    printer_append_thread(printer, event);
    append_unsigned(out, event->cpu);
    if (event->activity)
        append_guid_member(out, ",\"activity_id\":\"", event->activity);
    if (event->related_activity)
        append_guid_member(out, ",\"related_activity_id\":\"", event->related_activity);
    if (UNLIKELY(event->windows))
        append_writer(out, event);
    if (UNLIKELY(event->entry))
        append_entry(out, event->entry);
    APPEND_LITERAL(out, ",\"fields\":");
    json_append_fields(out, layout, decoded);
    APPEND_LITERAL(out, ",\"labels\":");
    json_append_labels(out, layout, decoded);
    if (UNLIKELY(!decoded->fits)) {
        APPEND_LITERAL(out, ",\"payload\":\"");
        append_hex_bytes(out, decoded->rest);
        APPEND_LITERAL(out, "\"");
    }
    if (layout->message) {
        APPEND_LITERAL(out, ",\"message\":\"");
        message_append_escaped(out, layout->message, decoded, ESCAPE_JSON);
        APPEND_LITERAL(out, "\"");
    } else {
        APPEND_LITERAL(out, ",\"message\":null");
    }
    if (LIKELY(!event->stack)) {
        APPEND_LITERAL(out, ",\"stack\":[]}\n");
        return;
    }
    APPEND_LITERAL(out, ",\"stack\":");
    json_append_stack(out, event);
    APPEND_LITERAL(out, "}\n");
}

const struct format format_jsonl = {"jsonl",         "",         "", json_describe_field, prepare,
                                    describe_thread, write_event};
