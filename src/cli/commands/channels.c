/* Installs and removes manifests and changes channels, and reports it. */
#include "cli/commands/channels.h"

#include "base/cleanup.h"
#include "base/escape.h"
#include "base/file.h"
#include "base/guid.h"
#include "base/text.h"
#include "cli/commands/manifest.h"
#include "cli/core/console.h"
#include "schema/combine.h"
#include "schema/predefined.h"
#include "wire/log.h"

#include <stdio.h>
#include <sys/stat.h>

static const char *const scope_words[] = {"for this user", "system-wide"};

pk_error *print_line(const char *format, ...)
{
    AUTO_BUFFER struct buffer line = {0};
    BUFFER_PRINT_ARGUMENTS(&line, format);
    escape_in_place(&line, 0, ESCAPE_TERMINAL);
    puts(buffer_string(&line));
    return buffer_check(&line);
}

static pk_error *print_channels(const struct installed_provider *provider)
{
    if (!provider->head.header.channel_count)
        return print_line("  It has no channels, so only sessions record its events.");
    for (size_t i = 0; i < provider->head.header.channel_count; i++) {
        const struct pk_installed_channel *settings = &provider->head.channels[i];
        char size[QUANTITY_TEXT_SIZE];
        bool is_on = settings->flags & PK_CHANNEL_ON;
        TRY(print_line("  %s (%s): %s%s", channel_name(provider, settings),
                       channel_type_name(settings->type),
                       is_on ? "on, up to " : "off until \"pikes log CHANNEL --enable\"",
                       is_on ? format_size(settings->max_size, size) : ""));
    }
    for (size_t i = 0; i < provider->schema->channel_count; i++) {
        const struct schema_channel *channel = &provider->schema->channels[i];
        if (channel->retention || channel->auto_backup)
            console_warning("%s: retention and autoBackup have no effect; a full log drops its "
                            "oldest entries",
                            channel->name);
    }
    return NULL;
}

struct folder_install {
    struct store *store;
    struct arena arena;
    size_t installed;
    size_t with_errors; /* files */
    size_t with_unused_channels;
};

/* A dump of a system's manifests has a thousand channels, which no program here writes to. */
static pk_error *install_to_decode(struct folder_install *install, const struct manifest *manifest,
                                   const struct schema_provider *schema)
{
    char guid[GUID_TEXT_SIZE];
    if (guid_is_zero(&schema->guid))
        return error_new("%s:%u: the provider has no valid GUID", manifest->path, schema->line);
    const struct installed_provider *now,
        *before = store_find(install->store, guid_format(&schema->guid, guid));
    bool logs = before && before->head.header.channel_count;
    if (before)
        TRY(schema_combine(&schema, before->schema, &install->arena));
    if (logs && manifest->error_count)
        return error_new("%s: it has errors, and the installed %s has channels", manifest->path,
                         before->schema->name);
    TRY(store_install(install->store, schema, manifest->path, logs ? STORE_TO_LOG : STORE_TO_DECODE,
                      &now));
    install->installed++;
    install->with_unused_channels += !logs && schema->channel_count;
    return NULL;
}

static pk_error *install_member(void *context, const char *path)
{
    struct folder_install *install = context;
    struct manifest manifest;
    pk_error *error = manifest_load_to_decode(path, &install->arena, &manifest);
    if (error || (error = manifest_require_provider(&manifest)))
        return error_tolerate(error, &console_warnings, "skipped");
    install->with_errors += manifest.error_count > 0;
    for (size_t i = 0; i < manifest.provider_count; i++) {
        error = install_to_decode(install, &manifest, &manifest.providers[i]);
        TRY(error && error->errnum ? error : error_tolerate(error, &console_warnings, "skipped"));
    }
    return NULL;
}

