/* A prefix is itself a WPP format, with no arguments, and is filled in as one. */
#include "output/tracefmt.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "schema/describe.h"
#include "schema/message.h"
#include "schema/wpp/message_schema.h"

#include <inttypes.h>

/* The cells of TRACEFMT_CSV_HEADER before the message. */
static const char *const csv_cells[] = {
    "%1", "%2", "%3!d!", "%4", "%7!u!", "%8!d!", "%9!d!", "%!FUNC!", "%!LEVEL!", "%!FLAGS!",
};

/* A format that has been made ready for one type of event. */
struct heading {
    const struct wpp_schema *schema;
    struct event_type type;
    struct message message;
};

struct kind {
    struct type_names names;
    const struct message *message; /* or NULL */
    struct heading headings[COUNT_OF(csv_cells)];
    bool is_shown;
    uint64_t count;
};

struct tracefmt {
    struct tracefmt_options options;
    ARRAY(struct kind *) by_index;
    ARRAY(struct kind *) kinds; /* in the order met */
    struct decoded decoded;
    struct buffer payload;
    time_t second; /* the last for which `zone_offset` was found */
    int64_t zone_offset;
    struct arena arena;
};

pk_error *tracefmt_create(const struct tracefmt_options *options, struct tracefmt **out)
{
    TRY_ALLOC(*out = calloc(1, sizeof **out));
    (*out)->options = *options;
    return NULL;
}

void tracefmt_destroy(struct tracefmt **address)
{
    struct tracefmt *tracefmt = TAKE_POINTER(*address);
    if (!tracefmt)
        return;
    ARRAY_DEINIT(&tracefmt->by_index);
    ARRAY_DEINIT(&tracefmt->kinds);
    decoded_deinit(&tracefmt->decoded);
    buffer_deinit(&tracefmt->payload);
    arena_deinit(&tracefmt->arena);
    free(tracefmt);
}

static pk_error *prepare_heading(struct tracefmt *tracefmt, const struct wpp_format *format,
                                 struct heading *out)
{
    struct arena *arena = &tracefmt->arena;
    TRY(wpp_schema_create(format, sizeof(uint64_t), false, arena, &out->schema));
    out->type = (struct event_type){.schema = out->schema->provider.events, .pointer_size = 8};
    const struct message *message;
    TRY(message_of_type(&out->type, arena, &message));
    struct message_part *parts = ARENA_NEW(arena, struct message_part, message->count + 1);
    TRY_ALLOC(parts);
    for (size_t i = 0; i < message->count; i++) {
        parts[i] = message->parts[i];
        if (tracefmt->options.is_fine && parts[i].format.style == STYLE_TIME)
            parts[i].format.style = STYLE_FINE_TIME;
    }
    out->message = (struct message){parts, message->count};
    return NULL;
}

static pk_error *describe_format(const struct event *event, const struct type_names *names,
                                 struct arena *arena, struct wpp_format *out)
{
    struct wpp_source source = {"", ""};
    bool is_wpp = wpp_event_source(event, &source);
    *out = (struct wpp_format){
        .module = names->provider,
        .name = names->event,
        .function = source.function,
        .file = source.file,
        .line = source.line,
        .level = names->level,
        .flags = "",
        .component = "",
        .subcomponent = "",
    };
    if (is_wpp)
        TRY_ALLOC((out->level = wpp_attribute(event->type->schema, "LEVEL", arena)) &&
                  (out->flags = wpp_attribute(event->type->schema, "FLAGS", arena)) &&
                  (out->component = wpp_attribute(event->type->schema, "MJ", arena)) &&
                  (out->subcomponent = wpp_attribute(event->type->schema, "MN", arena)));
    return NULL;
}

static pk_error *find_kind(struct tracefmt *tracefmt, const struct event *event, struct kind **out)
{
    const struct event_type *type = event->type;
    struct arena *arena = &tracefmt->arena;
    TRY_ALLOC(ARRAY_RESERVE(&tracefmt->by_index, (size_t)type->index + 1));
    if ((*out = tracefmt->by_index.items[type->index]))
        return NULL;
    struct kind *kind = *out = ARENA_NEW(arena, struct kind, 1);
    TRY_ALLOC(kind && describe_type(type, arena, &kind->names));
    kind->is_shown = !starts_with(kind->names.event, "EventTrace/");
    TRY(message_of_type(type, arena, &kind->message));
    struct wpp_format format;
    TRY(describe_format(event, &kind->names, arena, &format));
    for (size_t i = 0; i < (tracefmt->options.is_csv ? COUNT_OF(csv_cells) : 1); i++) {
        format.text = tracefmt->options.is_csv ? csv_cells[i] : tracefmt->options.prefix;
        TRY(prepare_heading(tracefmt, &format, &kind->headings[i]));
    }
    TRY_ALLOC(ARRAY_PUSH(&tracefmt->kinds, kind));
    tracefmt->by_index.items[type->index] = kind;
    return NULL;
}

