/* Reads and writes the files of installed providers. */
#include "schema/installed.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/guid.h"
#include "schema/compiled.h"

#include <dirent.h>
#include <errno.h>

void installed_list_deinit(struct installed_list *list)
{
    ARRAY_DEINIT(&list->providers);
    arena_deinit(&list->arena);
}

void installed_write(const struct installed_provider *provider, struct buffer *out)
{
    struct pk_installed_header header = provider->head.header;
    size_t channels_size = header.channel_count * sizeof provider->head.channels[0];
    size_t path_size = strlen(provider->manifest) + 1;
    memcpy(header.magic, PK_INSTALLED_MAGIC, sizeof header.magic);
    header.version = PK_INSTALLED_VERSION;
    header.guid = provider->schema->guid;
    header.schema_id = load_u64(provider->compiled.data);
    header.schema_offset = (uint32_t)(sizeof header + channels_size + path_size);
    header.schema_size = (uint32_t)provider->compiled.size;
    buffer_append(out, &header, sizeof header);
    buffer_append(out, provider->head.channels, channels_size);
    buffer_append(out, provider->manifest, path_size);
    buffer_append(out, provider->compiled.data, provider->compiled.size);
}

static pk_error *read_head(struct cursor *in, struct pk_installed *head)
{
    TRY(CURSOR_READ(in, &head->header));
    if (!pk_installed_header_is_valid(&head->header))
        return error_new("%s: not an installed provider of format %d", in->name,
                         PK_INSTALLED_VERSION);
    for (size_t i = 0; i < head->header.channel_count; i++) {
        TRY(CURSOR_READ(in, &head->channels[i]));
        if (!pk_folder_name_is_valid(head->channels[i].folder) ||
            head->channels[i].type > CHANNEL_DEBUG)
            return cursor_error(in, "channel %zu is damaged", i + 1);
    }
    return NULL;
}

static pk_error *read_provider(struct arena *arena, struct installed_provider *out)
{
    AUTO_BUFFER struct buffer content = {0};
    TRY(file_read(out->path, COMPILED_SCHEMA_MAX_SIZE + sizeof out->head + PATH_MAX, &content));
    const void *kept = arena_copy(arena, content.data, content.size);
    TRY_ALLOC(kept);
    struct cursor in = cursor_over(bytes_of(kept, content.size), out->path, 0), whole = in;
    TRY(read_head(&in, &out->head));
    TRY(cursor_string(&in, &out->manifest));
    TRY(cursor_skip(&whole, out->head.header.schema_offset));
    TRY(cursor_split(&whole, out->head.header.schema_size, &in));
    out->compiled = bytes_of(in.at, cursor_left(&in));
    return compiled_schema_read(&in, arena, &out->schema);
}

static pk_error *add_file(struct installed_list *list, enum pk_scope scope, const char *folder,
                          const char *name, const struct warning_sink *warnings)
{
    struct installed_provider *provider = ARENA_NEW(&list->arena, struct installed_provider, 1);
    TRY_ALLOC(provider);
    provider->scope = scope;
    TRY_ALLOC(provider->path = arena_printf(&list->arena, "%s/%s", folder, name));
    pk_error *error = read_provider(&list->arena, provider);
    if (!error) {
        TRY_ALLOC(ARRAY_PUSH(&list->providers, provider));
        return NULL;
    }
    return error_tolerate(error, error->errnum == ENOENT ? NULL : warnings,
                          "install its manifest again");
}

static int is_guid(const struct dirent *entry)
{
    return guid_parse(entry->d_name, &(struct pikes_guid){0});
}

pk_error *installed_list_add(struct installed_list *list, enum pk_scope scope,
                             const struct warning_sink *warnings)
{
    char folder[PATH_MAX];
    if (!pk_data_directory(scope, folder))
        return NULL;
    stpcpy(folder + strlen(folder), "/" PK_PROVIDERS_FOLDER);
    AUTO_FREE struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_guid, alphasort);
    if (count < 0 && errno != ENOENT && errno != ENOTDIR && errno != EACCES)
        return error_errno(errno, "%s", folder);
    pk_error *error = NULL;
    for (int i = 0; i < count; i++) {
        if (!error)
            error = add_file(list, scope, folder, entries[i]->d_name, warnings);
        free(entries[i]);
    }
    return error;
}

pk_error *installed_find(const struct pikes_guid *guid, struct arena *arena,
                         const struct warning_sink *warnings, const struct schema_provider **out)
{
    for (enum pk_scope scope = 0; scope < PK_SCOPES; scope++) {
        char path[PATH_MAX];
        if (!pk_data_directory(scope, path))
            continue;
        guid_format(guid, stpcpy(path + strlen(path), "/" PK_PROVIDERS_FOLDER "/"));
        if (access(path, F_OK) != 0)
            continue;
        struct installed_provider provider = {.path = path};
        pk_error *error = read_provider(arena, &provider);
        if (!error) {
            *out = provider.schema;
            break;
        }
        TRY(error_tolerate(error, warnings, "install its manifest again"));
    }
    return NULL;
}

static bool is_hidden(const struct installed_list *list, size_t index)
{
    struct installed_provider *const *all = list->providers.items;
    for (size_t i = 0; i < index && all[i]->scope != all[index]->scope; i++) {
        if (guid_equal(&all[i]->schema->guid, &all[index]->schema->guid))
            return true;
    }
    return false;
}

pk_error *manifest_set_add_installed(struct manifest_set *set, const struct warning_sink *warnings)
{
    struct installed_list list = {.arena = set->arena};
    pk_error *error = NULL;
    for (enum pk_scope scope = 0; !error && scope < PK_SCOPES; scope++)
        error = installed_list_add(&list, scope, warnings);
    set->arena = list.arena;
    for (size_t i = 0; !error && i < list.providers.count; i++) {
        if (!is_hidden(&list, i) && !ARRAY_PUSH(&set->providers, list.providers.items[i]->schema))
            error = error_no_memory();
    }
    ARRAY_DEINIT(&list.providers);
    return error;
}
