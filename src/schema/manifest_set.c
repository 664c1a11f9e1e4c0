/* Loads manifests from files and folders when they are needed, keeping whatever can be understood.
 */
#include "schema/manifest_set.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/guid.h"
#include "schema/combine.h"
#include "schema/installed.h"
#include "schema/manifest.h"

#include <ctype.h>
#include <errno.h>
#include <strings.h>
#include <sys/stat.h>

struct manifest_file {
    const char *path;
    bool is_loaded;
    struct manifest manifest;
};

struct offer {
    struct manifest_file *file;
    const struct offer *earlier;
};

void manifest_set_deinit(struct manifest_set *set)
{
    ARRAY_DEINIT(&set->providers);
    map_deinit(&set->offers);
    map_deinit(&set->answers);
    arena_deinit(&set->arena);
}

static pk_error *load(struct manifest_set *set, struct manifest_file *file)
{
    struct manifest *manifest = &file->manifest;
    file->is_loaded = true;
    TRY(manifest_load_to_decode(file->path, &set->arena, manifest));
    TRY(manifest_require_provider(manifest));
    for (size_t i = 0; i < manifest->provider_count; i++)
        TRY_ALLOC(ARRAY_PUSH(&set->providers, &manifest->providers[i]));
    const struct manifest_problem *problem = manifest_first_error(manifest);
    if (problem)
        warning_send(&set->warnings,
                     "%s:%u: %s; using the rest (\"pikes manifest check\" lists every error)",
                     file->path, problem->line, problem->message);
    return NULL;
}

static pk_error *add_offer(struct manifest_set *set, struct manifest_file *file,
                           struct pikes_guid guid)
{
    const struct offer offer = {file, map_get(&set->offers, MAP_KEY(guid))};
    const struct offer *kept = arena_copy(&set->arena, &offer, sizeof offer);
    TRY_ALLOC(kept && map_put(&set->offers, MAP_KEY(guid), kept));
    return NULL;
}

/* NULL if memory ran out. */
static struct manifest_file *create_file(struct manifest_set *set, const char *path)
{
    struct manifest_file *file = ARENA_NEW(&set->arena, struct manifest_file, 1);
    return file && (file->path = arena_strdup(&set->arena, path)) ? file : NULL;
}

/* In UTF-16 and UTF-32, this leaves the ASCII characters as they are in UTF-8. */
static void drop_zero_bytes(struct buffer *text)
{
    uint8_t *to = text->size ? memchr(text->data, 0, text->size) : NULL;
    if (!to)
        return;
    for (const uint8_t *from = to; from < text->data + text->size; from++) {
        *to = *from;
        to += *from != 0;
    }
    buffer_commit(text, to);
}

struct folder_scan {
    struct manifest_set *set;
    struct buffer text;
    bool has_guid;
};

/* A provider's GUID follows the word "guid". Parsing the file would take a hundred times as long.
 */
static pk_error *offer_guids(void *context, const char *path)
{
    struct folder_scan *scan = context;
    buffer_clear(&scan->text);
    pk_error *error = file_read(path, MANIFEST_MAX_SIZE, &scan->text);
    if (error)
        return error_tolerate(error, &scan->set->warnings, "skipped");
    drop_zero_bytes(&scan->text);
    struct manifest_file *file = create_file(scan->set, path);
    TRY_ALLOC(file);
    const char *start = buffer_string(&scan->text);
    for (const char *at = start; (at = strpbrk(at, "Gg")); at++) {
        if (strncasecmp(at, "guid", 4) != 0 || (at > start && isalpha((uint8_t)at[-1])))
            continue;
        const char *value = at + 4 + strspn(at + 4, " \t\r\n=(\"'{");
        char text[GUID_TEXT_SIZE] = {0};
        struct pikes_guid guid;
        if (guid_parse(memcpy(text, value, strnlen(value, sizeof text - 1)), &guid)) {
            scan->has_guid = true;
            TRY(add_offer(scan->set, file, guid));
        }
    }
    return buffer_check(&scan->text);
}

