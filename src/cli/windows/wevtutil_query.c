/* wevtutil qe: prints a log's entries, oldest or newest first. */
#include "base/text.h"
#include "base/timestamp.h"
#include "cli/core/input.h"
#include "cli/core/progress.h"
#include "cli/windows/wevtutil.h"
#include "output/printer.h"
#include "query/xpath.h"
#include "trace/log/stream.h"

#include <strings.h>

struct query {
    uint64_t count;
    bool is_reversed;
    bool is_file;
    const char *format;
    struct buffer filter;
    struct arguments arguments; /* as pikes dump would have them */
    struct channel_list channels;
    struct input *input;
    struct printer *printer;
    struct arena copies;
    ARRAY(struct event) held;
};

static void query_deinit(struct query *query)
{
    ARRAY_DEINIT(&query->held);
    arena_deinit(&query->copies);
    printer_destroy(&query->printer);
    input_destroy(&query->input);
    channel_list_deinit(&query->channels);
    arguments_deinit(&query->arguments);
    buffer_deinit(&query->filter);
}

static pk_error *read_flags(struct query *query, const struct wevtutil_call *call)
{
    static const struct option_spec where = {"where"};
    TRY(wevtutil_switch(call, "rd", &query->is_reversed));
    TRY(wevtutil_switch(call, "lf", &query->is_file));
    const char *count = wevtutil_value(call, "c"), *format = wevtutil_value(call, "f");
    if (count && !parse_unsigned(count, &query->count))
        return error_usage("/c takes a number, not \"%s\"", count);
    if (format && strcasecmp(format, "text") == 0)
        query->format = "text";
    else if (format && strcasecmp(format, "xml") != 0 && strcasecmp(format, "renderedxml") != 0)
        return error_usage("/f takes xml, renderedxml or text, not \"%s\"", format);
    const char *xpath = wevtutil_value(call, "q");
    if (xpath)
        TRY(error_prefix(
            xpath_to_filter(xpath, clock_now(CLOCK_REALTIME), query->is_file, &query->filter),
            "/q"));
    if (query->filter.size)
        TRY_ALLOC(ARRAY_PUSH(&query->arguments.options,
                             (struct given_option){&where, buffer_string(&query->filter)}));
    return NULL;
}

static pk_error *open_input(struct query *query, const char *operand)
{
    if (query->is_file) {
        progress_yield_to(STDOUT_FILENO);
        TRY_ALLOC(ARRAY_PUSH(&query->arguments.operands, operand));
        return input_create(&query->arguments, &query->input);
    }
    const struct channel *channel;
    TRY(channel_list_init(&query->channels, NULL));
    TRY(channel_find(&query->channels, operand, &channel));
    const struct log_request request = {channel->name, channel->folder, LOG_ANY_USER};
    return input_create_with(&query->arguments, log_open, &request, &query->input);
}

static const struct pikes_guid *copy_guid(struct arena *arena, const struct pikes_guid *guid)
{
    return guid ? arena_copy(arena, guid, sizeof *guid) : NULL;
}

struct held_entry {
    struct windows_entry entry;
    struct bytes xml;
    bool has_rendering;
};

static bool append_held_xml(const struct windows_entry *entry, struct buffer *out)
{
    const struct held_entry *held = CONTAINER_OF(entry, struct held_entry, entry);
    buffer_append(out, held->xml.data, held->xml.size);
    return held->has_rendering;
}

static pk_error *hold_entry(struct arena *arena, const struct windows_entry *entry,
                            const struct windows_entry **out)
{
    AUTO_BUFFER struct buffer xml = {0};
    struct held_entry *held = ARENA_NEW(arena, struct held_entry, 1);
    TRY_ALLOC(held);
    held->entry = *entry;
    *out = &held->entry;
    if (!entry->append_xml)
        return NULL;
    held->entry.append_xml = append_held_xml;
    held->has_rendering = entry->append_xml(entry, &xml);
    held->xml = bytes_of(arena_copy(arena, xml.data, xml.size), xml.size);
    TRY_ALLOC(held->xml.data);
    return buffer_check(&xml);
}

static pk_error *copy_event(struct arena *arena, const struct event *event, struct event *out)
{
    TRY_ALLOC(event_copy(arena, event, out));
    out->activity = copy_guid(arena, event->activity);
    out->related_activity = copy_guid(arena, event->related_activity);
    TRY_ALLOC(!out->activity == !event->activity &&
              !out->related_activity == !event->related_activity);
    return event->entry ? hold_entry(arena, event->entry, &out->entry) : NULL;
}

/* Only the newest /c are printed, so a large log need not be in memory for them. */
static pk_error *drop_oldest(struct query *query)
{
    struct arena old = query->copies;
    query->copies = (struct arena){0};
    struct event *all = query->held.items;
    size_t dropped = query->held.count - query->count;
    pk_error *error = NULL;
    for (size_t i = 0; i < query->count && !error; i++)
        error = copy_event(&query->copies, &all[dropped + i], &all[i]);
    query->held.count = query->count;
    arena_deinit(&old);
    return error;
}

static pk_error *hold(struct query *query, const struct event *event)
{
    enum {
        LEAST_TO_DROP = 1024
    };
    struct event copy;
    TRY(copy_event(&query->copies, event, &copy));
    TRY_ALLOC(ARRAY_PUSH(&query->held, copy));
    return query->held.count / 2 > MAX(query->count, LEAST_TO_DROP) ? drop_oldest(query) : NULL;
}

pk_error *wevtutil_query_events(const struct wevtutil_call *call)
{
    CLEANUP(query_deinit) struct query query = {.count = UINT64_MAX, .format = "xml"};
    TRY(read_flags(&query, call));
    TRY(open_input(&query, call->operand));
    const struct trace_summary *log = reader_trace(input_reader(query.input), 0);
    const struct printer_options options = {query.format, STDOUT_FILENO, "standard output", false,
                                            query.is_file ? NULL : log->properties[0].value};
    TRY(printer_create(&options, &query.printer));
    while (query.count) {
        const struct event *event;
        TRY(input_next(query.input, &event));
        if (!event)
            break;
        TRY(query.is_reversed ? hold(&query, event) : printer_write(query.printer, event));
        query.count -= !query.is_reversed;
    }
    for (; query.count && query.held.count; query.count--)
        TRY(printer_write(query.printer, &query.held.items[--query.held.count]));
    TRY(printer_finish(query.printer));
    return input_finish(query.input);
}
