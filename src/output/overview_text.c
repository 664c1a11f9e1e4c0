/* The overview for people. */
#include "output/overview.h"

#include "base/columns.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "trace/etl/log_header.h"
#include "trace/lineage.h"

enum {
    KEY_WIDTH = 16, /* the longest property, indented, and two spaces */
    MOST_LOSSES_SHOWN = 20
};

#define COUNT_TEXT(count) format_count(count, (char[QUANTITY_TEXT_SIZE]){0})
#define TIME_TEXT(time) timestamp_format(time, (char[TIMESTAMP_TEXT_SIZE]){0})

static void start_line(struct buffer *out, const char *indent, const char *key)
{
    buffer_append_string(out, indent);
    append_left(out, key, KEY_WIDTH - 1 - strlen(indent));
    buffer_append_byte(out, ' ');
}

static void append_line(struct buffer *out, const char *indent, const char *key, const char *value)
{
    start_line(out, indent, key);
    terminal_printf(out, "%s\n", value);
}

static void append_file(struct buffer *out, const struct trace_summary *trace)
{
    char size[QUANTITY_TEXT_SIZE];
    start_line(out, "", "File");
    terminal_printf(out, "%s (%s, %s%s)\n", trace->path, trace->format,
                    format_size(trace->size, size), trace->damaged ? ", damaged" : "");
    for (size_t i = 0; i < trace->property_count; i++) {
        if (strcmp(trace->properties[i].key, LINEAGE_PROPERTY) != 0)
            append_line(out, "  ", trace->properties[i].key, trace->properties[i].value);
    }
}

static void append_kind(struct buffer *out, const struct counted_kind *kind)
{
    const struct pikes_descriptor *descriptor = &kind->type->descriptor;
    terminal_printf(out, "%13s    %s", COUNT_TEXT(kind->counts.events), kind->names.event);
    bool is_classic = kind->type->form == EVENT_FORM_CLASSIC;
    if (descriptor->id && !is_classic)
        buffer_printf(out, ", id %u", descriptor->id);
    if (descriptor->version)
        buffer_printf(out, ", version %u", descriptor->version);
    if (descriptor->opcode && !is_classic && *kind->names.opcode) {
        terminal_printf(out, ", %s", kind->names.opcode);
    } else if (descriptor->opcode) {
        buffer_printf(out, ", opcode %u", descriptor->opcode);
    }
    if (kind->counts.without_schema)
        buffer_append_string(out, " (no schema)");
    if (kind->counts.mismatched)
        buffer_printf(out, " (%s not fitting the schema)", COUNT_TEXT(kind->counts.mismatched));
    buffer_append_byte(out, '\n');
}

static void append_providers(struct buffer *out, const struct event_counter *counter)
{
    if (counter->providers.count)
        buffer_printf(out, "\n%13s  Provider and event\n", "Events");
    for (size_t i = 0; i < counter->providers.count; i++) {
        const struct counted_provider *provider = &counter->providers.items[i];
        terminal_printf(out, "%13s  %s", COUNT_TEXT(provider->counts.events), provider->name);
        if (strcmp(provider->name, provider->guid) != 0)
            buffer_printf(out, " {%s}", provider->guid);
        buffer_append_byte(out, '\n');
        for (size_t j = 0; j < provider->kind_count; j++)
            append_kind(out, &provider->kinds[j]);
    }
}

static bool has_unmerged_trace(const struct reader *reader)
{
    for (size_t i = 0; i < reader_trace_count(reader); i++) {
        const struct windows_log *log = reader_trace(reader, i)->windows;
        if (log && !(log->mode & LOG_MODE_MERGED))
            return true;
    }
    return false;
}

