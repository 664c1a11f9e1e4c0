/* Every folder is searched both as a plain one and as a store, since nothing is lost by it. */
#include "symbols/windows/symbol_path.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "symbols/windows/cabinet.h"
#include "symbols/windows/store_files.h"
#include "symbols/windows/symbol_server.h"

#include <ctype.h>
#include <limits.h>
#include <sys/stat.h>

void symbol_path_deinit(struct symbol_path *path)
{
    ARRAY_DEINIT(&path->sources);
    folders_deinit(&path->folders);
    downloader_deinit(&path->downloader);
    arena_deinit(&path->arena);
}

static bool take_prefix(char **text, const char *prefix)
{
    bool is_there = strncasecmp(*text, prefix, strlen(prefix)) == 0;
    *text += is_there ? strlen(prefix) : 0;
    return is_there;
}

/* Without the spaces and quotes around it, or slashes after it. */
static char *trim(char *text)
{
    text += strspn(text, " \t\"");
    char *end = text + strlen(text);
    while (end > text && (strchr(" \t\r\n\"", end[-1]) || (end[-1] == '/' && end > text + 1)))
        *--end = 0;
    return text;
}

static bool is_url(char *text)
{
    return take_prefix(&text, "http://") || take_prefix(&text, "https://");
}

static bool is_windows_path(const char *text)
{
    return text[0] == '\\' || (isalpha((unsigned char)text[0]) && text[1] == ':');
}

/* It is NULL for a user with no home. */
static pk_error *find_default_cache(struct symbol_path *path, const char **out)
{
    const char *caches = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    *out = NULL;
    if (caches && *caches)
        TRY_ALLOC(*out = arena_printf(&path->arena, "%s/pikes/symbols", caches));
    else if (home && *home)
        TRY_ALLOC(*out = arena_printf(&path->arena, "%s/.cache/pikes/symbols", home));
    return NULL;
}

static pk_error *add_folder(struct symbol_path *path, const char *folder)
{
    for (size_t i = 0; folder && i < path->sources.count; i++) {
        if (strcmp(path->sources.items[i].place, folder) == 0)
            return NULL;
    }
    TRY_ALLOC(!folder || ARRAY_PUSH(&path->sources, (struct symbol_source){folder}));
    return NULL;
}

static pk_error *add_server(struct symbol_path *path, const char *url, const char *cache)
{
    if (!cache)
        TRY(find_default_cache(path, &cache));
    if (!cache) {
        warning_send(&path->warnings, "%s: it needs a cache: write srv*FOLDER*%s", url, url);
        return NULL;
    }
    TRY(add_folder(path, cache));
    TRY_ALLOC(ARRAY_PUSH(&path->sources, (struct symbol_source){url, cache}));
    return NULL;
}

/* A folder that is left out, or is on a Windows drive, means the default cache. */
static pk_error *add_cache(struct symbol_path *path, const char *folder, const char **out)
{
    *out = folder;
    if (!*folder || is_windows_path(folder))
        TRY(find_default_cache(path, out));
    return add_folder(path, *out);
}

/* Stores from the nearest to the farthest. The first is the cache. */
static pk_error *add_chain(struct symbol_path *path, char *chain)
{
    const char *first = NULL, *cache;
    while (chain) {
        char *store = trim(strsep(&chain, "*"));
        if (is_url(store)) {
            TRY(add_server(path, store, first ? first : path->cache));
        } else {
            TRY(add_cache(path, store, &cache));
            first = first ? first : cache;
        }
    }
    return NULL;
}

static pk_error *add_entry(struct symbol_path *path, char *entry)
{
    if (take_prefix(&entry, "cache*"))
        return add_cache(path, trim(entry), &path->cache);
    if (take_prefix(&entry, "symsrv*")) {
        strsep(&entry, "*"); /* the library that would do this on Windows */
        return add_chain(path, entry);
    }
    if (take_prefix(&entry, "srv*") || is_url(entry))
        return add_chain(path, entry);
    return add_folder(path, *entry ? entry : NULL);
}

pk_error *symbol_path_add(struct symbol_path *path, const char *text)
{
    char *rest = arena_strdup(&path->arena, text);
    TRY_ALLOC(rest);
    while (rest)
        TRY(add_entry(path, trim(strsep(&rest, ";"))));
    return NULL;
}

