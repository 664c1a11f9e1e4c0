/* A channel's settings are repeated in the file of each provider that uses it, and kept equal. */
#include "record/channels/store.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/guid.h"
#include "record/channels/notify.h"
#include "schema/compiled.h"
#include "schema/predefined.h"
#include "wire/log.h"

#include <errno.h>
#include <fcntl.h>
#include <strings.h>
#include <sys/file.h>
#include <sys/stat.h>

/* Modes do not depend on the umask: every user's programs read the system's, and log there. */
static pk_error *make_folder(struct store *store, const char *name, mode_t shared_mode)
{
    const char *path = arena_printf(&store->installed.arena, "%s%s", store->directory, name);
    TRY_ALLOC(path);
    if (access(path, F_OK) == 0)
        return NULL;
    TRY(file_make_folders(path, 0755));
    if (store->scope == PK_SCOPE_SYSTEM && chmod(path, shared_mode) != 0)
        return error_errno(errno, "%s", path);
    return NULL;
}

static pk_error *make_and_lock(struct store *store)
{
    TRY(make_folder(store, "", 0755));
    TRY(make_folder(store, "/" PK_PROVIDERS_FOLDER, 0755));
    TRY(make_folder(store, "/" PK_LOGS_FOLDER, 01777));
    const char *path = arena_printf(&store->installed.arena, "%s/lock", store->directory);
    TRY_ALLOC(path);
    store->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    return store->lock < 0 || flock(store->lock, LOCK_EX) != 0 ? error_errno(errno, "%s", path)
                                                               : NULL;
}

pk_error *store_init(struct store *store, enum pk_scope scope, const struct warning_sink *warnings)
{
    *store = (struct store){.scope = scope, .lock = -1};
    if (!pk_data_directory(scope, store->directory))
        return error_new("there is no data directory: set HOME or PIKES_DATA_DIR");
    pk_error *error = make_and_lock(store);
    if (error && error->errnum == EACCES && scope == PK_SCOPE_SYSTEM)
        return error_prefix(error, "changing what is installed system-wide needs root");
    TRY(error);
    return installed_list_add(&store->installed, scope, warnings);
}

void store_deinit(struct store *store)
{
    close_descriptor(&store->lock);
    installed_list_deinit(&store->installed);
}

struct installed_provider *store_find(const struct store *store, const char *name)
{
    struct pikes_guid guid;
    bool is_guid = guid_parse(name, &guid);
    for (size_t i = 0; i < store->installed.providers.count; i++) {
        struct installed_provider *provider = store->installed.providers.items[i];
        if (is_guid ? guid_equal(&guid, &provider->schema->guid)
                    : strcasecmp(name, provider->schema->name) == 0)
            return provider;
    }
    return NULL;
}

static pk_error *save(const struct store *store, const struct installed_provider *provider)
{
    AUTO_BUFFER struct buffer content = {0};
    installed_write(provider, &content);
    TRY(buffer_check(&content));
    mode_t mask = umask(022);
    pk_error *error = file_replace(provider->path, buffer_bytes(&content));
    umask(mask);
    if (!error)
        notify_programs(&provider->schema->guid, store->scope);
    return error;
}

static struct pk_installed_channel *find_use(struct installed_provider *provider,
                                             const char *folder)
{
    for (size_t i = 0; i < provider->head.header.channel_count; i++) {
        if (strcmp(provider->head.channels[i].folder, folder) == 0)
            return &provider->head.channels[i];
    }
    return NULL;
}

/* Takes what a command chose, and all else too if `from` defines what `to` imports. */
static void inherit(struct pk_installed_channel *to, const struct pk_installed_channel *from)
{
    bool takes_all = (to->flags & PK_CHANNEL_IMPORTED) && !(from->flags & PK_CHANNEL_IMPORTED);
    if (takes_all)
        to->type = from->type;
    if (takes_all || (from->flags & PK_CHANNEL_ON_CHOSEN))
        to->flags = (to->flags & ~PK_CHANNEL_ON) | (from->flags & PK_CHANNEL_ON);
    if (takes_all || (from->flags & PK_CHANNEL_SIZE_CHOSEN))
        to->max_size = from->max_size;
    to->flags |= from->flags & (PK_CHANNEL_ON_CHOSEN | PK_CHANNEL_SIZE_CHOSEN);
}

static pk_error *spread(struct store *store, const struct pk_installed_channel *settings)
{
    for (size_t i = 0; i < store->installed.providers.count; i++) {
        struct installed_provider *provider = store->installed.providers.items[i];
        struct pk_installed_channel *use = find_use(provider, settings->folder);
        if (!use)
            continue;
        struct pk_installed_channel before = *use;
        inherit(use, settings);
        if (memcmp(&before, use, sizeof before) != 0)
            TRY(save(store, provider));
    }
    return NULL;
}

pk_error *store_change(struct store *store, const char *folder, struct channel_change change)
{
    struct pk_installed_channel settings = {
        .flags = PK_CHANNEL_IMPORTED | (change.enable ? PK_CHANNEL_ON : 0) |
                 (change.enable || change.disable ? PK_CHANNEL_ON_CHOSEN : 0) |
                 (change.max_size ? PK_CHANNEL_SIZE_CHOSEN : 0),
        .max_size = change.max_size,
    };
    memcpy(settings.folder, folder, strnlen(folder, sizeof settings.folder - 1));
    return spread(store, &settings);
}

