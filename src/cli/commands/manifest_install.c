/* pikes manifest install, uninstall and list. */
#include "base/guid.h"
#include "base/json.h"
#include "cli/commands/channels.h"
#include "cli/commands/commands.h"
#include "cli/core/console.h"

#include <stdio.h>

static const char *const scope_names[] = {"user", "system"};

static pk_error *for_each_operand(const struct arguments *arguments, const char *verb,
                                  pk_error *(*act)(const char *, enum pk_scope))
{
    if (!arguments->operands.count)
        return error_usage("name a manifest, as in \"pikes manifest %s app.man\"", verb);
    enum pk_scope scope = arguments_has(arguments, "system") ? PK_SCOPE_SYSTEM : PK_SCOPE_USER;
    for (size_t i = 0; i < arguments->operands.count; i++)
        TRY(act(arguments->operands.items[i], scope));
    return NULL;
}

static pk_error *install(const struct arguments *arguments, int *status)
{
    (void)status;
    return for_each_operand(arguments, "install", channels_install);
}

static pk_error *uninstall(const struct arguments *arguments, int *status)
{
    (void)status;
    return for_each_operand(arguments, "uninstall", channels_uninstall);
}

static pk_error *print_text(const struct installed_provider *provider)
{
    char guid[GUID_TEXT_SIZE];
    TRY(print_line("%s {%s} (%s), from %s", provider->schema->name,
                   guid_format(&provider->schema->guid, guid), scope_names[provider->scope],
                   provider->manifest));
    for (size_t i = 0; i < provider->head.header.channel_count; i++) {
        const struct pk_installed_channel *settings = &provider->head.channels[i];
        TRY(print_line("  %s: %s", channel_name(provider, settings),
                       settings->flags & PK_CHANNEL_ON ? "on" : "off"));
    }
    return NULL;
}

static pk_error *print_json(const struct installed_list *installed)
{
    AUTO_BUFFER struct buffer line = {0};
    struct json *out = &(struct json){.buffer = &line};
    put_object(out, NULL);
    put_array(out, "providers");
    for (size_t i = 0; i < installed->providers.count; i++) {
        const struct installed_provider *provider = installed->providers.items[i];
        put_object(out, NULL);
        put_text(out, "name", provider->schema->name);
        put_text(out, "guid", guid_format(&provider->schema->guid, (char[GUID_TEXT_SIZE]){0}));
        put_text(out, "scope", scope_names[provider->scope]);
        put_text(out, "manifest", provider->manifest);
        put_array(out, "channels");
        for (size_t j = 0; j < provider->head.header.channel_count; j++)
            put_text(out, NULL, channel_name(provider, &provider->head.channels[j]));
        end_array(out);
        end_object(out);
    }
    end_array(out);
    end_document(out);
    return console_print(&line);
}

static pk_error *list(const struct arguments *arguments, int *status)
{
    (void)status;
    if (arguments->operands.count)
        return error_usage("list takes no operand, but got \"%s\"", arguments->operands.items[0]);
    CLEANUP(installed_list_deinit) struct installed_list installed = {0};
    if (!arguments_has(arguments, "system"))
        TRY(installed_list_add(&installed, PK_SCOPE_USER, &console_warnings));
    TRY(installed_list_add(&installed, PK_SCOPE_SYSTEM, &console_warnings));

    if (strcmp(arguments_value(arguments, "format", "text"), "json") == 0)
        return print_json(&installed);
    for (size_t i = 0; i < installed.providers.count; i++)
        TRY(print_text(installed.providers.items[i]));
    if (!installed.providers.count)
        console_note("no manifest is installed");
    return NULL;
}

static const struct option_spec scope_options[] = {
    {"system", 0, NULL, "for every user's programs, in /var/lib/pikes, instead of this user's"},
    {NULL},
};

static const struct option_spec list_options[] = {
    {"system", 0, NULL, "only those that are installed system-wide"},
    {"format", 0, "text|json", "text (the default) or JSON"},
    {NULL},
};

const struct command command_manifest_install = {
    .name = "install",
    .summary = "Install or upgrade manifests, to decode events and to log their channels.",
    .operands = "(FILE | FOLDER)...",
    .details =
        "Admin and Operational channels, and Application, are then written with no session\n"
        "running, also by programs that have already started. \"pikes log\" shows them.\n"
        "\n"
        "The manifests of a folder, such as a dump of Windows' own, are installed only to decode\n"
        "with, and may have errors. Every command that reads traces then loads those that it "
        "needs.\n",
    .options = {scope_options},
    .run = install,
};

const struct command command_manifest_uninstall = {
    .name = "uninstall",
    .summary = "Remove installed providers. Their logs stay readable.",
    .operands = "(FILE | FOLDER | PROVIDER | GUID)...",
    .options = {scope_options},
    .run = uninstall,
};

const struct command command_manifest_list = {
    .name = "list",
    .summary = "List the installed providers and their channels.",
    .operands = "",
    .options = {list_options},
    .run = list,
};