static struct wpp_header header_of(struct tracefmt *tracefmt, const struct event *event)
{
    time_t second = event->time / NS_PER_SECOND;
    struct tm parts;
    if (!tracefmt->options.is_utc && second != tracefmt->second && localtime_r(&second, &parts)) {
        tracefmt->second = second;
        tracefmt->zone_offset = parts.tm_gmtoff;
    }
    struct wpp_source source = {0};
    wpp_event_source(event, &source);
    struct wpp_header header = wpp_header_of(event, source.sequence);
    header.filetime += (uint64_t)(tracefmt->zone_offset * WPP_TICKS_PER_SECOND);
    return header;
}

static pk_error *append_heading(struct tracefmt *tracefmt, const struct heading *heading,
                                const struct wpp_header *header, struct buffer *out)
{
    buffer_clear(&tracefmt->payload);
    wpp_schema_payload(heading->schema, header, (struct bytes){0}, &tracefmt->payload);
    TRY(buffer_check(&tracefmt->payload));
    struct event event = {.type = &heading->type, .payload = buffer_bytes(&tracefmt->payload)};
    TRY(decode_event(&event, &tracefmt->decoded));
    message_append(out, &heading->message, &tracefmt->decoded);
    return NULL;
}

static void append_fields(const struct kind *kind, const struct decoded *decoded,
                          struct buffer *out)
{
    buffer_append_string(out, kind->names.event);
    for (size_t i = 0; i < decoded->field_count; i++) {
        buffer_printf(out, " %s=", decoded->values.items[i].field->name);
        value_append_literal(out, &decoded->values.items[i]);
    }
}

static pk_error *append_text(struct tracefmt *tracefmt, const struct kind *kind,
                             const struct event *event, struct buffer *out)
{
    if (event->type->form == EVENT_FORM_WPP && !event->type->schema) {
        buffer_printf(out, "Unknown(%3u): GUID=%s (No Format Information found).",
                      event->type->descriptor.id, kind->names.provider_guid);
        return NULL;
    }
    const struct decoded *decoded = &tracefmt->decoded;
    size_t start = out->size;
    TRY(decode_event(event, &tracefmt->decoded));
    if (kind->message)
        message_append(out, kind->message, decoded);
    else
        append_fields(kind, decoded, out);
    while (out->size > start && strchr("\r\n", out->data[out->size - 1]))
        out->size--;
    if (decoded->rest.size) {
        buffer_append_string(out, " payload=");
        append_hex_bytes(out, decoded->rest);
    }
    return NULL;
}

pk_error *tracefmt_append(struct tracefmt *tracefmt, const struct event *event, struct buffer *out)
{
    struct kind *kind;
    TRY(find_kind(tracefmt, event, &kind));
    kind->count++;
    if (!kind->is_shown)
        return NULL;
    struct wpp_header header = header_of(tracefmt, event);
    bool is_csv = tracefmt->options.is_csv;
    size_t start = out->size;
    for (size_t i = 0; is_csv && i < COUNT_OF(csv_cells); i++) {
        TRY(append_heading(tracefmt, &kind->headings[i], &header, out));
        escape_in_place(out, start, ESCAPE_CSV);
        buffer_append_byte(out, ',');
        start = out->size;
    }
    if (!is_csv)
        TRY(append_heading(tracefmt, kind->headings, &header, out));
    TRY(append_text(tracefmt, kind, event, out));
    escape_in_place(out, start, is_csv ? ESCAPE_CSV : ESCAPE_TERMINAL);
    buffer_append_byte(out, '\n');
    return buffer_check(out);
}

void tracefmt_append_summary(const struct tracefmt *tracefmt, const struct reader *reader,
                             struct buffer *out)
{
    buffer_append_string(out, "Files Processed:\n");
    for (size_t i = 0; i < reader_trace_count(reader); i++)
        terminal_printf(out, "%s\n", reader_trace(reader, i)->path);
    uint64_t total = 0;
    for (size_t i = 0; i < tracefmt->kinds.count; i++)
        total += tracefmt->kinds.items[i]->count;
    struct reader_totals totals = reader_totals(reader);
    buffer_printf(out,
                  "Total Events  Processed %" PRIu64 "\nTotal Events  Lost      %" PRIu64
                  "\nElapsed Time            %" PRId64 " sec\n\n%10s  %-24s  %-36s  Guid\n",
                  total, totals.lost, totals.end / NS_PER_SECOND - totals.start / NS_PER_SECOND,
                  "EventCount", "EventName", "EventType");
    for (size_t i = 0; i < tracefmt->kinds.count; i++) {
        const struct kind *kind = tracefmt->kinds.items[i];
        terminal_printf(out, "%10" PRIu64 "  %-24s  %-36s  %s\n", kind->count, kind->names.provider,
                        kind->names.event, kind->names.provider_guid);
    }
}
