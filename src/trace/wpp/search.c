/*
 * A message's GUID is a hash of its source file's formats, so any file that has the GUID is right,
 * whatever build it is from. The order only saves time: the .tmf file named after the GUID, the
 * PDBs that the trace names, every other file that was found, and last the symbol servers.
 */
#include "trace/wpp/search.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/text.h"
#include "schema/wpp/items.h"
#include "symbols/packed_file.h"
#include "symbols/windows/images.h"
#include "trace/wpp/annotations.h"

#include <errno.h>
#include <strings.h>
#include <sys/stat.h>

enum {
    DEEPEST_FOLDER = 3, /* enough for a symbol store with two tiers */
    MOST_ENTRIES = 200000,
    MOST_WARNINGS = 5,
};

struct format_file {
    const char *path;
    const char *name; /* without its folders */
    const struct packed_file *packed;
    bool is_read;
};

struct wpp_search {
    struct symbol_search *symbols;
    struct wpp_formats formats;
    ARRAY(struct format_file) files;
    size_t entries;          /* of folders, looked at so far */
    struct map listed;       /* paths */
    struct map sought;       /* PDBs that traces name, by identity and whether servers were asked */
    struct map tried;        /* traces, by the address of their path */
    struct map reported;     /* GUIDs */
    struct wpp_clues images; /* the PDBs of the programs that the user named */
    pk_error *refusal;       /* of a PDB with the right name; told only if some format is missing */
    struct arena arena;
};

/* What is being looked for. */
struct wanted {
    struct wpp_search *search;
    const struct pikes_guid *guid;
    uint16_t number;
    const struct wpp_format *found;
};

static bool has_extension(const char *name, const char *extension)
{
    const char *dot = strrchr(name, '.');
    return dot && !strcasecmp(dot, extension);
}

bool wpp_is_format_name(const char *name)
{
    return has_extension(name, ".tmf") || has_extension(name, ".pdb");
}

static pk_error *list_path(struct wpp_search *search, const char *path, int depth);

/* Beside a trace, which may be anywhere, only a folder named for formats is entered. */
static pk_error *list_folder(struct wpp_search *search, const char *folder, int depth)
{
    AUTO_FREE struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, alphasort);
    TRY_ALLOC(count >= 0 || errno != ENOMEM);
    pk_error *error = NULL;
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        bool may_enter = depth > 0 || (depth < 0 && !strcasecmp(name, "tmf"));
        if (!error && *name != '.' && search->entries++ < MOST_ENTRIES &&
            (wpp_is_format_name(name) || (may_enter && entries[i]->d_type != DT_REG))) {
            const char *path = arena_printf(&search->arena, "%s/%s", folder, name);
            error = path ? list_path(search, path, may_enter ? MAX(depth - 1, 0) : 0)
                         : error_no_memory();
        }
        free(entries[i]);
    }
    return error;
}

/* `depth` is of the folders to enter inside it, or -1 beside a trace. */
static pk_error *list_path(struct wpp_search *search, const char *path, int depth)
{
    struct stat status;
    if (map_get(&search->listed, bytes_of_string(path)) || stat(path, &status))
        return NULL;
    TRY_ALLOC(map_put(&search->listed, bytes_of_string(path), search));
    if (S_ISDIR(status.st_mode))
        return list_folder(search, path, depth);
    if (S_ISREG(status.st_mode) && wpp_is_format_name(path))
        TRY_ALLOC(
            ARRAY_PUSH(&search->files, (struct format_file){path, path + folder_length(path)}));
    return NULL;
}

static pk_error *tolerate(const struct wpp_search *search, pk_error *error)
{
    return error_tolerate(error, &search->symbols->warnings, "some WPP formats may be missing");
}

static pk_error *list_image(struct wpp_search *search, const char *path)
{
    struct wpp_pdb pdb = {.is_of_provider = true};
    TRY(tolerate(search, windows_image_pdb(path, &search->arena, &pdb.path, &pdb.identity)));
    TRY_ALLOC(!pdb.path || ARRAY_PUSH(&search->images.pdbs, pdb));
    return NULL;
}

