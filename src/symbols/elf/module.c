/* Joins what DWARF, the symbol tables, Go's table, the PLT and .eh_frame say of an address. */
#include "symbols/elf/module.h"

#include "base/cleanup.h"
#include "symbols/demangle.h"
#include "symbols/dwarf/debug_info.h"
#include "symbols/elf/bounds.h"
#include "symbols/elf/compressed.h"
#include "symbols/elf/go.h"
#include "symbols/elf/plt.h"
#include "symbols/elf/search.h"
#include "symbols/elf/unique_names.h"

#include <inttypes.h>

struct elf_symbols {
    struct module_symbols base;
    const struct code_module *module;
    struct elf_file *binary, *debug, *shared, *embedded; /* any may be NULL */
    range_index sections;                                /* each value is a name */
    struct symbol_table table;
    struct unique_names unique_names;
    struct plt plt;
    struct function_bounds bounds;
    struct debug_info *info; /* or NULL */
    struct pk_go_table go;
    bool has_go;

    struct buffer function;
    struct code_place places[CODE_MAX_PLACES];
    struct function_identity identities[CODE_MAX_PLACES];
};

static void name_stub(struct elf_symbols *symbols, const struct indexed_range *section,
                      uint64_t address)
{
    const struct plt_target *target = plt_find(&symbols->plt, address);
    const char *symbol = target ? target->symbol : NULL;
    if (target && !symbol)
        symbol = symbol_table_find(&symbols->table, target->resolver, NULL);
    if (symbol) {
        demangle_append(&symbols->function, symbol);
        buffer_append_string(&symbols->function, "@plt");
    } else {
        buffer_append_string(&symbols->function, (const char *)section->value);
    }
}

/* For code that no symbol with a size covers. */
static pk_error *name_by_bounds(struct elf_symbols *symbols, const struct indexed_range *section,
                                uint64_t address)
{
    const struct indexed_range *function;
    TRY(function_bounds_find(&symbols->bounds, address, &function));
    const struct indexed_range *around =
        function || !symbols->table.is_complete ? function : section;
    const char *label =
        around ? symbol_table_find_label(&symbols->table, around->start, address) : NULL;
    if (label)
        demangle_append(&symbols->function, label);
    else if (function)
        buffer_printf(&symbols->function, "%s+0x%" PRIx64, symbols->module->name, function->start);
    return NULL;
}

/* The line is that of the innermost inlined call, as in "go tool addr2line". */
static void name_from_go_table(struct elf_symbols *symbols, uint64_t address,
                               struct code_place *out)
{
    struct pk_go_function function;
    if (!pk_go_find(&symbols->go, address, &function))
        return;
    int32_t line = pk_go_value(&symbols->go, &function, function.lines, address);
    *out = (struct code_place){.function = pk_go_name(&symbols->go, &function),
                               .file = pk_go_file(&symbols->go, &function, address),
                               .line = (uint32_t)MAX(line, 0)};
}

/* The mapping of such a file shows another build, or nothing. */
static bool is_overwritten(const struct elf_symbols *symbols)
{
    return elf_file_has_changed(symbols->binary) || elf_file_has_changed(symbols->debug) ||
           elf_file_has_changed(symbols->shared);
}

static pk_error *look_up(struct elf_symbols *symbols, uint64_t address, struct code_names *out)
{
    const struct indexed_range *section = range_index_find(&symbols->sections, address);
    out->section = section ? (const char *)section->value : NULL;
    bool is_stub = section && plt_is_section(out->section);
    struct debug_places found = {.places = symbols->places, .identities = symbols->identities};
    symbols->identities[0] = (struct function_identity){0};
    if (symbols->info && !is_stub)
        TRY(debug_info_find(symbols->info, address, &found));
    if (!found.count)
        symbols->places[found.count++] = (struct code_place){0};
    if (symbols->has_go && !symbols->places[0].function)
        name_from_go_table(symbols, address, &symbols->places[0]);

    /* The symbol table knows what callers call it: "malloc", not "__GI___libc_malloc". */
    struct code_place *outer = &symbols->places[found.count - 1];
    struct function_identity *identity = &symbols->identities[found.count - 1];
    const char *symbol = symbol_table_find(&symbols->table, address, identity->symbol);
    identity->symbol = symbol;
    identity->address = address;
    buffer_clear(&symbols->function);
    out->into = symbol ? (uint32_t)symbol_table_offset(&symbols->table, address) + 1 : 0;
    if (symbol)
        demangle_append(&symbols->function, symbol);
    else if (is_stub)
        name_stub(symbols, section, address);
    else if (!outer->function)
        TRY(name_by_bounds(symbols, section, address));
    if (symbols->function.size)
        outer->function = buffer_string(&symbols->function);
    for (size_t i = 0; i < found.count; i++)
        if (symbols->identities[i].symbol)
            TRY(unique_names_find(&symbols->unique_names, &symbols->table, &symbols->identities[i],
                                  &symbols->places[i].function));
    out->places = symbols->places;
    out->count = outer->function || outer->file ? found.count : 0;
    return buffer_check(&symbols->function);
}

