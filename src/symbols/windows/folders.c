/* A name is tried as it is spelled first, which tells apart files that differ only in case. */
#include "symbols/windows/folders.h"

#include "base/file.h"

#include <unistd.h>

void folders_deinit(struct folders *folders)
{
    map_deinit(&folders->listed);
    map_deinit(&folders->paths);
    buffer_deinit(&folders->key);
    arena_deinit(&folders->arena);
}

static pk_error *make_key(struct buffer *key, const char *folder, const char *name)
{
    buffer_clear(key);
    buffer_printf(key, "%s/", folder);
    for (; *name; name++)
        buffer_append_byte(key, (uint8_t)(*name >= 'A' && *name <= 'Z' ? *name | 0x20 : *name));
    return buffer_check(key);
}

static pk_error *list(struct folders *folders, const char *folder)
{
    TRY_ALLOC(map_put(&folders->listed, bytes_of_string(folder), folders));
    AUTO_FOLDER DIR *listing = opendir(folder);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        const char *path = arena_printf(&folders->arena, "%s/%s", folder, entry->d_name);
        TRY(make_key(&folders->key, folder, entry->d_name));
        TRY_ALLOC(path && map_put(&folders->paths, buffer_bytes(&folders->key), path));
    }
    return NULL;
}

static pk_error *find_one(struct folders *folders, const char *folder, const char *name,
                          const char **out)
{
    buffer_clear(&folders->key);
    buffer_printf(&folders->key, "%s/%s", folder, name);
    if (access(buffer_string(&folders->key), F_OK) == 0) {
        TRY_ALLOC(*out = arena_strdup(&folders->arena, buffer_string(&folders->key)));
        return NULL;
    }
    if (!map_get(&folders->listed, bytes_of_string(folder)))
        TRY(list(folders, folder));
    TRY(make_key(&folders->key, folder, name));
    *out = map_get(&folders->paths, buffer_bytes(&folders->key));
    return NULL;
}

pk_error *folders_find(struct folders *folders, const char *folder, const char *const *parts,
                       const char **out)
{
    for (*out = folder; *out && *parts; parts++)
        TRY(find_one(folders, *out, *parts, out));
    return NULL;
}
