/* Prints the channels with their state and what their logs hold, which it counts by reading. */

#include "base/columns.h"
#include "base/json.h"
#include "base/text.h"
#include "cli/commands/channels.h"
#include "cli/core/console.h"
#include "schema/predefined.h"
#include "trace/log/stream.h"
#include "trace/reader.h"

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
    struct json *out = &(struct json){.buffer = &line};
    put_object(out, NULL);
    put_text(out, "channel", channel->name);
    put_text(out, "type", settings ? channel_type_name(settings->type) : NULL);
    put_bool(out, "installed", settings);
    put_bool(out, "enabled", channel_is_on(channel));
    put_unsigned(out, "entries", contents->entries);
    put_unsigned(out, "dropped", contents->dropped);
    put_unsigned(out, "size", contents->size);
    put_unsigned(out, "max_size", settings ? settings->max_size : 0);
    end_object(out);
    puts(buffer_string(&line));
    return buffer_check(&line);
}

enum {
    COLUMNS = 7,
    WIDEST_NAME = 60
};

static pk_error *print_cells(const char *const cells[COLUMNS], size_t name_width)
{
    AUTO_BUFFER struct buffer name = {0};
    append_left(&name, cells[0], name_width);
    TRY(print_line("%s  %-11s  %-6s %11s %11s %10s %10s", buffer_string(&name), cells[1], cells[2],
                   cells[3], cells[4], cells[5], cells[6]));
    return buffer_check(&name);
}

static pk_error *print_row(const struct channel *channel, const struct contents *contents,
                           size_t width)
{
    const struct pk_installed_channel *settings = channel->settings;
    char text[4][QUANTITY_TEXT_SIZE];
    const char *state = channel_is_on(channel) ? "on" : "off";
    return print_cells(
        (const char *[]){channel->name, settings ? channel_type_name(settings->type) : "-",
                         settings ? state : "unused", format_count(contents->entries, text[0]),
                         format_count(contents->dropped, text[1]),
                         format_size(contents->size, text[2]),
                         settings ? format_size(settings->max_size, text[3]) : "-"},
        width);
}

pk_error *log_list_print(const struct channel_list *list, uid_t user, const char *format)
{
    bool is_text = strcmp(format, "text") == 0;
    if (!is_text && strcmp(format, "jsonl") != 0)
        return error_usage("the list of channels is text or jsonl; name a channel for %s", format);
    size_t width = 0;
    for (size_t i = 0; i < list->channels.count; i++)
        width = MAX(width, strnlen(list->channels.items[i].name, WIDEST_NAME));
    if (is_text)
        TRY(print_cells(
            (const char *[]){"CHANNEL", "TYPE", "STATE", "ENTRIES", "DROPPED", "SIZE", "LIMIT"},
            width));
    for (size_t i = 0; i < list->channels.count; i++) {
        const struct channel *channel = &list->channels.items[i];
        struct contents contents;
        TRY(count(channel, user, &contents));
        TRY(is_text ? print_row(channel, &contents, width) : print_json(channel, &contents));
    }
    return NULL;
}