/* The stores and servers of a symbol path are for the PDBs that a trace names. */
static pk_error *list_paths(struct wpp_search *search, const char *text)
{
    char *rest = arena_strdup(&search->arena, text);
    TRY_ALLOC(rest);
    while (rest) {
        const char *path = strsep(&rest, ";");
        struct stat status;
        bool is_image = (has_extension(path, ".sys") || has_extension(path, ".dll") ||
                         has_extension(path, ".exe")) &&
                        !stat(path, &status) && S_ISREG(status.st_mode);
        TRY(is_image ? list_image(search, path) : list_path(search, path, DEEPEST_FOLDER));
    }
    return NULL;
}

static pk_error *list_beside(struct wpp_search *search, const char *trace)
{
    char *folder = arena_strdup(&search->arena, trace);
    TRY_ALLOC(folder);
    /* A trace in an archive has the archive's path before its own. */
    struct stat status;
    do
        folder[MAX(folder_length(folder) - 1, *folder == '/')] = 0;
    while (*folder && strcmp(folder, "/") && (stat(folder, &status) || !S_ISDIR(status.st_mode)));
    return list_path(search, *folder ? folder : ".", -1);
}

static pk_error *list_given(struct wpp_search *search)
{
    const struct symbol_search *symbols = search->symbols;
    for (size_t i = 0; i < symbols->path_count; i++)
        TRY(list_paths(search, symbols->paths[i]));
    for (const struct packed_file *file = symbols->packed; file; file = file->next)
        TRY_ALLOC(ARRAY_PUSH(&search->files, (struct format_file){file->origin, file->name, file}));
    return list_paths(search, secure_getenv("TRACE_FORMAT_SEARCH_PATH") ?: "");
}

pk_error *wpp_search_create(struct symbol_search *symbols, struct wpp_search **out)
{
    TRY_ALLOC(*out = calloc(1, sizeof **out));
    (*out)->symbols = symbols;
    return list_given(*out);
}

static void search_deinit(struct wpp_search *search)
{
    wpp_formats_deinit(&search->formats);
    ARRAY_DEINIT(&search->files);
    ARRAY_DEINIT(&search->images.pdbs);
    error_destroy(search->refusal);
    map_deinit(&search->listed);
    map_deinit(&search->sought);
    map_deinit(&search->tried);
    map_deinit(&search->reported);
    arena_deinit(&search->arena);
}

void wpp_search_destroy(struct wpp_search *search)
{
    if (search)
        search_deinit(search);
    free(search);
}

bool wpp_path_has_formats(const char *path)
{
    CLEANUP(search_deinit) struct wpp_search search = {0};
    error_destroy(list_path(&search, path, DEEPEST_FOLDER));
    return search.files.count;
}

static pk_error *add_pdb(void *formats, struct pdb *pdb)
{
    return wpp_formats_add_pdb(formats, pdb);
}

static pk_error *add_file(struct wpp_formats *formats, const char *file, const char *origin)
{
    if (has_extension(origin, ".pdb"))
        return windows_pdb_use_file(file, origin, add_pdb, formats);
    AUTO_BUFFER struct buffer content = {0};
    TRY(file_read(file, WPP_LARGEST_FILE, &content));
    return wpp_formats_read(formats, origin, buffer_bytes(&content));
}

pk_error *wpp_formats_add_file(struct wpp_formats *formats, const char *path)
{
    return add_file(formats, path, path);
}

static pk_error *add_packed(struct wpp_formats *formats, const struct packed_file *file)
{
    AUTO_CLOSE int fd = -1;
    TRY(file->unpack(file, &fd));
    return add_file(formats, DESCRIPTOR_PATH(fd), file->origin);
}

static bool is_found(struct wanted *wanted)
{
    return (wanted->found =
                wpp_formats_find(&wanted->search->formats, wanted->guid, wanted->number));
}

/* Of those whose name starts with `start` and ends in `extension`. */
static pk_error *read_files(struct wanted *wanted, const char *start, const char *extension)
{
    struct wpp_search *search = wanted->search;
    for (size_t i = 0; !is_found(wanted) && i < search->files.count; i++) {
        struct format_file *file = &search->files.items[i];
        if (file->is_read || strncasecmp(file->name, start, strlen(start)) != 0 ||
            !has_extension(file->name, extension))
            continue;
        file->is_read = true;
        size_t before = search->formats.all.count;
        pk_error *error = file->packed ? add_packed(&search->formats, file->packed)
                                       : wpp_formats_add_file(&search->formats, file->path);
        /* A build's folder has other kinds of PDB too, a compiler's and .NET's. */
        if (error && error->kind != ERROR_KIND_NO_MEMORY && !*start && !strcmp(extension, ".pdb") &&
            search->formats.all.count == before)
            error_destroy(error);
        else
            TRY(tolerate(search, error));
    }
    return NULL;
}