static int is_manifest_name(const struct dirent *entry)
{
    static const char *const extensions[] = {".man", ".manifest", ".xml", ".mof"};
    const char *extension = strrchr(entry->d_name, '.');
    for (size_t i = 0; extension && i < COUNT_OF(extensions); i++) {
        if (strcasecmp(extension, extensions[i]) == 0)
            return true;
    }
    return false;
}

pk_error *manifest_folder_visit(const char *folder,
                                pk_error *(*visit)(void *context, const char *path), void *context)
{
    AUTO_FREE struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_manifest_name, alphasort);
    if (count < 0)
        return error_errno(errno, "%s", folder);
    const char *separator = folder[strlen(folder) - 1] == '/' ? "" : "/";
    AUTO_ARENA struct arena arena = {0};
    pk_error *error = NULL;
    for (int i = 0; i < count; i++) {
        const char *path = arena_printf(&arena, "%s%s%s", folder, separator, entries[i]->d_name);
        /* Opening a pipe would wait for ever. */
        struct stat status;
        bool is_special = path && !stat(path, &status) && !S_ISREG(status.st_mode);
        if (!error && !is_special)
            error = path ? visit(context, path) : error_no_memory();
        free(entries[i]);
    }
    return error;
}

static pk_error *add_folder(struct manifest_set *set, const char *path)
{
    struct folder_scan scan = {.set = set};
    pk_error *error = manifest_folder_visit(path, offer_guids, &scan);
    buffer_deinit(&scan.text);
    if (!error && !scan.has_guid)
        return error_new("%s: " NO_MANIFEST_IN_FOLDER, path);
    return error;
}

pk_error *manifest_set_add(struct manifest_set *set, const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return add_folder(set, path);
    struct manifest_file *file = create_file(set, path);
    TRY_ALLOC(file);
    TRY(load(set, file));
    for (size_t i = 0; i < file->manifest.provider_count; i++)
        TRY(add_offer(set, file, file->manifest.providers[i].guid));
    return NULL;
}

static pk_error *take(struct manifest_set *set, const struct schema_provider *older,
                      const struct schema_provider **out)
{
    if (*out && older)
        return schema_combine(out, older, &set->arena);
    *out = *out ? *out : older;
    return NULL;
}

static pk_error *search(struct manifest_set *set, const struct pikes_guid *guid,
                        const struct schema_provider **out)
{
    for (const struct offer *offer = map_get(&set->offers, MAP_KEY(*guid));
         offer && (!*out || schema_lacks_part(*out)); offer = offer->earlier) {
        if (!offer->file->is_loaded)
            TRY(error_tolerate(load(set, offer->file), &set->warnings, "skipped"));
        const struct manifest *manifest = &offer->file->manifest;
        const struct schema_provider *found = NULL;
        for (size_t i = 0; i < manifest->provider_count; i++)
            found =
                guid_equal(&manifest->providers[i].guid, guid) ? &manifest->providers[i] : found;
        TRY(take(set, found, out));
    }
    if (set->uses_installed && (!*out || schema_lacks_part(*out))) {
        const struct schema_provider *installed = NULL;
        TRY(installed_find(guid, &set->arena, &set->warnings, &installed));
        TRY(take(set, installed, out));
    }
    return *out ? schema_apply_listing(out, &set->arena) : NULL;
}

static pk_error *find_once(struct manifest_set *set, const struct pikes_guid *guid,
                           const struct schema_provider **out)
{
    static const struct schema_provider none;
    const struct schema_provider *found = map_get(&set->answers, MAP_KEY(*guid));
    if (!found) {
        TRY(search(set, guid, &found));
        TRY_ALLOC(map_put(&set->answers, MAP_KEY(*guid), found ? found : &none));
    }
    *out = found == &none ? NULL : found;
    return NULL;
}

pk_error *manifest_set_find(struct manifest_set *set, const struct pikes_guid *guid,
                            const struct schema_provider **out)
{
    pthread_mutex_lock(&set->lock);
    pk_error *error = find_once(set, guid, out);
    pthread_mutex_unlock(&set->lock);
    return error;
}
