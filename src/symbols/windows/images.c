/* A file stays mapped, and holds no descriptor: a trace may have a thousand modules. */
#include "symbols/windows/images.h"

#include "base/cleanup.h"
#include "symbols/windows/pdb.h"
#include "symbols/windows/pe.h"
#include "symbols/windows/symbol_path.h"
#include "symbols/windows/undecorate.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum {
    KEY_SIZE = 48
};

struct image {
    struct module_symbols symbols;
    struct windows_search *windows;
    const struct code_module *module;
    struct bytes pdb_file; /* each is empty unless it was found */
    struct bytes pe_file;
    struct pdb pdb;
    struct pe pe;
    bool has_warned;
};

/* What all images share. */
struct windows_search {
    struct symbol_path path;
    const struct symbol_search *owner;
    struct buffer text;
    struct code_place places[CODE_MAX_PLACES];
    struct arena arena;
};

struct search {
    struct symbol_query query;
    struct image *image;
    pk_error *(*read)(struct search *search, const char *file, const char *origin);
    pk_error *refusal; /* why the first file was not used */
};

static pk_error *map_file(const char *file, const char *origin, struct bytes *out)
{
    struct stat status;
    AUTO_CLOSE int fd = open(file, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0 || fstat(fd, &status))
        return error_errno(errno, "%s", origin);
    if (!status.st_size)
        return error_new("%s: it is empty", origin);
    void *data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (data == MAP_FAILED)
        return error_errno(errno, "%s", origin);
    *out = bytes_of(data, (size_t)status.st_size);
    return NULL;
}

static void unmap_file(struct bytes *file)
{
    if (file->size)
        munmap((void *)file->data, file->size);
    *file = (struct bytes){0};
}

static void drop_pdb(struct image *image)
{
    if (image->pdb_file.size)
        pdb_deinit(&image->pdb);
    unmap_file(&image->pdb_file);
}

static void drop_pe(struct image *image)
{
    if (image->pe_file.size)
        pe_deinit(&image->pe);
    unmap_file(&image->pe_file);
}

/* As a symbol store spells it. */
static char *format_pdb_key(const struct pdb_identity *identity, char key[KEY_SIZE])
{
    const struct pikes_guid *guid = &identity->guid;
    snprintf(key, KEY_SIZE, "%08X%04X%04X%016" PRIX64 "%X", guid->data1, guid->data2, guid->data3,
             __builtin_bswap64(load_u64(guid->data4)), identity->age);
    return key;
}

static char *format_pe_key(uint64_t timestamp, uint64_t size, char key[KEY_SIZE])
{
    snprintf(key, KEY_SIZE, "%08" PRIX64 "%" PRIx64, timestamp, size);
    return key;
}

static pk_error *check_key(const char *origin, const char *what, const char *key,
                           const char *wanted)
{
    if (strcmp(key, wanted) == 0)
        return NULL;
    return error_new("%s: it is of another build: its %s are %s, and the trace needs %s", origin,
                     what, key, wanted);
}

static pk_error *read_pdb(struct search *search, const char *file, const char *origin)
{
    struct image *image = search->image;
    char key[KEY_SIZE];
    TRY(map_file(file, origin, &image->pdb_file));
    pk_error *error = pdb_init(&image->pdb, image->pdb_file, origin, (uint32_t)image->module->size);
    if (!error)
        error = check_key(origin, "GUID and age", format_pdb_key(&image->pdb.index.identity, key),
                          search->query.key);
    if (error)
        drop_pdb(image);
    return error;
}

static bool get_pdb_identity(const struct code_module *module, struct pdb_identity *out)
{
    bool is_known = module->debug_name && module->build_id.size == sizeof *out;
    if (is_known)
        memcpy(out, module->build_id.data, sizeof *out);
    return is_known;
}

