/* Reads modules' dynamic symbols in memory, and the executable's full table from its file. */
#include "agent/patch/symbols.h"

#include "base/macros.h"
#include "runtime/loader.h"
#include "runtime/region.h"

#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum {
    LONGEST_INDEXED_NAME = 48,
    OLD_VERSION = 0x8000,
};

/* A sanitizer's strcmp cannot be called while the sanitizer starts, which is when it allocates. */
static bool is_same(const char *a, const char *b)
{
    for (; *a && *a == *b; a++)
        b++;
    return *a == *b;
}

/* The hash of DT_GNU_HASH. 0 for a name that is longer than `longest`. */
static uint32_t hash_of(const char *name, size_t longest)
{
    uint32_t hash = 5381;
    for (; *name && longest; name++, longest--)
        hash = hash * 33 + (uint8_t)*name;
    return *name ? 0 : hash;
}

static bool is_function(const ElfW(Sym) * symbol)
{
    return symbol->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC;
}

static struct pk_function function_of(const struct link_map *module, const ElfW(Sym) * symbol)
{
    return (struct pk_function){(uint8_t *)(module->l_addr + symbol->st_value), symbol->st_size};
}

const struct link_map *pk_first_module(void)
{
    return _r_debug.r_map;
}

const struct link_map *pk_own_module(void)
{
    const struct link_map *module = pk_first_module();
    while (module->l_ld != _DYNAMIC)
        module = module->l_next;
    return module;
}

const struct link_map *pk_libc(void)
{
    const struct link_map *module = pk_first_module();
    while (module && !pk_function_find(module, "gnu_get_libc_version").start)
        module = module->l_next;
    return module;
}

const struct link_map *pk_libpthread(void)
{
    const struct link_map *module = pk_first_module();
    while (module && !pk_function_find(module, "__pthread_initialize_minimal").start)
        module = module->l_next;
    return module;
}

const struct link_map *pk_module_holding(const void *address)
{
    struct pk_image image;
    if (!pk_loader_find((uintptr_t)address, &image))
        return NULL;
    uint64_t bias = pk_image_extent(image).bias;
    const struct link_map *module = pk_first_module();
    while (module && module->l_addr != bias)
        module = module->l_next;
    return module;
}

bool pk_module_follows(const struct link_map *module, const struct link_map *earlier)
{
    do
        module = module->l_prev;
    while (module && module != earlier);
    return module;
}

/* The loader has added the bias to these addresses, unless the section is read-only. */
static const void *dynamic_table(const struct link_map *module, ElfW(Sxword) tag)
{
    for (const ElfW(Dyn) *entry = module->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        uintptr_t address = entry->d_un.d_ptr;
        if (entry->d_tag == tag)
            return (const void *)(address < module->l_addr ? address + module->l_addr : address);
    }
    return NULL;
}

/* The symbols that may have the name. Without DT_GNU_HASH that is all of them. */
static void find_candidates(const struct link_map *module, const char *name, uint32_t *first,
                            uint32_t *end)
{
    const uint32_t *table = dynamic_table(module, DT_GNU_HASH);
    *first = *end = 0;
    if (!table) {
        table = dynamic_table(module, DT_HASH);
        *end = table ? table[1] : 0;
        return;
    }
    uint32_t bucket_count = table[0], first_hashed = table[1], filter_words = table[2];
    const uint32_t *buckets = table + 4 + filter_words * sizeof(uintptr_t) / sizeof *table;
    const uint32_t *chains = buckets + bucket_count;
    if (!bucket_count || !(*first = *end = buckets[hash_of(name, SIZE_MAX) % bucket_count]))
        return;
    while (!(chains[(*end)++ - first_hashed] & 1))
        continue;
}

struct pk_function pk_function_find(const struct link_map *module, const char *name)
{
    struct pk_function found = {0};
    uint32_t first = 0, end = 0;
    if (module)
        find_candidates(module, name, &first, &end);
    if (first == end)
        return found;
    const ElfW(Sym) *symbols = dynamic_table(module, DT_SYMTAB);
    const char *names = dynamic_table(module, DT_STRTAB);
    const ElfW(Half) *versions = dynamic_table(module, DT_VERSYM);
    for (uint32_t i = first; i < end; i++) {
        if (is_function(&symbols[i]) && is_same(names + symbols[i].st_name, name) &&
            !(found.start && versions && versions[i] & OLD_VERSION))
            found = function_of(module, &symbols[i]);
    }
    return found;
}

void *pk_symbol_resolve(const struct link_map *module, const char *name)
{
    uint32_t first, end;
    find_candidates(module, name, &first, &end);
    const ElfW(Sym) *symbols = dynamic_table(module, DT_SYMTAB);
    const char *names = dynamic_table(module, DT_STRTAB);
    const ElfW(Half) *versions = dynamic_table(module, DT_VERSYM);
    for (uint32_t i = first; i < end; i++) {
        if (symbols[i].st_shndx == SHN_UNDEF || ELF64_ST_BIND(symbols[i].st_info) == STB_LOCAL ||
            (versions && versions[i] & OLD_VERSION) || !is_same(names + symbols[i].st_name, name))
            continue;
        void *address = function_of(module, &symbols[i]).start;
        if (ELF64_ST_TYPE(symbols[i].st_info) != STT_GNU_IFUNC)
            return address;
        return ((void *(*)(unsigned long))address)(getauxval(AT_HWCAP));
    }
    return NULL;
}