static pk_error *read_named_pdbs(struct wanted *wanted, const struct wpp_clues *clues,
                                 bool of_providers, bool asks_servers)
{
    struct wpp_search *search = wanted->search;
    for (size_t i = 0; !is_found(wanted) && i < clues->pdbs.count; i++) {
        const struct wpp_pdb *pdb = &clues->pdbs.items[i];
        struct {
            struct pdb_identity identity;
            uint32_t asks_servers;
        } key = {pdb->identity, asks_servers};
        /* Windows' own hundreds of PDBs have no folder in their names, and next to no formats. */
        bool is_unlikely = asks_servers && !of_providers && !strpbrk(pdb->path, "\\/");
        if (pdb->is_of_provider != of_providers || is_unlikely ||
            map_get(&search->sought, MAP_KEY(key)))
            continue;
        TRY_ALLOC(map_put(&search->sought, MAP_KEY(key), search));
        struct pdb_request request = {pdb->path, pdb->identity, asks_servers, add_pdb,
                                      &search->formats};
        TRY(tolerate(search, windows_pdb_use(search->symbols, &request, &search->refusal)));
    }
    return NULL;
}

static pk_error *look(struct wanted *wanted, const struct wpp_clues *clues)
{
    char name[GUID_TEXT_SIZE];
    TRY(list_beside(wanted->search, clues->trace));
    TRY(read_files(wanted, guid_format(wanted->guid, name), ".tmf"));
    TRY(read_named_pdbs(wanted, clues, true, false));
    TRY(read_named_pdbs(wanted, &wanted->search->images, true, false));
    TRY(read_files(wanted, "", ".tmf"));
    TRY(read_named_pdbs(wanted, clues, false, false));
    TRY(read_files(wanted, "", ".pdb"));
    TRY(read_named_pdbs(wanted, &wanted->search->images, true, true));
    TRY(read_named_pdbs(wanted, clues, true, true));
    return read_named_pdbs(wanted, clues, false, true);
}

static const char *likely_pdb(const struct wpp_clues *clues)
{
    const char *path = NULL;
    for (size_t i = 0; i < clues->pdbs.count; i++) {
        if (clues->pdbs.items[i].is_of_provider && path)
            return NULL;
        path = clues->pdbs.items[i].is_of_provider ? clues->pdbs.items[i].path : path;
    }
    const char *slash = path ? strrchr(path, '\\') : NULL;
    return slash ? slash + 1 : path;
}

pk_error *wpp_search_report(struct wpp_search *search, const struct wpp_clues *clues,
                            const struct pikes_guid *guid, uint16_t number)
{
    if (map_get(&search->reported, MAP_KEY(*guid)) || search->reported.count > MOST_WARNINGS)
        return NULL;
    TRY_ALLOC(map_put(&search->reported, MAP_KEY(*guid), search));
    char name[GUID_TEXT_SIZE];
    guid_format(guid, name);
    TRY(tolerate(search, TAKE_POINTER(search->refusal)));
    if (search->reported.count > MOST_WARNINGS)
        warning_send(&search->symbols->warnings,
                     "more WPP messages have no format; \"pikes info\" lists them");
    else
        warning_send(&search->symbols->warnings,
                     "%s: WPP message %u of %s has no format; put %s.tmf or %s beside the trace, "
                     "or give its folder with --symbols",
                     clues->trace, number, name, name, likely_pdb(clues) ?: "the program's PDB");
    return NULL;
}

pk_error *wpp_search_find(struct wpp_search *search, const struct wpp_clues *clues,
                          const struct pikes_guid *guid, uint16_t number,
                          const struct wpp_format **out)
{
    struct wanted wanted = {search, guid, number};
    /* A search that fails has read all that this trace leads to. */
    if (!is_found(&wanted) && !map_get(&search->tried, MAP_KEY(clues->trace))) {
        TRY(look(&wanted, clues));
        TRY_ALLOC(is_found(&wanted) || map_put(&search->tried, MAP_KEY(clues->trace), search));
    }
    const char *unknown = (*out = wanted.found) ? wpp_unknown_type(*out) : NULL;
    if (unknown)
        warning_send(&search->symbols->warnings,
                     "WPP message %s has the unknown type %s; from there on it is shown in hex",
                     (*out)->name, unknown);
    return NULL;
}