static pk_error *install_folder(const char *path, enum pk_scope scope)
{
    CLEANUP(store_deinit) struct store store;
    TRY(store_init(&store, scope, &console_warnings));
    struct folder_install install = {.store = &store};
    pk_error *error = manifest_folder_visit(path, install_member, &install);
    arena_deinit(&install.arena);
    TRY(error);
    if (!install.installed)
        return error_new("%s: nothing was installed from it; it takes .man, .manifest, .xml and "
                         ".mof files, and WPP formats are given with --symbols",
                         path);
    TRY(print_line("Installed %zu provider%s %s, in %s", install.installed,
                   install.installed == 1 ? "" : "s", scope_words[scope], store.directory));
    if (install.with_errors)
        TRY(print_line(
            "  Files with errors, of which the rest is used: %zu. \"pikes manifest check "
            "FILE\" lists them.",
            install.with_errors));
    if (install.with_unused_channels)
        TRY(print_line("  Providers whose channels are not logged: %zu. \"pikes manifest install "
                       "FILE\" sets them up.",
                       install.with_unused_channels));
    return NULL;
}

static bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

pk_error *channels_install(const char *path, enum pk_scope scope)
{
    if (is_folder(path))
        return install_folder(path, scope);
    AUTO_ARENA struct arena arena = {0};
    struct manifest manifest;
    TRY(manifest_load_to_decode(path, &arena, &manifest));
    manifest_print_problems(&manifest);
    if (manifest.error_count || !manifest.provider_count)
        return error_new(
            "%s: not installed: it has %s%s", path, manifest.error_count ? "errors" : "no provider",
            manifest.provider_count ? "; to decode with the rest of it, install its folder" : "");
    CLEANUP(store_deinit) struct store store;
    TRY(store_init(&store, scope, &console_warnings));
    bool has_channels = false;
    for (size_t i = 0; i < manifest.provider_count; i++) {
        char guid[GUID_TEXT_SIZE];
        const struct installed_provider *now,
            *before = store_find(&store, guid_format(&manifest.providers[i].guid, guid));
        const struct schema_provider *schema = &manifest.providers[i];
        if (before)
            TRY(schema_combine(&schema, before->schema, &arena));
        TRY(store_install(&store, schema, path, STORE_TO_LOG, &now));
        const char *verb = !before                                        ? "Installed"
                           : bytes_equal(before->compiled, now->compiled) ? "Reinstalled"
                                                                          : "Upgraded";
        TRY(print_line("%s %s {%s} %s, in %s", verb, now->schema->name, guid, scope_words[scope],
                       store.directory));
        TRY(print_channels(now));
        has_channels |= now->schema->channel_count > 0;
    }
    if (has_channels && scope == PK_SCOPE_USER && geteuid() == 0)
        return print_line("Only root's programs will log. For a service that runs as another user, "
                          "or changes its user, install with --system.");
    return NULL;
}

static pk_error *remove_one(struct store *store, struct installed_provider *provider)
{
    TRY(store_uninstall(store, provider));
    return print_line("Uninstalled %s, which was installed %s. Its logs are kept.",
                      provider->schema->name, scope_words[store->scope]);
}

/* Those that were installed from files in it. */
static pk_error *remove_folder(struct store *store, const char *folder)
{
    size_t length = strlen(folder), count = 0;
    length += length && folder[length - 1] != '/';
    for (size_t i = store->installed.providers.count; i-- > 0;) {
        struct installed_provider *provider = store->installed.providers.items[i];
        if (starts_with(provider->manifest, folder) &&
            (size_t)folder_length(provider->manifest) == length &&
            provider->manifest[length - 1] == '/') {
            TRY(store_uninstall(store, provider));
            count++;
        }
    }
    return !count ? NULL
                  : print_line("Uninstalled %zu provider%s that had been installed %s.", count,
                               count == 1 ? "" : "s", scope_words[store->scope]);
}