static pk_error *check_pe(const struct search *search, const struct pe *pe)
{
    char key[KEY_SIZE], wanted[KEY_SIZE];
    struct pdb_identity identity;
    if (!search->image->module->stamp && pe->timestamp)
        return error_new("%s: the trace has no timestamp to match it by; merge the trace on the "
                         "computer that recorded it",
                         pe->path);
    TRY(check_key(pe->path, "timestamp and size", format_pe_key(pe->timestamp, pe->image_size, key),
                  search->query.key));
    if (!pe->pdb_path || !get_pdb_identity(search->image->module, &identity))
        return NULL;
    return check_key(pe->path, "PDB's GUID and age", format_pdb_key(&pe->pdb, key),
                     format_pdb_key(&identity, wanted));
}

static pk_error *read_pe(struct search *search, const char *file, const char *origin)
{
    struct image *image = search->image;
    TRY(map_file(file, origin, &image->pe_file));
    pk_error *error = pe_init(&image->pe, image->pe_file, origin);
    if (!error)
        error = check_pe(search, &image->pe);
    if (error)
        drop_pe(image);
    return error;
}

static pk_error *consider(struct symbol_query *query, const char *file, const char *origin)
{
    struct search *search = CONTAINER_OF(query, struct search, query);
    TRY_ALLOC(origin = arena_strdup(&search->image->windows->arena, origin));
    pk_error *error = search->read(search, file, origin);
    if (error && error->kind == ERROR_KIND_NO_MEMORY)
        return error;
    query->is_found = !error;
    search->refusal = error_first(search->refusal, error);
    return NULL;
}

/* A wrong file is worth a warning only if the right one is nowhere. */
static pk_error *run_search(struct search search, const char *name, const char *key)
{
    search.query = (struct symbol_query){name, key, consider, search.image->windows->owner->packed};
    pk_error *error = symbol_path_search(&search.image->windows->path, &search.query);
    if (search.refusal && !search.query.is_found)
        warning_send(&search.image->windows->path.warnings, "%s; it is not used for %s",
                     search.refusal->message, search.image->module->name);
    error_destroy(search.refusal);
    return error;
}

static pk_error *find_files(struct image *image)
{
    const struct code_module *module = image->module;
    const struct search for_pdb = {{0}, image, read_pdb};
    const struct search for_pe = {{0}, image, read_pe};
    char key[KEY_SIZE];
    struct pdb_identity identity;
    bool names_pdb = get_pdb_identity(module, &identity);
    if (names_pdb)
        TRY(run_search(for_pdb, module->debug_name, format_pdb_key(&identity, key)));
    if (image->pdb_file.size)
        return NULL;
    TRY(run_search(for_pe, module->name, format_pe_key(module->stamp, module->size, key)));
    if (names_pdb || !image->pe_file.size || !image->pe.pdb_path)
        return NULL;
    return run_search(for_pdb, image->pe.pdb_path, format_pdb_key(&image->pe.pdb, key));
}

static pk_error *name_from_pdb(struct image *image, uint32_t address, struct code_names *out)
{
    pk_error *error = pdb_name(&image->pdb, address, image->windows->places, out);
    if (!error || error->kind == ERROR_KIND_NO_MEMORY)
        return error;
    if (!image->has_warned)
        warning_send(&image->windows->path.warnings, "%s; some names are missing", error->message);
    image->has_warned = true;
    error_destroy(error);
    return NULL;
}

/* A function that is not exported is named by where it starts, so that it is still one row. */
static pk_error *name_from_pe(struct image *image, uint32_t address, struct code_names *out)
{
    struct buffer *name = &image->windows->text;
    struct pe_place place = pe_find(&image->pe, address);
    buffer_clear(name);
    /* A 32-bit export has already lost its underscore, unless it has kept its argument size. */
    bool is_marked =
        image->pe.machine == COFF_MACHINE_X86 && place.function && strchr(place.function, '@');
    if (place.function)
        TRY(undecorate(place.function, is_marked, name));
    else
        buffer_printf(name, "%s+0x%x", image->module->name, place.entry);
    image->windows->places[0] = (struct code_place){buffer_string(name)};
    *out = (struct code_names){place.section, image->windows->places, place.entry != 0};
    return buffer_check(name);
}

