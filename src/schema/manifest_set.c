/* Loads manifests from files and folders, keeping whatever can be understood. */
#include "schema/manifest_set.h"

#include "base/cleanup.h"
#include "schema/manifest.h"

#include <dirent.h>
#include <errno.h>
#include <strings.h>

void manifest_set_deinit(struct manifest_set *set)
{
    ARRAY_DEINIT(&set->providers);
    arena_deinit(&set->arena);
}

static pk_error *add_file(struct manifest_set *set, const char *path,
                          const struct warning_sink *warnings)
{
    struct manifest manifest;
    TRY(manifest_load(path, &set->arena, &manifest));
    for (size_t i = 0; i < manifest.provider_count; i++)
        TRY_ALLOC(ARRAY_PUSH(&set->providers, &manifest.providers[i]));

    for (size_t i = 0; i < manifest.problem_count; i++) {
        const struct manifest_problem *problem = &manifest.problems[i];
        if (!problem->is_error)
            continue;
        if (!manifest.provider_count)
            return error_new("%s:%u: %s", path, problem->line, problem->message);
        warning_send(warnings,
                     "%s:%u: %s; using the rest (\"pikes manifest check\" lists every error)", path,
                     problem->line, problem->message);
        break;
    }
    return manifest.provider_count ? NULL : error_new("%s: it describes no provider", path);
}

static int is_manifest_name(const struct dirent *entry)
{
    const char *extension = strrchr(entry->d_name, '.');
    return extension && (strcasecmp(extension, ".man") == 0 || strcasecmp(extension, ".xml") == 0 ||
                         strcasecmp(extension, ".manifest") == 0);
}

static pk_error *add_from_folder(struct manifest_set *set, const char *folder, const char *name,
                                 const struct warning_sink *warnings)
{
    const char *path = arena_printf(&set->arena, "%s/%s", folder, name);
    TRY_ALLOC(path);
    return error_tolerate(add_file(set, path, warnings), warnings, "skipped");
}

pk_error *manifest_set_add(struct manifest_set *set, const char *path,
                           const struct warning_sink *warnings)
{
    AUTO_FREE struct dirent **entries = NULL;
    int count = scandir(path, &entries, is_manifest_name, alphasort);
    if (count < 0)
        return errno == ENOTDIR ? add_file(set, path, warnings) : error_errno(errno, "%s", path);

    size_t before = set->providers.count;
    pk_error *error = NULL;
    for (int i = 0; i < count; i++) {
        if (!error)
            error = add_from_folder(set, path, entries[i]->d_name, warnings);
        free(entries[i]);
    }
    if (!error && set->providers.count == before)
        return error_new("%s: no .man, .manifest or .xml file in it describes a provider", path);
    return error;
}
