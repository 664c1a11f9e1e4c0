/* wevtutil's verbs that describe channels and providers. */
#include "base/guid.h"
#include "cli/core/console.h"
#include "cli/windows/wevtutil.h"
#include "schema/predefined.h"

#include <inttypes.h>
#include <strings.h>

pk_error *wevtutil_enum_logs(const struct wevtutil_call *call)
{
    (void)call;
    CLEANUP(channel_list_deinit) struct channel_list list = {0};
    TRY(channel_list_init(&list, &console_warnings));
    for (size_t i = 0; i < list.channels.count; i++)
        TRY(print_line("%s", list.channels.items[i].name));
    return NULL;
}

pk_error *wevtutil_get_log(const struct wevtutil_call *call)
{
    CLEANUP(channel_list_deinit) struct channel_list list = {0};
    TRY(channel_list_init(&list, &console_warnings));
    const struct channel *channel;
    TRY(channel_find(&list, call->operand, &channel));
    TRY(print_line("name: %s", channel->name));
    TRY(print_line("enabled: %s", channel_is_on(channel) ? "true" : "false"));
    const struct pk_installed_channel *settings = channel->settings;
    if (!settings)
        return NULL;
    TRY(print_line("type: %s", channel_type_name(settings->type)));
    bool is_owned = !(settings->flags & PK_CHANNEL_IMPORTED);
    TRY(print_line("owningPublisher: %s", is_owned ? channel->provider->schema->name : ""));
    TRY(print_line("logging:"));
    TRY(print_line("  retention: false"));
    return print_line("  maxSize: %" PRIu64, settings->max_size);
}

pk_error *wevtutil_enum_publishers(const struct wevtutil_call *call)
{
    (void)call;
    CLEANUP(manifest_set_deinit) struct manifest_set set = {0};
    TRY(manifest_set_add_installed(&set, &console_warnings));
    for (size_t i = 0; i < set.providers.count; i++)
        TRY(print_line("%s", set.providers.items[i]->name));
    return NULL;
}

static pk_error *print_message(const char *message, bool is_wanted)
{
    return message && is_wanted ? print_line("    message: %s", message) : NULL;
}

static pk_error *print_names(const char *kind, struct schema_names names, bool with_messages)
{
    TRY(print_line("%ss:", kind));
    for (const struct schema_name *name = names.items; name != names.items + names.count; name++) {
        TRY(print_line("  %s:", kind));
        TRY(print_line("    name: %s", name->name ? name->name : ""));
        TRY(strcmp(kind, "keyword") == 0 ? print_line("    mask: 0x%" PRIx64, name->value)
                                         : print_line("    value: %" PRIu64, name->value));
        TRY(print_message(name->message, with_messages));
    }
    return NULL;
}

static pk_error *print_event(const struct schema_event *event, bool with_messages)
{
    const struct pikes_descriptor *it = &event->descriptor;
    const struct {
        const char *key;
        unsigned value;
    } numbers[] = {{"value", it->id},        {"version", it->version}, {"opcode", it->opcode},
                   {"channel", it->channel}, {"level", it->level},     {"task", it->task}};
    TRY(print_line("  event:"));
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        TRY(print_line("    %s: %u", numbers[i].key, numbers[i].value));
    TRY(print_line("    keywords: 0x%" PRIx64, it->keywords));
    return print_message(event->message, with_messages);
}

static pk_error *print_provider(const struct schema_provider *provider, bool with_events,
                                bool with_messages)
{
    char guid[GUID_TEXT_SIZE];
    TRY(print_line("name: %s", provider->name));
    TRY(print_line("guid: %s", guid_format(&provider->guid, guid)));
    TRY(print_line("channels:"));
    for (size_t i = 0; i < provider->channel_count; i++) {
        TRY(print_line("  channel:"));
        TRY(print_line("    name: %s", provider->channels[i].name));
        TRY(print_line("    id: %u", provider->channels[i].value));
        TRY(print_message(provider->channels[i].message, with_messages));
    }
    TRY(print_names("level", provider->levels, with_messages));
    TRY(print_names("opcode", provider->opcodes, with_messages));
    TRY(print_names("task", provider->tasks, with_messages));
    TRY(print_names("keyword", provider->keywords, with_messages));
    if (with_events)
        TRY(print_line("events:"));
    for (size_t i = 0; with_events && i < provider->event_count; i++)
        TRY(print_event(&provider->events[i], with_messages));
    return NULL;
}

pk_error *wevtutil_get_publisher(const struct wevtutil_call *call)
{
    bool with_events, with_messages;
    TRY(wevtutil_switch(call, "ge", &with_events));
    TRY(wevtutil_switch(call, "gm", &with_messages));
    const char *format = wevtutil_value(call, "f");
    if (format && strcasecmp(format, "text") != 0)
        return error_usage("gp does not support /f:%s, only /f:text", format);
    CLEANUP(manifest_set_deinit) struct manifest_set set = {0};
    TRY(manifest_set_add_installed(&set, &console_warnings));
    for (size_t i = 0; i < set.providers.count; i++) {
        if (strcasecmp(set.providers.items[i]->name, call->operand) == 0)
            return print_provider(set.providers.items[i], with_events, with_messages);
    }
    return error_new("no provider \"%s\" is installed; \"wevtutil ep\" lists them", call->operand);
}
