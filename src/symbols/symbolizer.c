/* Keeps one set of symbols for each build of a module, and passes addresses on to it. */
#include "symbols/symbolizer.h"

#include "base/array.h"
#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/map.h"
#include "symbols/elf/module.h"
#include "symbols/kallsyms.h"
#include "symbols/module_symbols.h"
#include "symbols/packed_file.h"
#include "symbols/windows/images.h"

static module_symbols_opener *const openers[MODULE_KINDS] = {
    [MODULE_ELF] = elf_symbols_open,  [MODULE_PE] = windows_symbols_open,
    [MODULE_VDSO] = elf_symbols_open, [MODULE_KERNEL] = kernel_symbols_open,
    [MODULE_JIT] = jit_symbols_open,
};

struct build {
    struct code_module module;
    struct module_symbols *symbols; /* NULL if there are none */
    int fd;                         /* adopted and not yet read, or -1 */
    bool is_opened;
    bool has_sought_debug_file;
    bool has_debug_file;
};

struct symbolizer {
    struct symbol_search search;
    struct arena arena;
    struct buffer key;
    struct map builds_by_key;
    ARRAY(struct build *) builds;
};

static pk_error *init(struct symbolizer *symbolizer, const struct symbolizer_options *options)
{
    const char **paths = ARENA_NEW(&symbolizer->arena, const char *, options->path_count + 1);
    TRY_ALLOC(paths);
    size_t count = 0;
    for (; count < options->path_count; count++)
        TRY_ALLOC(paths[count] = arena_strdup(&symbolizer->arena, options->paths[count]));
    const char *windows_path = secure_getenv("_NT_SYMBOL_PATH");
    if (windows_path && *windows_path)
        TRY_ALLOC(paths[count++] = arena_strdup(&symbolizer->arena, windows_path));
    symbolizer->search = (struct symbol_search){.paths = paths,
                                                .path_count = count,
                                                .warnings = options->warnings,
                                                .is_recording = options->is_recording};
    return NULL;
}

pk_error *symbolizer_create(const struct symbolizer_options *options, struct symbolizer **out)
{
    AUTO_SYMBOLIZER struct symbolizer *symbolizer = calloc(1, sizeof *symbolizer);
    TRY_ALLOC(symbolizer);
    TRY(init(symbolizer, options));
    *out = TAKE_POINTER(symbolizer);
    return NULL;
}

struct symbol_search *symbolizer_search(struct symbolizer *symbolizer)
{
    return &symbolizer->search;
}

static void close_symbols(struct build *build)
{
    if (build->symbols)
        build->symbols->destroy(TAKE_POINTER(build->symbols));
}

void symbolizer_destroy(struct symbolizer **address)
{
    struct symbolizer *symbolizer = TAKE_POINTER(*address);
    if (!symbolizer)
        return;
    for (size_t i = 0; i < symbolizer->builds.count; i++) {
        close_symbols(symbolizer->builds.items[i]);
        close_descriptor(&symbolizer->builds.items[i]->fd);
    }
    kallsyms_destroy(symbolizer->search.kallsyms);
    windows_search_destroy(symbolizer->search.windows);
    for (struct packed_file *file = symbolizer->search.packed, *next; file; file = next) {
        next = file->next;
        file->destroy(file);
    }
    ARRAY_DEINIT(&symbolizer->builds);
    map_deinit(&symbolizer->builds_by_key);
    buffer_deinit(&symbolizer->key);
    arena_deinit(&symbolizer->arena);
    free(symbolizer);
}

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static pk_error *make_key(struct buffer *key, const struct code_module *module)
{
    /* The kernel's symbols are those of one place in memory. */
    uint64_t place = module->kind == MODULE_KERNEL ? module->base : 0;
    uint32_t pid = module->kind == MODULE_JIT ? module->pid : 0;
    uint64_t stamp = module->kind == MODULE_JIT ? 0 : module->stamp;
    const uint64_t numbers[] = {module->kind, stamp, pid, module->size, place};
    buffer_clear(key);
    buffer_append(key, numbers, sizeof numbers);
    buffer_append_sized(key, module->build_id);
    buffer_append_sized(key, bytes_of_string(or_empty(module->name)));
    buffer_append_sized(key, bytes_of_string(or_empty(module->debug_name)));
    buffer_append_string(key, or_empty(module->path));
    return buffer_check(key);
}

