/* The overview as one JSON object. */
#include "output/overview.h"

#include "base/json.h"

static void put_counts(struct json *out, struct event_counts counts)
{
    put_unsigned(out, "events", counts.events);
    put_unsigned(out, "without_schema", counts.without_schema);
    put_unsigned(out, "mismatched", counts.mismatched);
}

static void put_provider(struct json *out, const struct counted_provider *provider)
{
    put_object(out, NULL);
    put_text(out, "name", provider->name);
    put_text(out, "guid", provider->guid);
    put_counts(out, provider->counts);
    put_array(out, "kinds");
    for (size_t i = 0; i < provider->kind_count; i++) {
        const struct counted_kind *kind = &provider->kinds[i];
        put_object(out, NULL);
        put_text(out, "event", kind->names.event);
        put_unsigned(out, "id", kind->type->descriptor.id);
        put_unsigned(out, "version", kind->type->descriptor.version);
        put_unsigned(out, "opcode", kind->type->descriptor.opcode);
        put_counts(out, kind->counts);
        end_object(out);
    }
    end_array(out);
    end_object(out);
}

static void put_loss(struct json *out, const struct trace_loss *loss)
{
    put_object(out, NULL);
    put_unsigned(out, "events", loss->count);
    put_text(out, "cause", loss_cause_key(loss->cause));
    put_unsigned(out, "pid", loss->pid);
    put_unsigned(out, "tid", loss->tid);
    put_timestamp(out, "start", loss->first_time);
    put_timestamp(out, "end", loss->last_time);
    end_object(out);
}

static void put_file(struct json *out, const struct trace_summary *trace)
{
    put_object(out, NULL);
    put_text(out, "path", trace->path);
    put_text(out, "format", trace->format);
    put_unsigned(out, "size", trace->size);
    put_timestamp(out, "start", trace->start);
    put_timestamp(out, "end", trace->end);
    put_unsigned(out, "lost", trace->lost);
    put_unsigned(out, "lost_stacks", trace->lost_stacks);
    put_unsigned(out, "unreadable", trace->unreadable);
    put_bool(out, "damaged", trace->damaged);
    put_object(out, "properties");
    for (size_t i = 0; i < trace->property_count; i++)
        put_text(out, trace->properties[i].key, trace->properties[i].value);
    end_object(out);
    end_object(out);
}

void overview_append_json(struct buffer *buffer, const struct overview *overview)
{
    const struct reader *reader = overview->reader;
    struct reader_totals totals = reader_totals(reader);
    struct json *out = &(struct json){.buffer = buffer};
    put_object(out, NULL);
    put_counts(out, overview->counter->counts);
    put_unsigned(out, "lost", totals.lost);
    put_unsigned(out, "lost_stacks", totals.lost_stacks);
    put_unsigned(out, "unreadable", totals.unreadable);
    put_bool(out, "damaged", totals.damaged);
    put_timestamp(out, "start", overview->start);
    put_timestamp(out, "end", overview->end);
    put_array(out, "providers");
    for (size_t i = 0; i < overview->counter->providers.count; i++)
        put_provider(out, &overview->counter->providers.items[i]);
    end_array(out);
    put_array(out, "losses");
    for (size_t i = 0; i < reader_trace_count(reader); i++) {
        const struct trace_summary *trace = reader_trace(reader, i);
        for (size_t j = 0; j < trace->loss_count; j++)
            put_loss(out, &trace->losses[j]);
    }
    end_array(out);
    put_array(out, "files");
    for (size_t i = 0; i < reader_trace_count(reader); i++)
        put_file(out, reader_trace(reader, i));
    end_array(out);
    end_document(out);
}