static pk_error *name_address(struct module_symbols *symbols, uint64_t address,
                              struct code_names *out)
{
    struct image *image = CONTAINER_OF(symbols, struct image, symbols);
    if (address <= UINT32_MAX && image->pdb_file.size)
        return name_from_pdb(image, (uint32_t)address, out);
    if (address <= UINT32_MAX && image->pe_file.size)
        return name_from_pe(image, (uint32_t)address, out);
    return NULL;
}

static void destroy(struct module_symbols *symbols)
{
    struct image *image = CONTAINER_OF(symbols, struct image, symbols);
    drop_pdb(image);
    drop_pe(image);
    free(image);
}

static pk_error *start_search(struct symbol_search *search)
{
    static const char *const variables[] = {"_NT_SYMBOL_PATH", "_NT_ALT_SYMBOL_PATH"};
    TRY_ALLOC(search->windows = calloc(1, sizeof *search->windows));
    struct symbol_path *path = &search->windows->path;
    path->warnings = search->warnings;
    search->windows->owner = search;
    for (size_t i = 0; i < search->path_count; i++)
        TRY(symbol_path_add(path, search->paths[i]));
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *text = getenv(variables[i]);
        TRY(symbol_path_add(path, text ? text : ""));
    }
    return NULL;
}

pk_error *windows_symbols_open(const struct code_module *module, struct symbol_search *search,
                               struct module_symbols **out)
{
    if (!search->windows)
        TRY(start_search(search));
    if (!search->windows->path.sources.count && !search->packed)
        return NULL;
    struct image *image = malloc(sizeof *image);
    TRY_ALLOC(image);
    *image = (struct image){{name_address, destroy}, search->windows, module};
    *out = &image->symbols;
    return find_files(image);
}

pk_error *windows_pdb_use(struct symbol_search *search, const struct pdb_request *request,
                          pk_error **refusal)
{
    if (!search->windows)
        TRY(start_search(search));
    CLEANUP(drop_pdb)
    struct image image = {.windows = search->windows, .module = &(struct code_module){0}};
    char key[KEY_SIZE];
    struct search for_pdb = {{request->path, format_pdb_key(&request->identity, key), consider,
                              search->packed, .skips_servers = !request->asks_servers},
                             &image,
                             read_pdb};
    pk_error *error = symbol_path_search(&search->windows->path, &for_pdb.query);
    if (!for_pdb.query.is_found) {
        *refusal = error_first(*refusal, for_pdb.refusal);
        return error;
    }
    error_destroy(for_pdb.refusal);
    return error ?: request->use(request->context, &image.pdb);
}

pk_error *windows_image_pdb(const char *file, struct arena *arena, const char **path,
                            struct pdb_identity *identity)
{
    CLEANUP(drop_pe) struct image image = {0};
    *path = NULL;
    TRY(map_file(file, file, &image.pe_file));
    TRY(pe_init(&image.pe, image.pe_file, file));
    *identity = image.pe.pdb;
    TRY_ALLOC(!image.pe.pdb_path || (*path = arena_strdup(arena, image.pe.pdb_path)));
    return NULL;
}

pk_error *windows_pdb_use_file(const char *file, const char *origin, pdb_user *use, void *context)
{
    CLEANUP(drop_pdb) struct image image = {0};
    TRY(map_file(file, origin, &image.pdb_file));
    TRY(pdb_init(&image.pdb, image.pdb_file, origin, 0));
    return use(context, &image.pdb);
}

void windows_search_destroy(struct windows_search *windows)
{
    if (!windows)
        return;
    buffer_deinit(&windows->text);
    symbol_path_deinit(&windows->path);
    arena_deinit(&windows->arena);
    free(windows);
}