static pk_error *copy_module(struct arena *arena, const struct code_module *module,
                             struct code_module *copy)
{
    *copy = *module;
    TRY_ALLOC(copy->path = arena_strdup(arena, or_empty(module->path)));
    TRY_ALLOC(copy->name = arena_strdup(arena, module->name ? module->name : basename(copy->path)));
    if (module->debug_name)
        TRY_ALLOC(copy->debug_name = arena_strdup(arena, module->debug_name));
    if (module->build_id.size)
        TRY_ALLOC(copy->build_id.data =
                      arena_copy(arena, module->build_id.data, module->build_id.size));
    return NULL;
}

static pk_error *find_build(struct symbolizer *symbolizer, const struct code_module *module,
                            struct build **out)
{
    TRY(make_key(&symbolizer->key, module));
    *out = map_get(&symbolizer->builds_by_key, buffer_bytes(&symbolizer->key));
    if (*out)
        return NULL;
    struct build *build = *out = ARENA_NEW(&symbolizer->arena, struct build, 1);
    TRY_ALLOC(build);
    build->fd = -1;
    TRY(copy_module(&symbolizer->arena, module, &build->module));
    TRY_ALLOC(ARRAY_PUSH(&symbolizer->builds, build));
    TRY_ALLOC(map_put(&symbolizer->builds_by_key, buffer_bytes(&symbolizer->key), build));
    return NULL;
}

pk_error *symbolizer_adopt_file(struct symbolizer *symbolizer, const struct code_module *module,
                                int fd)
{
    AUTO_CLOSE int owned = fd;
    struct build *build;
    TRY(find_build(symbolizer, module, &build));
    if (!build->is_opened && build->fd < 0)
        build->fd = take_descriptor(&owned);
    return NULL;
}

pk_error *symbolizer_has_debug_file(struct symbolizer *symbolizer, const struct code_module *module,
                                    bool *out)
{
    struct build *build;
    TRY(find_build(symbolizer, module, &build));
    if (!build->has_sought_debug_file &&
        (module->kind == MODULE_ELF || module->kind == MODULE_VDSO))
        build->has_debug_file = elf_module_has_debug_file(&build->module, &symbolizer->search);
    build->has_sought_debug_file = true;
    *out = build->has_debug_file;
    return NULL;
}

static pk_error *open_symbols(struct build *build, struct symbol_search *search)
{
    const struct code_module *module = &build->module;
    build->is_opened = true;
    if (build->fd >= 0)
        return elf_symbols_adopt(module, search, take_descriptor(&build->fd), &build->symbols);
    if (module->kind >= MODULE_KINDS || !openers[module->kind])
        return NULL;
    return openers[module->kind](module, search, &build->symbols);
}

pk_error *symbolizer_name(struct symbolizer *symbolizer, const struct code_module *module,
                          uint64_t address, struct code_names *out)
{
    *out = (struct code_names){0};
    if (!module)
        return NULL;
    struct build *build;
    TRY(find_build(symbolizer, module, &build));
    pk_error *error = build->is_opened ? NULL : open_symbols(build, &symbolizer->search);
    if (error)
        close_symbols(build);
    if (!build->symbols)
        return error;
    build->symbols->asked = module;
    return build->symbols->name(build->symbols, address - module->bias, out);
}

bool function_is_unnamed(const struct code_module *module, const char *function)
{
    if (!function)
        return true;
    size_t size = module && module->name ? strlen(module->name) : 0;
    return size && !strncmp(function, module->name, size) && !strncmp(function + size, "+0x", 3);
}