/* A channel that is used without being imported has no bit, so its events' own keywords serve. */
static uint64_t gate_of(const struct schema_provider *schema, const struct schema_channel *channel)
{
    uint64_t gate = channel->keyword;
    for (size_t i = 0; !channel->keyword && i < schema->event_count; i++) {
        if (schema->events[i].descriptor.channel == channel->value)
            gate |= schema->events[i].descriptor.keywords;
    }
    return gate ? gate : UINT64_C(1) << 63;
}

static void add_channel(const struct store *store, struct installed_provider *provider,
                        const struct schema_channel *channel)
{
    struct pk_installed *head = &provider->head;
    const struct schema_channel *known = predefined_channel(channel->value);
    /* TraceClassic, TraceLogging and the like only say how an event is laid out. */
    if (!channel->value || (known && known->type != CHANNEL_ADMIN) ||
        head->header.channel_count == PK_CHANNELS)
        return;
    for (size_t i = 0; i < head->header.channel_count; i++) {
        if (head->channels[i].number == channel->value)
            return;
    }
    uint64_t size = channel->max_size ? channel->max_size : PK_LOG_USUAL_SIZE;
    struct pk_installed_channel *settings = &head->channels[head->header.channel_count++];
    *settings = (struct pk_installed_channel){
        .number = channel->value,
        .level = channel->publishing_level ? channel->publishing_level : UINT8_MAX,
        .type = channel->type,
        .flags = (channel->type <= CHANNEL_OPERATIONAL ? PK_CHANNEL_ON : 0) |
                 (channel->imported ? PK_CHANNEL_IMPORTED : 0),
        .gate = gate_of(provider->schema, channel),
        .keywords = channel->publishing_keywords ? channel->publishing_keywords : UINT64_MAX,
        .max_size = MIN(MAX(size, PK_LOG_LEAST_SIZE), PK_LOG_MOST_SIZE),
    };
    channel_folder(channel->name, settings->folder);
    for (size_t i = 0; i < store->installed.providers.count; i++) {
        const struct pk_installed_channel *use =
            find_use(store->installed.providers.items[i], settings->folder);
        if (use)
            inherit(settings, use);
    }
}

static void forget(struct store *store, const struct pikes_guid *guid)
{
    struct installed_provider **all = store->installed.providers.items;
    for (size_t i = store->installed.providers.count; i-- > 0;) {
        if (guid_equal(&all[i]->schema->guid, guid))
            all[i] = all[--store->installed.providers.count];
    }
}

/* Events name their channel by number, and programs that were built earlier keep the old ones. */
static pk_error *check_numbers(const struct store *store, const struct installed_provider *provider)
{
    char guid[GUID_TEXT_SIZE];
    struct installed_provider *old = store_find(store, guid_format(&provider->schema->guid, guid));
    for (size_t i = 0; old && i < provider->schema->channel_count; i++) {
        const struct schema_channel *channel = &provider->schema->channels[i];
        char folder[sizeof old->head.channels[0].folder];
        channel_folder(channel->name, folder);
        const struct pk_installed_channel *use = find_use(old, folder);
        if (use && use->number != channel->value)
            return error_new(
                "%s: channel \"%s\" was number %u and would be %u, so earlier builds would "
                "write to the wrong log; add channels after the others, or uninstall %s first",
                provider->manifest, channel->name, use->number, channel->value,
                provider->schema->name);
    }
    return NULL;
}

pk_error *store_install(struct store *store, const struct schema_provider *schema,
                        const char *manifest, enum store_use use,
                        const struct installed_provider **out)
{
    struct arena *arena = &store->installed.arena;
    AUTO_BUFFER struct buffer compiled = {0};
    TRY(compiled_schema_write(schema, &compiled));
    struct installed_provider *provider = ARENA_NEW(arena, struct installed_provider, 1);
    TRY_ALLOC(provider);
    char guid[GUID_TEXT_SIZE];
    AUTO_FREE char *absolute = realpath(manifest, NULL);
    *provider = (struct installed_provider){
        .scope = store->scope,
        .path = arena_printf(arena, "%s/" PK_PROVIDERS_FOLDER "/%s", store->directory,
                             guid_format(&schema->guid, guid)),
        .manifest = arena_strdup(arena, absolute ? absolute : manifest),
        .compiled = bytes_of(arena_copy(arena, compiled.data, compiled.size), compiled.size),
        .schema = schema,
    };
    TRY_ALLOC(provider->path && provider->manifest && provider->compiled.data);
    for (size_t i = 0; use == STORE_TO_LOG && i < schema->channel_count; i++)
        add_channel(store, provider, &schema->channels[i]);
    for (size_t i = 0; use == STORE_TO_LOG && i < schema->event_count; i++) {
        if (schema->events[i].channel)
            add_channel(store, provider, schema->events[i].channel);
    }
    TRY(check_numbers(store, provider));
    TRY(save(store, provider));
    forget(store, &schema->guid);
    for (size_t i = 0; i < provider->head.header.channel_count; i++)
        TRY(spread(store, &provider->head.channels[i]));
    TRY_ALLOC(ARRAY_PUSH(&store->installed.providers, provider));
    *out = provider;
    return NULL;
}

pk_error *store_uninstall(struct store *store, struct installed_provider *provider)
{
    if (unlink(provider->path) != 0)
        return error_errno(errno, "%s", provider->path);
    forget(store, &provider->schema->guid);
    notify_programs(&provider->schema->guid, store->scope);
    return NULL;
}