/* By the providers in it, and by its path, since the file may have changed or gone. */
static pk_error *remove_manifest(struct store *store, const char *path)
{
    AUTO_ARENA struct arena arena = {0};
    struct manifest manifest = {0};
    if (access(path, F_OK) == 0 && !is_folder(path))
        TRY(manifest_load_to_decode(path, &arena, &manifest));
    AUTO_FREE char *real = realpath(path, NULL);
    AUTO_FREE char *here = getcwd(NULL, 0);
    const char *absolute = real                    ? real
                           : *path == '/' || !here ? path
                                                   : arena_printf(&arena, "%s/%s", here, path);
    TRY_ALLOC(absolute);
    for (size_t i = store->installed.providers.count; i-- > 0;) {
        struct installed_provider *provider = store->installed.providers.items[i];
        bool matches = !manifest.provider_count && strcmp(provider->manifest, absolute) == 0;
        for (size_t k = 0; k < manifest.provider_count; k++)
            matches |= guid_equal(&manifest.providers[k].guid, &provider->schema->guid);
        if (matches)
            TRY(remove_one(store, provider));
    }
    return remove_folder(store, absolute);
}

pk_error *channels_uninstall(const char *what, enum pk_scope scope)
{
    CLEANUP(store_deinit) struct store store;
    TRY(store_init(&store, scope, &console_warnings));
    struct installed_provider *named = store_find(&store, what);
    size_t before = store.installed.providers.count;
    if (!named)
        TRY(remove_manifest(&store, what));
    /* Each class of a classic provider is installed by itself, under the provider's name. */
    for (; named; named = store_find(&store, what))
        TRY(remove_one(&store, named));
    if (store.installed.providers.count == before)
        return error_new("%s is not installed %s; \"pikes manifest list\" shows what is", what,
                         scope_words[scope]);
    return NULL;
}

pk_error *channels_parse_size(const char *option, const char *text, uint64_t *out)
{
    if (!parse_size(text, out) || *out < PK_LOG_LEAST_SIZE || *out > PK_LOG_MOST_SIZE)
        return error_usage("%s takes a size from 64K to 4G, not \"%s\"", option, text);
    return NULL;
}

static bool is_used_in(const struct channel_list *list, const char *folder, enum pk_scope scope)
{
    for (size_t i = 0; i < list->installed.providers.count; i++) {
        const struct installed_provider *provider = list->installed.providers.items[i];
        for (size_t k = 0; provider->scope == scope && k < provider->head.header.channel_count;
             k++) {
            if (strcmp(provider->head.channels[k].folder, folder) == 0)
                return true;
        }
    }
    return false;
}

static pk_error *change_in(enum pk_scope scope, const char *folder, struct channel_change change)
{
    CLEANUP(store_deinit) struct store store;
    TRY(store_init(&store, scope, NULL));
    return store_change(&store, folder, change);
}

pk_error *channels_change(const struct channel_list *list, const struct channel *channel,
                          struct channel_change change)
{
    if (!channel->provider)
        return error_new("no installed manifest uses %s, so it has no settings", channel->name);
    TRY(change_in(channel->provider->scope, channel->folder, change));
    if (channel->provider->scope == PK_SCOPE_USER &&
        is_used_in(list, channel->folder, PK_SCOPE_SYSTEM)) {
        pk_error *error = change_in(PK_SCOPE_SYSTEM, channel->folder, change);
        if (error)
            console_warning("changed only for this user's providers: %s", error->message);
        error_destroy(error);
    }
    if (change.enable || change.disable)
        TRY(print_line("%s is %s.", channel->name, change.enable ? "enabled" : "disabled"));
    if (!change.max_size)
        return NULL;
    TRY(channel_trim(channel, change.max_size));
    char size[QUANTITY_TEXT_SIZE];
    return print_line("%s keeps up to %s.", channel->name, format_size(change.max_size, size));
}

pk_error *channels_clear(const struct channel *channel, uid_t user)
{
    TRY(channel_clear(channel, user));
    return print_line("%s is cleared.", channel->name);
}
