/* Lists channels, names their folders, and empties their logs. */
#include "record/channels/channel.h"

#include "base/cleanup.h"
#include "base/text.h"
#include "schema/predefined.h"
#include "trace/log/places.h"
#include "wire/log_write.h"

#include <errno.h>
#include <stdio.h>
#include <strings.h>

static bool is_plain(char letter, bool is_first)
{
    return (letter >= '0' && letter <= '9') || ((letter | 32) >= 'a' && (letter | 32) <= 'z') ||
           letter == '_' || (!is_first && (letter == '-' || letter == '.'));
}

/* Other bytes become %XX. A name that is too long ends in ~ and a checksum of all of it. */
void channel_folder(const char *name, char folder[PK_FOLDER_SIZE])
{
    enum {
        LONGEST = 200
    };
    memset(folder, 0, PK_FOLDER_SIZE);
    char *to = folder;
    const char *at = name;
    for (; *at && to - folder < LONGEST; at++) {
        if (is_plain(*at, at == name))
            *to++ = *at;
        else
            to += snprintf(to, sizeof "%00", "%%%02X", (uint8_t)*at);
    }
    if (*at || !*name)
        pk_put_hex(stpcpy(to, "~"), pk_log_checksum((const uint8_t *)name, strlen(name)), 8);
}

static char *name_of_folder(struct arena *arena, const char *folder)
{
    char *name = arena_strdup(arena, folder), *to = name;
    for (const char *at = folder; name && *at; at++) {
        if (*at == '%' && hex_digit_value(at[1]) >= 0 && hex_digit_value(at[2]) >= 0) {
            *to++ = (char)(hex_digit_value(at[1]) << 4 | hex_digit_value(at[2]));
            at += 2;
        } else {
            *to++ = *at;
        }
    }
    if (name)
        *to = 0;
    return name;
}

const char *channel_name(const struct installed_provider *provider,
                         const struct pk_installed_channel *settings)
{
    for (size_t i = 0; i < provider->schema->channel_count; i++) {
        if (provider->schema->channels[i].value == settings->number)
            return provider->schema->channels[i].name;
    }
    const struct schema_channel *known = predefined_channel(settings->number);
    return known ? known->name : settings->folder;
}

static pk_error *add(struct channel_list *list, struct channel channel)
{
    for (size_t i = 0; i < list->channels.count; i++) {
        if (strcmp(list->channels.items[i].folder, channel.folder) == 0)
            return NULL;
    }
    TRY_ALLOC(ARRAY_PUSH(&list->channels, channel));
    return NULL;
}

static pk_error *add_place(const struct log_place *place, void *context)
{
    struct channel_list *list = context;
    struct channel channel = {name_of_folder(&list->installed.arena, place->folder),
                              arena_strdup(&list->installed.arena, place->folder)};
    TRY_ALLOC(channel.name && channel.folder);
    return add(list, channel);
}

static int by_name(const void *a, const void *b)
{
    return strcasecmp(((const struct channel *)a)->name, ((const struct channel *)b)->name);
}

pk_error *channel_list_init(struct channel_list *list, const struct warning_sink *warnings)
{
    for (enum pk_scope scope = 0; scope < PK_SCOPES; scope++)
        TRY(installed_list_add(&list->installed, scope, warnings));
    for (size_t i = 0; i < list->installed.providers.count; i++) {
        const struct installed_provider *provider = list->installed.providers.items[i];
        for (size_t k = 0; k < provider->head.header.channel_count; k++) {
            const struct pk_installed_channel *settings = &provider->head.channels[k];
            TRY(add(list, (struct channel){channel_name(provider, settings), settings->folder,
                                           provider, settings}));
        }
    }
    TRY(add(list, (struct channel){"Application", "Application"}));
    TRY(log_places_visit(NULL, LOG_ANY_USER, add_place, list));
    ARRAY_SORT(&list->channels, by_name);
    return NULL;
}

void channel_list_deinit(struct channel_list *list)
{
    ARRAY_DEINIT(&list->channels);
    installed_list_deinit(&list->installed);
}

pk_error *channel_find(const struct channel_list *list, const char *name,
                       const struct channel **out)
{
    char folder[PK_FOLDER_SIZE];
    channel_folder(name, folder);
    struct suggestion nearest = {.typed = name};
    *out = NULL;
    for (size_t i = 0; i < list->channels.count; i++) {
        const struct channel *channel = &list->channels.items[i];
        if (strcmp(channel->folder, folder) == 0 || (!*out && strcasecmp(channel->name, name) == 0))
            *out = channel;
        suggestion_offer(&nearest, channel->name);
    }
    if (*out)
        return NULL;
    return error_suggest(
        error_new("there is no channel \"%s\"", name), nearest.best,
        "; \"pikes log\" lists them, and \"pikes manifest install\" adds a manifest's");
}

/* A limit of 0 clears. */
static pk_error *shrink_place(const struct log_place *place, void *max_size)
{
    AUTO_FREE uint8_t *window = malloc(PK_LOG_MAX_ENTRY);
    TRY_ALLOC(window);
    const struct pk_log log = {place->fd, *(uint64_t *)max_size, window};
    bool is_done = log.max_size ? pk_log_trim(&log) : pk_log_clear(&log);
    return is_done ? NULL : error_errno(errno, "%s", place->path);
}

pk_error *channel_clear(const struct channel *channel, uid_t user)
{
    return log_places_visit(channel->folder, user, shrink_place, &(uint64_t){0});
}

pk_error *channel_trim(const struct channel *channel, uint64_t max_size)
{
    return log_places_visit(channel->folder, LOG_ANY_USER, shrink_place, &max_size);
}