static void append_missing_schemas(struct buffer *out, const struct event_counter *counter,
                                   const struct reader *reader)
{
    if (!counter->counts.without_schema)
        return;
    buffer_append_string(out, "\nThese providers have events with no schema, whose payloads are "
                              "shown in hex:\n");
    bool manifest_helps = false;
    for (size_t i = 0; i < counter->providers.count; i++) {
        const struct counted_provider *provider = &counter->providers.items[i];
        if (!provider->counts.without_schema)
            continue;
        terminal_printf(out, "%13s  %s", COUNT_TEXT(provider->counts.without_schema),
                        provider->name);
        enum event_form form = provider->kinds->type->form;
        manifest_helps |= form != EVENT_FORM_WPP;
        buffer_append_string(
            out, form == EVENT_FORM_WPP
                     ? " (WPP: give the .tmf file of this name, or the PDB, with --symbols)\n"
                 : form == EVENT_FORM_CLASSIC
                     ? " (classic: a manifest must give each opcode as an event's value)\n"
                     : "\n");
    }
    if (!manifest_helps)
        return;
    buffer_append_string(out,
                         "To decode them, add --manifest with a manifest or a folder of them.\n");
    if (has_unmerged_trace(reader))
        buffer_append_string(out, "Or merge the trace on the Windows machine (xperf -merge IN.etl "
                                  "OUT.etl), which embeds its schemas.\n");
}

static void append_loss(struct buffer *out, const struct trace_loss *loss)
{
    buffer_printf(out, "%13s  ", COUNT_TEXT(loss->count));
    if (loss->pid || loss->tid)
        buffer_printf(out, "%u/%u: ", loss->pid, loss->tid);
    buffer_printf(out, "%s, from %s to %s\n", loss_cause_text(loss->cause),
                  TIME_TEXT(loss->first_time), TIME_TEXT(loss->last_time));
}

static void append_losses(struct buffer *out, const struct reader *reader)
{
    size_t shown = 0;
    uint64_t others = 0;
    for (size_t i = 0; i < reader_trace_count(reader); i++) {
        const struct trace_summary *trace = reader_trace(reader, i);
        for (size_t j = 0; j < trace->loss_count; j++) {
            if (!shown)
                buffer_printf(out, "\n%13s  Thread, cause and time\n", "Lost");
            if (shown++ < MOST_LOSSES_SHOWN)
                append_loss(out, &trace->losses[j]);
            else
                others += trace->losses[j].count;
        }
    }
    if (others)
        buffer_printf(out, "%13s  in %zu more; --format json lists them all\n", COUNT_TEXT(others),
                      shown - MOST_LOSSES_SHOWN);
}

void overview_append_text(struct buffer *out, const struct overview *overview)
{
    const struct reader *reader = overview->reader;
    struct reader_totals totals = reader_totals(reader);
    for (size_t i = 0; i < reader_trace_count(reader); i++)
        append_file(out, reader_trace(reader, i));
    append_line(out, "", "Start", TIME_TEXT(overview->start));
    append_line(out, "", "End", TIME_TEXT(overview->end));
    start_line(out, "", "Duration");
    buffer_printf(out, "%.6f s\n", (double)((__int128)overview->end - overview->start) / 1e9);
    append_line(out, "", "Events", COUNT_TEXT(overview->counter->counts.events));
    append_line(out, "", "Lost", COUNT_TEXT(totals.lost));
    if (totals.lost_stacks) {
        start_line(out, "", "Lost stacks");
        buffer_printf(out, "%s (there was no room for them; they show as " CUT_FRAME_NAME ")\n",
                      COUNT_TEXT(totals.lost_stacks));
    }
    if (overview->counter->counts.mismatched) {
        start_line(out, "", "Mismatched");
        buffer_printf(out, "%s (the payload does not fit the schema)\n",
                      COUNT_TEXT(overview->counter->counts.mismatched));
    }
    if (totals.unreadable)
        append_line(out, "", "Unreadable", COUNT_TEXT(totals.unreadable));
    append_providers(out, overview->counter);
    append_missing_schemas(out, overview->counter, reader);
    append_losses(out, reader);
}