static pk_error *name(struct module_symbols *base, uint64_t address, struct code_names *out)
{
    struct elf_symbols *symbols = CONTAINER_OF(base, struct elf_symbols, base);
    if (is_overwritten(symbols))
        return NULL;
    TRY(look_up(symbols, address, out));
    if (is_overwritten(symbols))
        *out = (struct code_names){0};
    return NULL;
}

static void destroy(struct module_symbols *base)
{
    struct elf_symbols *symbols = CONTAINER_OF(base, struct elf_symbols, base);
    debug_info_destroy(symbols->info);
    function_bounds_deinit(&symbols->bounds);
    plt_deinit(&symbols->plt);
    unique_names_deinit(&symbols->unique_names);
    symbol_table_deinit(&symbols->table);
    ARRAY_DEINIT(&symbols->sections);
    buffer_deinit(&symbols->function);
    elf_file_destroy(&symbols->embedded);
    elf_file_destroy(&symbols->shared);
    elf_file_destroy(&symbols->debug);
    elf_file_destroy(&symbols->binary);
    free(symbols);
}

static pk_error *index_sections(range_index *index, const struct elf_file *file)
{
    for (struct elf_section section = {0}; elf_file_next_section(file, &section);) {
        const GElf_Shdr *header = &section.header;
        if ((header->sh_flags & (SHF_ALLOC | SHF_TLS)) == SHF_ALLOC && header->sh_size)
            TRY_ALLOC(range_index_add(index, header->sh_addr, header->sh_addr + header->sh_size,
                                      (uintptr_t)section.name));
    }
    TRY_ALLOC(range_index_seal(index));
    return NULL;
}

static pk_error *read_symbol_tables(struct elf_symbols *symbols)
{
    TRY(symbol_table_add(&symbols->table, symbols->binary));
    if (!symbols->table.is_complete)
        TRY(symbol_table_add(&symbols->table, symbols->debug));
    if (!symbols->table.is_complete && symbols->binary)
        symbols->embedded = elf_file_open_embedded(symbols->binary);
    TRY(symbol_table_add(&symbols->table, symbols->embedded));
    return symbol_table_seal(&symbols->table);
}

static pk_error *read_files(struct elf_symbols *symbols, struct symbol_search *search)
{
    struct elf_file *fullest = symbols->debug ? symbols->debug : symbols->binary;
    TRY(index_sections(&symbols->sections, fullest));
    TRY(read_symbol_tables(symbols));
    if (symbols->binary) {
        TRY(plt_init(&symbols->plt, symbols->binary));
        function_bounds_init(&symbols->bounds, symbols->binary);
        symbols->has_go =
            !elf_file_has_dwarf(fullest) && elf_file_find_go_table(symbols->binary, &symbols->go);
    }
    if (!elf_file_has_dwarf(fullest))
        return NULL;
    symbols->shared = search_shared_debug_file(search, fullest);
    return debug_info_create(fullest, symbols->shared, false, &symbols->info);
}

static struct elf_file *find_debug_file(const struct code_module *module,
                                        struct symbol_search *search, const struct elf_file *binary)
{
    return binary && elf_file_has_dwarf(binary) ? NULL : search_debug_file(search, module, binary);
}

/* It takes over the binary, which may be NULL. */
static pk_error *create(const struct code_module *module, struct symbol_search *search,
                        struct elf_file *file, struct module_symbols **out)
{
    AUTO_ELF_FILE struct elf_file *binary = file;
    AUTO_ELF_FILE struct elf_file *debug = find_debug_file(module, search, binary);
    if (!binary && !debug)
        return NULL;
    struct elf_symbols *symbols = malloc(sizeof *symbols);
    TRY_ALLOC(symbols);
    *symbols =
        (struct elf_symbols){{name, destroy}, module, TAKE_POINTER(binary), TAKE_POINTER(debug)};
    *out = &symbols->base;
    TRY(read_files(symbols, search));
    if (is_overwritten(symbols))
        return NULL;
    elf_file_finish_reading(symbols->binary);
    elf_file_finish_reading(symbols->debug);
    elf_file_finish_reading(symbols->shared);
    return NULL;
}

pk_error *elf_symbols_open(const struct code_module *module, struct symbol_search *search,
                           struct module_symbols **out)
{
    return create(module, search, search_binary(search, module), out);
}

pk_error *elf_symbols_adopt(const struct code_module *module, struct symbol_search *search, int fd,
                            struct module_symbols **out)
{
    struct elf_file *binary = elf_file_adopt(fd, module->path);
    if (binary && elf_file_is_module(binary, module))
        return create(module, search, binary, out);
    elf_file_destroy(&binary);
    return elf_symbols_open(module, search, out);
}

bool elf_module_has_debug_file(const struct code_module *module, struct symbol_search *search)
{
    AUTO_ELF_FILE struct elf_file *binary = search_binary(search, module);
    AUTO_ELF_FILE struct elf_file *debug = find_debug_file(module, search, binary);
    return debug;
}