static bool has_symbol(const struct link_map *module, const char *name, uint32_t first,
                       uint32_t end, bool is_defined)
{
    const ElfW(Sym) *symbols = dynamic_table(module, DT_SYMTAB);
    const char *names = dynamic_table(module, DT_STRTAB);
    for (uint32_t i = first; i < end; i++) {
        if ((symbols[i].st_shndx != SHN_UNDEF) == is_defined &&
            is_same(names + symbols[i].st_name, name))
            return true;
    }
    return false;
}

bool pk_module_exports(const struct link_map *module, const char *name)
{
    uint32_t first, end;
    find_candidates(module, name, &first, &end);
    return has_symbol(module, name, first, end, true);
}

/* DT_GNU_HASH leaves out undefined symbols, which come first. */
/* One that gcc links into the executable exports only the functions of libc that it replaces. */
bool pk_module_is_sanitizer(const struct link_map *module)
{
    return pk_function_find(module, "__sanitizer_get_allocated_size").start ||
           (module == pk_first_module() && pk_function_find(module, "malloc").start &&
            pk_function_find(module, "mlockall").start &&
            pk_function_find(module, "pthread_create").start);
}

bool pk_module_imports(const struct link_map *module, const char *name)
{
    const uint32_t *table = dynamic_table(module, DT_GNU_HASH) ?: dynamic_table(module, DT_HASH);
    return table && has_symbol(module, name, 1, table[1], false);
}

static bool is_within(const struct pk_symbol_table *table, uint64_t offset, uint64_t size)
{
    return offset <= table->file_size && size <= table->file_size - offset;
}

/* Under "ld.so PROGRAM" the process's own file is the loader, so the headers are compared. */
static bool map_program(struct pk_symbol_table *table, const char *path)
{
    struct stat status;
    int fd = path ? (int)syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return false;
    table->file_size = syscall(SYS_fstat, fd, &status) == 0 ? (size_t)status.st_size : 0;
    void *file = (void *)syscall(SYS_mmap, NULL, table->file_size, PROT_READ, MAP_PRIVATE, fd, 0L);
    syscall(SYS_close, fd);
    if (file == MAP_FAILED)
        return false;
    table->file = file;
    const ElfW(Ehdr) *header = file;
    size_t size = getauxval(AT_PHNUM) * sizeof(ElfW(Phdr));
    if (is_within(table, 0, sizeof *header) && is_within(table, header->e_phoff, size) &&
        memcmp((char *)file + header->e_phoff, (const void *)getauxval(AT_PHDR), size) == 0)
        return true;
    pk_symbol_table_deinit(table);
    return false;
}

static void index_symbols(struct pk_symbol_table *table, size_t count, size_t names_size)
{
    table->index_size = 2 * count + 1;
    if (!(table->index = pk_region_map(table->index_size * sizeof *table->index)))
        return;
    for (uint32_t i = 1; i < count; i++) {
        const ElfW(Sym) *symbol = &table->symbols[i];
        uint32_t hash = is_function(symbol) && symbol->st_name < names_size
                            ? hash_of(table->names + symbol->st_name, LONGEST_INDEXED_NAME)
                            : 0;
        size_t at = hash % table->index_size;
        while (hash && table->index[at] &&
               !is_same(table->names + table->symbols[table->index[at]].st_name,
                        table->names + symbol->st_name))
            at = (at + 1) % table->index_size;
        /* Global symbols come last, and so take the place of local ones. */
        if (hash)
            table->index[at] = i;
    }
}

void pk_symbol_table_init(struct pk_symbol_table *table)
{
    *table = (struct pk_symbol_table){0};
    if (!map_program(table, "/proc/self/exe") &&
        !map_program(table, (const char *)getauxval(AT_EXECFN)))
        return;
    const char *file = table->file;
    const ElfW(Ehdr) *header = table->file;
    if (!is_within(table, header->e_shoff, header->e_shnum * sizeof(ElfW(Shdr))))
        return;
    const ElfW(Shdr) *sections = (const void *)(file + header->e_shoff);
    for (const ElfW(Shdr) *section = sections; section < sections + header->e_shnum; section++) {
        const ElfW(Shdr) *names = &sections[section->sh_link % header->e_shnum];
        if (section->sh_type != SHT_SYMTAB ||
            !is_within(table, section->sh_offset, section->sh_size) ||
            !is_within(table, names->sh_offset, names->sh_size) || !names->sh_size ||
            file[names->sh_offset + names->sh_size - 1])
            continue;
        table->symbols = (const void *)(file + section->sh_offset);
        table->names = file + names->sh_offset;
        index_symbols(table, MIN(section->sh_size / sizeof *table->symbols, UINT32_MAX),
                      names->sh_size);
        return;
    }
}

void pk_symbol_table_deinit(struct pk_symbol_table *table)
{
    if (table->index)
        pk_region_unmap(table->index, table->index_size * sizeof *table->index);
    if (table->file)
        syscall(SYS_munmap, table->file, table->file_size);
    *table = (struct pk_symbol_table){0};
}

struct pk_function pk_symbol_table_find(const struct pk_symbol_table *table, const char *name)
{
    if (!table->index)
        return (struct pk_function){0};
    for (size_t at = hash_of(name, LONGEST_INDEXED_NAME) % table->index_size; table->index[at];
         at = (at + 1) % table->index_size) {
        const ElfW(Sym) *symbol = &table->symbols[table->index[at]];
        if (is_same(table->names + symbol->st_name, name))
            return function_of(pk_first_module(), symbol);
    }
    return (struct pk_function){0};
}