static bool is_plain_file(const char *file)
{
    struct stat status;
    return file && !stat(file, &status) && S_ISREG(status.st_mode);
}

static pk_error *offer_compressed(struct symbol_query *query, const char *file)
{
    AUTO_CLOSE int fd = -1;
    TRY(file_create_temporary(&fd));
    TRY(cabinet_expand(file, file, DESCRIPTOR_PATH(fd)));
    return query->consider(query, DESCRIPTOR_PATH(fd), file);
}

/* A store on this machine may point to files on it, but to no server. */
static pk_error *offer_target(struct symbol_path *path, struct symbol_query *query,
                              const char *pointer)
{
    const char *target;
    TRY(store_read_pointer(pointer, pointer, &path->arena, &target));
    if (*target != '/' || !is_plain_file(target))
        return error_new("%s: it points to %s, which is no file here", pointer, target);
    return store_is_compressed(target) ? offer_compressed(query, target)
                                       : query->consider(query, target, target);
}

/* In a folder that does not have the file itself. */
static pk_error *search_stand_ins(struct symbol_path *path, const char *folder, const char *name,
                                  bool is_in_store, struct symbol_query *query)
{
    const char *file, *compressed = store_compressed_name(name, &path->arena);
    TRY_ALLOC(compressed);
    TRY(folders_find(&path->folders, folder, (const char *[]){compressed, NULL}, &file));
    if (is_plain_file(file))
        return offer_compressed(query, file);
    TRY(folders_find(&path->folders, folder, (const char *[]){STORE_POINTER, NULL}, &file));
    return is_in_store && is_plain_file(file) ? offer_target(path, query, file) : NULL;
}

static pk_error *search_folder(struct symbol_path *path, const char *folder, const char *name,
                               struct symbol_query *query)
{
    struct stat status;
    if (stat(folder, &status))
        return NULL;
    if (!S_ISDIR(status.st_mode)) {
        const char *slash = strrchr(folder, '/');
        bool is_it = strcasecmp(slash ? slash + 1 : folder, name) == 0;
        return is_it ? query->consider(query, folder, folder) : NULL;
    }
    const char tier[] = {name[0], (char)(name[0] == '.' ? 0 : name[1]), 0};
    const char *const layouts[][4] = {
        {name, query->key},
        {tier, name, query->key},
        {NULL},
        {"symbols", name, query->key}, /* as PerfView packs them */
        {"dll"},
        {"exe"},
        {"sys"},
    };
    for (size_t i = 0; i < COUNT_OF(layouts) && !query->is_found; i++) {
        const char *inner, *file;
        TRY(folders_find(&path->folders, folder, layouts[i], &inner));
        TRY(folders_find(&path->folders, inner, (const char *[]){name, NULL}, &file));
        if (is_plain_file(file))
            TRY(query->consider(query, file, file));
        else if (inner)
            TRY(error_tolerate(search_stand_ins(path, inner, name, layouts[i][1], query),
                               &path->warnings, "it is not used"));
    }
    return NULL;
}

static pk_error *offer_packed(struct symbol_query *query, const struct packed_file *file)
{
    AUTO_CLOSE int fd = -1;
    TRY(file->unpack(file, &fd));
    return query->consider(query, DESCRIPTOR_PATH(fd), file->origin);
}

pk_error *symbol_path_search(struct symbol_path *path, struct symbol_query *query)
{
    /* The name comes from a trace, and must not lead out of a folder. */
    const char *name = query->name + strlen(query->name);
    while (name > query->name && !strchr("\\/:", name[-1]))
        name--;
    if (!name[strspn(name, ".")] || strlen(name) > NAME_MAX)
        return NULL;
    for (const struct packed_file *file = query->packed; file && !query->is_found;
         file = file->next) {
        if (!strcasecmp(file->name, name))
            TRY(error_tolerate(offer_packed(query, file), &path->warnings, "it is not used"));
    }
    for (size_t i = 0; i < path->sources.count && !query->is_found; i++) {
        if (!path->sources.items[i].cache)
            TRY(search_folder(path, path->sources.items[i].place, name, query));
    }
    for (size_t i = 0; i < path->sources.count && !query->is_found && !query->skips_servers; i++) {
        if (path->sources.items[i].cache)
            TRY(symbol_server_search(path, &path->sources.items[i], name, query));
    }
    return NULL;
}
