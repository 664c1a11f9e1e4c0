/* Counts each channel's entries by reading them. */
#include "cli/commands/log_list.h"

#include "base/escape.h"
#include "base/text.h"
#include "cli/commands/channels.h"
#include "cli/core/console.h"
#include "schema/predefined.h"
#include "trace/log/stream.h"
#include "trace/reader.h"

#include <inttypes.h>
#include <stdio.h>

struct contents {
    uint64_t entries;
    uint64_t dropped;
    uint64_t size;
};

static pk_error *count(const struct channel *channel, uid_t user, struct contents *out)
{
    const struct log_request request = {channel->name, channel->folder, user};
    const struct reader_options options = {
        .warnings = console_warnings, .open = log_open, .request = &request};
    struct reader *reader;
    TRY(reader_create(&options, &reader));
    *out = (struct contents){0, reader_trace(reader, 0)->lost, reader_trace(reader, 0)->size};
    pk_error *error;
    for (const struct event *event; !(error = reader_next(reader, &event)) && event;)
        out->entries++;
    reader_destroy(reader);
    return error;
}

static pk_error *print_json(const struct channel *channel, const struct contents *contents)
{
    const struct pk_installed_channel *settings = channel->settings;
    AUTO_BUFFER struct buffer line = {0};
    buffer_append_string(&line, "{\"channel\":");
    escape_json_string(&line, channel->name);
    buffer_append_string(&line, ",\"type\":");
    escape_json_string(&line, settings ? channel_type_name(settings->type) : NULL);
    buffer_printf(&line,
                  ",\"installed\":%s,\"enabled\":%s,\"entries\":%" PRIu64 ",\"dropped\":%" PRIu64
                  ",\"size\":%" PRIu64 ",\"max_size\":%" PRIu64 "}",
                  settings ? "true" : "false", channel_is_on(channel) ? "true" : "false",
                  contents->entries, contents->dropped, contents->size,
                  settings ? settings->max_size : 0);
    puts(buffer_string(&line));
    return buffer_check(&line);
}

#define ROW "%-*s  %-11s  %-6s %11s %11s %10s %10s"

static pk_error *print_row(const struct channel *channel, const struct contents *contents,
                           int width)
{
    const struct pk_installed_channel *settings = channel->settings;
    char text[4][QUANTITY_TEXT_SIZE];
    const char *state = channel_is_on(channel) ? "on" : "off";
    return print_line(ROW, width, channel->name, settings ? channel_type_name(settings->type) : "-",
                      settings ? state : "unused", format_count(contents->entries, text[0]),
                      format_count(contents->dropped, text[1]),
                      format_size(contents->size, text[2]),
                      settings ? format_size(settings->max_size, text[3]) : "-");
}

pk_error *log_list_print(const struct channel_list *list, uid_t user, const char *format)
{
    bool is_text = strcmp(format, "text") == 0;
    if (!is_text && strcmp(format, "jsonl") != 0)
        return error_usage("the list of channels is text or jsonl; name a channel for %s", format);
    int width = 0;
    for (size_t i = 0; i < list->channels.count; i++)
        width = MAX(width, (int)strnlen(list->channels.items[i].name, 60));
    if (is_text)
        TRY(print_line(ROW, width, "CHANNEL", "TYPE", "STATE", "ENTRIES", "DROPPED", "SIZE",
                       "LIMIT"));
    for (size_t i = 0; i < list->channels.count; i++) {
        const struct channel *channel = &list->channels.items[i];
        struct contents contents;
        TRY(count(channel, user, &contents));
        TRY(is_text ? print_row(channel, &contents, width) : print_json(channel, &contents));
    }
    return NULL;
}
