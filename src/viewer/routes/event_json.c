/* Describes an event to the page. Values are text, since a page's numbers have only 53 bits. */
#include "viewer/routes/event_json.h"

#include "base/guid.h"
#include "base/timestamp.h"
#include "schema/predefined.h"

enum {
    ROW_TEXT_SIZE = 400,
    MOST_ITEMS = 256,  /* of one array */
    MOST_VALUES = 4096 /* of one event */
};

void event_json_deinit(struct event_json *json)
{
    event_text_deinit(&json->text);
    decoded_deinit(&json->decoded);
    buffer_deinit(&json->scratch);
}

static pk_error *put_heading(struct event_json *json, const struct event *event,
                             const struct type_names **names, struct json *out)
{
    TRY(event_text_names(&json->text, event, names));
    put_integer(out, "time", (int64_t)((uint64_t)event->time - (uint64_t)json->origin));
    put_text(out, "provider", (*names)->provider);
    put_text(out, "event", (*names)->event);
    put_integer(out, "level", event->type->descriptor.level);
    put_text(out, "level_name", (*names)->level);
    put_text(out, "opcode_name", (*names)->opcode);
    put_text(out, "process", event->process_name);
    put_text(out, "thread", event->thread_name);
    put_integer(out, "pid", (int32_t)event->pid);
    put_integer(out, "tid", (int32_t)event->tid);
    return NULL;
}

static pk_error *summarize_fields(struct event_json *json, const struct event *event)
{
    struct buffer *text = &json->scratch;
    TRY(decode_event(event, &json->decoded));
    for (size_t i = 0; i < json->decoded.field_count && text->size <= ROW_TEXT_SIZE; i++) {
        const struct value *value = &json->decoded.values.items[i];
        buffer_printf(text, "%s%s=", i ? "  " : "", value->field->name);
        value_append_literal(text, value);
    }
    struct bytes rest = json->decoded.rest;
    if (!json->decoded.field_count)
        append_hex_bytes(text, bytes_of(rest.data, MIN(rest.size, ROW_TEXT_SIZE)));
    return NULL;
}

static void append_on_one_line(struct buffer *out, struct bytes message)
{
    for (size_t i = 0; i < message.size && out->size <= ROW_TEXT_SIZE; i++) {
        bool is_break = message.data[i] == '\n' || message.data[i] == '\t';
        if (message.data[i] != '\r')
            buffer_append_byte(out, is_break ? ' ' : message.data[i]);
    }
    escape_in_place(out, 0, ESCAPE_TERMINAL);
}

pk_error *event_json_row(struct event_json *json, const struct event *event, struct json *out)
{
    const struct type_names *names;
    struct bytes message;
    struct buffer *text = &json->scratch;
    TRY(put_heading(json, event, &names, out));
    TRY(event_text_message(&json->text, event, &message));
    buffer_clear(text);
    if (message.data)
        append_on_one_line(text, message);
    else
        TRY(summarize_fields(json, event));
    if (text->size > ROW_TEXT_SIZE) {
        for (text->size = ROW_TEXT_SIZE; text->size && (text->data[text->size] & 0xc0) == 0x80;)
            text->size--;
        buffer_append_string(text, "…");
    }
    put_bytes(out, "text", buffer_bytes(text));
    return buffer_check(text);
}

static void put_scratch(struct event_json *json, const char *key, struct json *out)
{
    put_bytes(out, key, buffer_bytes(&json->scratch));
    buffer_clear(&json->scratch);
}

static void put_type(struct event_json *json, const struct value *value, struct json *out)
{
    const char *name = in_type_name(value->field->in);
    name = name ? name : value->field->in == IN_STRUCT ? "struct" : "?";
    buffer_append_string(&json->scratch, strchr(name, ':') ? strchr(name, ':') + 1 : name);
    if (value->kind == VALUE_ARRAY)
        buffer_printf(&json->scratch, "[%u]", value->count);
    put_scratch(json, "type", out);
}

/* Members and items follow their parent, one level deeper. */
static void put_value(struct event_json *json, const struct value *value, const char *name,
                      unsigned depth, size_t *budget, struct json *out)
{
    bool is_array = value->kind == VALUE_ARRAY, has_parts = is_array || value->kind == VALUE_STRUCT;
    put_object(out, NULL);
    put_text(out, "name", name);
    put_integer(out, "depth", depth);
    put_type(json, value, out);
    if (!has_parts) {
        value_append_text(&json->scratch, value);
        put_scratch(json, "value", out);
        if (value_append_label(&json->scratch, value))
            put_scratch(json, "label", out);
        else if (value_error_name(value))
            put_text(out, "label", value_error_name(value));
    }
    size_t shown = has_parts ? MIN(value->count, MIN(*budget, MOST_ITEMS)) : 0;
    *budget -= shown;
    if (has_parts && shown < value->count)
        put_integer(out, "left_out", (int64_t)(value->count - shown));
    end_object(out);
    for (size_t i = 0; i < shown; i++) {
        uint8_t index[NUMBER_ROOM + 2] = "[";
        memcpy(store_decimal(index + 1, i), "]", 2);
        const struct value *part = value_item(value, i);
        put_value(json, part, is_array ? (char *)index : part->field->name, depth + 1, budget, out);
    }
}

static pk_error *put_fields(struct event_json *json, const struct event *event, struct json *out)
{
    AUTO_ARENA struct arena arena = {0};
    TRY(decode_event(event, &json->decoded));
    const struct field_key *keys = describe_fields(event_type_fields(event->type), &arena);
    TRY_ALLOC(keys);
    size_t budget = MOST_VALUES;
    buffer_clear(&json->scratch);
    put_array(out, "fields");
    for (size_t i = 0; i < json->decoded.field_count; i++)
        put_value(json, &json->decoded.values.items[i], keys[i].name, 0, &budget, out);
    end_array(out);
    append_hex_bytes(&json->scratch, json->decoded.rest);
    put_scratch(json, "payload", out);
    return buffer_check(&json->scratch);
}

static void put_guid(struct json *out, const char *key, const struct pikes_guid *guid)
{
    char text[GUID_TEXT_SIZE];
    put_text(out, key, guid && !guid_is_zero(guid) ? guid_format(guid, text) : NULL);
}

pk_error *event_json_detail(struct event_json *json, const struct event *event, struct json *out)
{
    const struct pikes_descriptor *descriptor = &event->type->descriptor;
    const struct type_names *names;
    struct bytes message;
    char date[TIMESTAMP_TEXT_SIZE];
    TRY(put_heading(json, event, &names, out));
    put_text(out, "date", timestamp_format(event->time, date));
    put_text(out, "provider_guid", names->provider_guid);
    put_integer(out, "id", descriptor->id);
    put_integer(out, "version", descriptor->version);
    put_text(out, "task_name", names->task);
    put_text(out, "channel", names->channel);
    put_address(out, "keywords", descriptor->keywords);
    put_integer(out, "cpu", (int32_t)event->cpu);
    if (event->entry) {
        buffer_clear(&json->scratch);
        append_unsigned(&json->scratch, event->entry->record_id);
        put_scratch(json, "record_id", out);
        put_text(out, "computer", event->entry->computer);
        put_text(out, "user", event->entry->user);
    }
    put_guid(out, "activity", event->activity);
    put_guid(out, "related_activity", event->related_activity);
    TRY(event_text_message(&json->text, event, &message));
    put_bytes(out, "message", message);
    put_stack(out, "stack", event->stack);
    return put_fields(json, event, out);
}
