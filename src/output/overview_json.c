/* The overview as one JSON object. */
#include "output/overview.h"

#include "base/timestamp.h"

/* A comma goes before anything that does not open its object or array. */
static void start_item(struct buffer *out, const char *key)
{
    if (out->size && !strchr("{[", out->data[out->size - 1]))
        buffer_append_byte(out, ',');
    if (key) {
        escape_json_string(out, key);
        buffer_append_byte(out, ':');
    }
}

static void put_raw(struct buffer *out, const char *key, const char *json)
{
    start_item(out, key);
    buffer_append_string(out, json);
}

static void put_number(struct buffer *out, const char *key, uint64_t number)
{
    start_item(out, key);
    append_unsigned(out, number);
}

static void put_string(struct buffer *out, const char *key, const char *text)
{
    start_item(out, key);
    escape_json_string(out, text);
}

static void put_time(struct buffer *out, const char *key, int64_t time)
{
    char text[TIMESTAMP_TEXT_SIZE];
    put_string(out, key, timestamp_format(time, text));
}

static void put_counts(struct buffer *out, struct event_counts counts)
{
    put_number(out, "events", counts.events);
    put_number(out, "without_schema", counts.without_schema);
    put_number(out, "mismatched", counts.mismatched);
}

static void put_provider(struct buffer *out, const struct counted_provider *provider)
{
    put_raw(out, NULL, "{");
    put_string(out, "name", provider->name);
    put_string(out, "guid", provider->guid);
    put_counts(out, provider->counts);
    put_raw(out, "kinds", "[");
    for (size_t i = 0; i < provider->kind_count; i++) {
        const struct counted_kind *kind = &provider->kinds[i];
        put_raw(out, NULL, "{");
        put_string(out, "event", kind->names.event);
        put_number(out, "id", kind->type->descriptor.id);
        put_number(out, "version", kind->type->descriptor.version);
        put_number(out, "opcode", kind->type->descriptor.opcode);
        put_counts(out, kind->counts);
        buffer_append_byte(out, '}');
    }
    buffer_append_string(out, "]}");
}

static void put_loss(struct buffer *out, const struct trace_loss *loss)
{
    put_raw(out, NULL, "{");
    put_number(out, "events", loss->count);
    put_string(out, "cause", loss_cause_key(loss->cause));
    put_number(out, "pid", loss->pid);
    put_number(out, "tid", loss->tid);
    put_time(out, "start", loss->first_time);
    put_time(out, "end", loss->last_time);
    buffer_append_byte(out, '}');
}

static void put_file(struct buffer *out, const struct trace_summary *trace)
{
    put_raw(out, NULL, "{");
    put_string(out, "path", trace->path);
    put_string(out, "format", trace->format);
    put_number(out, "size", trace->size);
    put_time(out, "start", trace->start);
    put_time(out, "end", trace->end);
    put_number(out, "lost", trace->lost);
    put_number(out, "lost_stacks", trace->lost_stacks);
    put_number(out, "unreadable", trace->unreadable);
    put_raw(out, "damaged", trace->damaged ? "true" : "false");
    put_raw(out, "properties", "{");
    for (size_t i = 0; i < trace->property_count; i++)
        put_string(out, trace->properties[i].key, trace->properties[i].value);
    buffer_append_string(out, "}}");
}

void overview_append_json(struct buffer *out, const struct overview *overview)
{
    const struct reader *reader = overview->reader;
    struct reader_totals totals = reader_totals(reader);
    buffer_append_byte(out, '{');
    put_counts(out, overview->counter->counts);
    put_number(out, "lost", totals.lost);
    put_number(out, "lost_stacks", totals.lost_stacks);
    put_number(out, "unreadable", totals.unreadable);
    put_raw(out, "damaged", totals.damaged ? "true" : "false");
    put_time(out, "start", overview->start);
    put_time(out, "end", overview->end);
    put_raw(out, "providers", "[");
    for (size_t i = 0; i < overview->counter->providers.count; i++)
        put_provider(out, &overview->counter->providers.items[i]);
    buffer_append_byte(out, ']');
    put_raw(out, "losses", "[");
    for (size_t i = 0; i < reader_trace_count(reader); i++) {
        const struct trace_summary *trace = reader_trace(reader, i);
        for (size_t j = 0; j < trace->loss_count; j++)
            put_loss(out, &trace->losses[j]);
    }
    buffer_append_byte(out, ']');
    put_raw(out, "files", "[");
    for (size_t i = 0; i < reader_trace_count(reader); i++)
        put_file(out, reader_trace(reader, i));
    buffer_append_string(out, "]}\n");
}
